"""A spectrum as its pattern of peaks, free of gain, baseline and most of what an instrument adds."""

from __future__ import annotations

import warnings

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from lamella_ingest.curves.curve import Curve, Floats
from lamella_ingest.curves.sampling import resample

# Lengths are in half steps of the sampling, whose step is about a third of a narrow peak's width.
_DETAIL, _BASELINE, _SURROUNDINGS = 2.0, 7.0, 11.0
_NOISE_GAIN = 0.27
"""The share of white noise that passes between the two smoothings."""
_NOISE_MARGIN = 2.0
_LEVELLING = 0.75
"""0 leaves peak heights as they are, and 1 would make all alike."""
_FAINTEST = 0.02
"""Of the mean power. Fainter structure is not raised any further."""
_DARKEST = 0.005
"""The least transmittance that an instrument can tell from none."""


def pattern(x: Floats, y: Floats, places: Floats, step: float) -> Floats:
    """The band-passed spectrum at `places`, with a root mean square of 1.

    Dividing by a power of the local amplitude lets weak bands count beside strong ones. It also undoes
    most of what changes heights slowly along x: the depth that ATR reaches, a detector's response,
    saturation. Where there is only noise, a Wiener weight brings the pattern to zero.
    """
    fine = places[0] + step / 2 * np.arange(2 * len(places) - 1)
    values = resample(x, y, fine, step / 2)
    band = _smooth(values, _DETAIL) - _smooth(values, _BASELINE)
    if np.abs(band).max() <= 1e-9 * np.abs(values).max():
        return np.zeros(len(places))
    spacing = (x[-1] - x[0]) / (len(x) - 1)
    if spacing > step / 2:
        noise = np.interp(fine, x, local_noise(y)) * np.sqrt(spacing / (step / 2))
    else:
        noise = local_noise(values)
    floor = (_NOISE_MARGIN * _NOISE_GAIN * noise) ** 2 + 1e-12 * np.mean(band**2)
    power = gaussian_filter1d(band**2, _SURROUNDINGS)
    band *= power / (power + floor)
    power = gaussian_filter1d(band**2, _SURROUNDINGS)
    levelled = (band / (power + floor + _FAINTEST * power.mean()) ** (_LEVELLING / 2))[::2]
    return np.asarray(levelled / (np.sqrt(np.mean(levelled**2)) or 1))


def _smooth(values: Floats, width: float) -> Floats:
    """Continues each end by its point reflection, so that a slope makes no peak there."""
    margin = int(4 * width) + 1
    padded = np.pad(values, margin, "reflect", reflect_type="odd")
    return np.asarray(gaussian_filter1d(padded, width)[margin:-margin])


def local_noise(y: Floats) -> Floats:
    """The standard deviation around each point, from the median of fourth differences."""
    if len(y) < 45:
        return np.zeros(len(y))
    jitter = median_filter(np.abs(np.diff(y, 4)), 41) / (0.6745 * np.sqrt(70))
    return np.pad(gaussian_filter1d(jitter, 10), 2, "edge")


def upright(curve: Curve) -> tuple[Floats, Floats]:
    """x and y without padding at the ends, and with transmittance as absorbance. x ascends."""
    kept = _unpadded(curve.y)
    x, y = curve.x[kept], curve.y[kept]
    if curve.y_label.says(r"transmi|reflect|%\s*[TR]\b|\b[TR]\s*%") and not curve.y_label.says(r"log"):
        dips = True
    else:
        dips = not curve.y_label.says(r"\babs|extinc|log|kubelka|intens|count|cps") and _has_dips(y)
    return x, -np.log10(np.maximum(y / y.max(), _DARKEST)) if dips and y.max() > 0 else y


def _unpadded(y: Floats) -> slice:
    """Software fills the range that was not measured with zeros, and the jump to them would be a peak."""
    measured = np.flatnonzero(y)
    if len(measured) < 32:
        return slice(None)
    first, last = measured[0], measured[-1]

    def jumps(inner: Floats) -> bool:
        return bool(abs(inner[0]) > 2 * np.median(np.abs(np.diff(inner))) and inner.all())

    return slice(
        first if jumps(y[first : first + 8]) else 0, last + 1 if jumps(y[last : last - 8 : -1]) else None
    )


def _has_dips(y: Floats) -> bool:
    """Whether y is a fraction or a percentage that is quiet near its top and busy below."""
    top = y.max()
    if not (0.8 < top < 1.2 or 40 < top < 120) or y.min() < -0.05 * top or len(y) < 32:
        return False
    coarse = coarsened(y)
    slope = np.sqrt(gaussian_filter1d(np.gradient(coarse) ** 2, 3))
    quiet = np.average(coarse, weights=(slope + 0.1 * slope.mean() + 1e-12) ** -2)
    return bool(
        quiet > 0.6 * top and np.average(coarse, weights=slope**2 + 1e-24) < quiet - 0.1 * np.ptp(coarse)
    )


def coarsened(y: Floats) -> Floats:
    """The means of up to 200 stretches."""
    edges = np.linspace(0, len(y), min(len(y), 200) + 1).astype(int)
    return np.asarray(np.add.reduceat(y, edges[:-1]) / np.diff(edges))


def lopsidedness(y: Floats) -> float:
    """From -1 if all that leaves the running median is below it, to 1 if all is above."""
    y = y[:: 1 + len(y) // 4096]
    rest = y - median_filter(y, 2 * (len(y) // 10) + 1, mode="nearest")
    return float(np.sum(rest * np.abs(rest)) / (np.sum(rest**2) or 1))


def peak_widths(x: Floats, y: Floats) -> Floats:
    """The full widths at half height of the peaks that stand clear of the noise."""
    from scipy.signal import find_peaks

    least = np.maximum(0.03 * np.ptp(y), 10 * local_noise(y))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "some peaks")  # Of a plateau that is wider than the window.
        _, found = find_peaks(y, prominence=least, width=1.5, wlen=max(len(y) // 2, 3))
    left, right = (np.interp(found[side], np.arange(len(x)), x) for side in ("left_ips", "right_ips"))
    return np.asarray(right - left)
