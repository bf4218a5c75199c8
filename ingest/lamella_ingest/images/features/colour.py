"""Which colours a picture has, and how much of each, whatever their lightness and wherever they lie."""

import numpy as np

from lamella_ingest.images.features.filters import Plane, Values

# The outer twentieths are left out, so that a coloured arrow or label changes nothing.
QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
HUES = np.radians([0, 45, 90, 135])


def chroma(colours: Plane) -> Values:
    """Red against green, and yellow against blue, on a last axis: the plane at right angles to grey."""
    red, green, blue = np.moveaxis(colours.astype(np.float64), -1, 0)
    return np.stack([(red - green) / 2**0.5, (red + green - 2 * blue) / 6**0.5], axis=-1)


def median_casts(measured: Values) -> Values:
    """From rows of `measure_colour`: the medians of red less green, and of yellow less blue."""
    medians = measured.reshape(-1, len(QUANTILES), len(HUES))[:, QUANTILES.index(0.5), ::2]
    return np.asarray(medians * np.sqrt(len(QUANTILES) * len(HUES) / 2) * [2**0.5, 6**0.5 / 2])


def measure_colour(frame: Plane) -> Values:
    """Quantiles of the chroma along four hues. They are all 0 for a grey frame.

    The distance between two such vectors is the sliced Wasserstein distance (Rabin et al. 2011): about how
    far the colours of one picture must move to become those of the other.
    """
    if frame.ndim == 2:
        return np.zeros(len(QUANTILES) * len(HUES))
    along = chroma(frame[::2, ::2]).reshape(-1, 2) @ np.array([np.cos(HUES), np.sin(HUES)])
    return np.asarray(np.quantile(along, QUANTILES, axis=0).ravel() / np.sqrt(len(QUANTILES) * len(HUES) / 2))
