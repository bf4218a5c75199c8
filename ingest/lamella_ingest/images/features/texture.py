"""Texture: what the grey surface looks like around each pixel, at each scale, whichever way it is turned."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from lamella_ingest.images.features.filters import TINY, Jet, Level, Plane, Values, jet, kernel

SHAPE_BINS = 8
# A larger plane is sampled at every second pixel a side: neighbours say nearly the same.
DENSE_UP_TO = 128 * 128


class Texture(NamedTuple):
    """One row a level."""

    shapes: Values
    """Root shares of the curvature, from bright spots over ridges, saddles and valleys to dark spots."""
    nesting: Values
    """How the shape at a pixel goes with the shape there at twice the scale."""
    polarity: Values
    """Whether sharp, elongated and steep detail is dark or bright. Inverting the image flips the sign."""


def measure_texture(levels: list[Level]) -> Texture:
    return Texture(*(np.array(part) for part in zip(*map(_measure_level, levels), strict=True)))


def _measure_level(level: Level) -> tuple[Values, Values, Values]:
    shapes, nesting, signed, unsigned = (np.zeros(n) for n in (SHAPE_BINS, 10, 4, 4))
    step = 1 if level.fine.size <= DENSE_UP_TO else 2
    _accumulate(level.fine, level.coarse, level.sigma, step, shapes, nesting, signed, unsigned)
    count = level.fine[1:-1:step, 1:-1:step].size
    return np.sqrt(shapes / shapes.sum()), nesting / count, signed / (unsigned + TINY)


@kernel
def _accumulate(
    fine: Plane,
    coarse: Plane,
    sigma: float,
    step: int,
    shapes: Values,
    nesting: Values,
    signed: Values,
    unsigned: Values,
) -> None:
    """Sums over the pixels of terms that no rotation or mirroring changes."""
    for y in range(1, fine.shape[0] - 1, step):
        for x in range(1, fine.shape[1] - 1, step):
            near, far = jet(fine, y, x, sigma), jet(coarse, y, x, 2 * sigma)
            depth = abs(near.bowl)

            # Shared between two bins, so that a small change in the image is a small change in the counts.
            position = (near.bowl / (depth + near.saddle) + 1) / 2 * (SHAPE_BINS - 1)
            lower = min(int(position), SHAPE_BINS - 2)
            curvature = math.sqrt(near.bowl**2 + near.saddle**2)
            shapes[lower] += curvature * max(lower + 1 - position, 0.0)
            shapes[lower + 1] += curvature * (position - lower)

            for index, weight in enumerate((depth, near.saddle, near.slope, 1 / near.energy)):
                signed[index] += near.bowl * weight
                unsigned[index] += depth * weight

            products = (
                near.slope_x * far.slope_x + near.slope_y * far.slope_y,
                near.saddle_x * far.saddle_x + near.saddle_y * far.saddle_y,
                near.bowl * far.bowl,
                near.saddle * far.bowl,
                near.slope * far.bowl,
                depth * far.bowl,
                near.bowl * far.saddle,
                near.bowl * far.slope,
                _curvature_along(near, far),
                _curvature_along(far, near),
            )
            scale = 1 / (near.energy * far.energy)
            for index, product in enumerate(products):
                nesting[index] += product * scale


@kernel
def _curvature_along(sloped: Jet, curved: Jet) -> float:
    """How much more `curved` bends up along the slope of `sloped` than across it, times that slope."""
    x, y = sloped.slope_x, sloped.slope_y
    return ((x * x - y * y) * curved.saddle_x + 2 * x * y * curved.saddle_y) / sloped.slope
