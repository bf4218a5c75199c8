import numpy as np

from tests.curves.support import bands

WAVENUMBERS, TWO_THETA = np.arange(400, 3600, 2.0), np.arange(10, 80, 0.02)


def specimen(number, letter, x=WAVENUMBERS, width=14):
    """Specimens of one substance differ a little in the place and the height of each band."""
    random, own = np.random.default_rng(number), np.random.default_rng([number, ord(letter)])
    centres, heights = random.uniform(450, 3400, 25), random.uniform(0.1, 1, 25)
    return bands(x, centres + own.normal(0, 0.7, 25), heights * own.lognormal(0, 0.1, 25), width)


def lines_of(number):
    random = np.random.default_rng(number)
    return random.uniform(15, 78, 14), random.uniform(0.1, 1, 14) ** 2


def phase(number, width=0.15):
    return 1000 * bands(TWO_THETA, *lines_of(number), width)


def counted(y, seed=0):
    return np.random.default_rng(seed).poisson(y + 60 + 300 * np.exp(-TWO_THETA / 15))
