"""Image features that need no trained model."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from lamella_ingest.images.features.frame import Plane, equalise

OCTAVES = 5
TINY = 1e-6


def built_in_features(frame: Plane) -> NDArray[np.float64]:
    """The groups of `BUILT_IN_GROUPS`, side by side."""
    level = equalise(frame)
    particles = _particles(level)
    texture, orientation, spectrum = [], [], []
    for _ in range(OCTAVES):
        smooth = ndimage.gaussian_filter(level, 1.0)
        padded = np.pad(smooth, 1, mode="edge")
        dx, dy = (padded[1:-1, 2:] - padded[1:-1, :-2]) / 2, (padded[2:, 1:-1] - padded[:-2, 1:-1]) / 2
        dxx = padded[1:-1, 2:] + padded[1:-1, :-2] - 2 * smooth
        dyy = padded[2:, 1:-1] + padded[:-2, 1:-1] - 2 * smooth
        dxy = (padded[2:, 2:] + padded[:-2, :-2] - padded[2:, :-2] - padded[:-2, 2:]) / 4
        slope, laplacian = np.sqrt(dx**2 + dy**2), dxx + dyy
        shear = np.sqrt((dxx - dyy) ** 2 + 4 * dxy**2)
        ridge, valley = (shear - laplacian) / 2**0.5, (shear + laplacian) / 2**0.5
        shapes = np.stack([2 * slope, laplacian, -laplacian, ridge, valley, shear])
        texture += list(np.sqrt(np.bincount(shapes.argmax(axis=0).ravel(), minlength=6) / level.size))
        for response in (slope, shear, np.abs(laplacian)):
            texture += [_ratio(response.std(), response.mean())]
            texture += [_ratio(ndimage.uniform_filter(response, 9).std(), response.mean())]
        texture += [_ratio((laplacian * np.abs(laplacian)).mean(), (laplacian**2).mean())]
        for window in (5, 13, 37):
            a, b, c = (
                ndimage.uniform_filter(part, window) for part in (dx**2 - dy**2, 2 * dx * dy, slope**2)
            )
            orientation += [_ratio(np.sqrt(a**2 + b**2).mean(), c.mean())]
        spectrum += [np.log(slope.mean() + TINY), np.log(np.abs(laplacian).mean() + TINY)]
        level = smooth[::2, ::2]
    intensity = (np.quantile(frame, [0.02, 0.1, 0.5, 0.9, 0.98]) - frame.mean()) / (frame.std() + TINY)
    return np.concatenate([intensity, texture, orientation, spectrum, particles]).astype(np.float64)


def _ratio(numerator: float, denominator: float) -> float:
    return float(numerator / (abs(denominator) + TINY))


def _particles(ranks: Plane) -> list[float]:
    values = []
    for share in (0.1, 0.25, 0.4):
        for mask in (ranks < share, ranks > 1 - share):
            areas = np.bincount(ndimage.label(mask)[0].ravel())[1:]
            values += [np.log1p(np.sum(areas**2) / (1 + areas.sum())), np.log(ranks.size / (1 + len(areas)))]
    return values
