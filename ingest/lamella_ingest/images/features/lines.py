"""Straightness: whether ridges and valleys run on, as needles, laths, fibres and scratches do.

A Hough transform cut into short segments. Joining neighbouring segments keeps the votes of a straight line
and dilutes those of a curved or broken one, so the share that survives measures straightness.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from lamella_ingest.images.features.filters import TINY, Plane, Values, jet, kernel

ANGLES = 48
# A pixel's own direction is noisy, so it also votes for this many angles to each side.
ANGLE_SPREAD = 2
SEGMENT_PX = 16
DOUBLINGS = 3
# The strongest lines that are averaged, for each pixel of the plane: a few, some and many.
LINES_PER_PIXEL = (1 / 8000, 1 / 1000, 1 / 250)
# A perfect ridge scores 1, a round spot 0.71 and a plain slope 0.
RIDGE_THRESHOLD = 0.6
# Added to each pixel's energy, in units of the plane's spread, so that faint ripples cast no vote.
ENERGY_FLOOR = 0.3


def measure_straightness(plane: Plane) -> Values:
    """Log shares of the votes that survive, by (bright or dark, doubling of the length, number of lines)."""
    rows, columns = plane.shape
    voters = np.empty((rows * columns, 3), np.float32)
    directions = np.empty(rows * columns, np.uint8)
    count = _find_voters(plane, ENERGY_FLOOR * float(plane.std()), voters, directions)
    order = np.argsort(directions[:count], kind="stable")
    starts = np.searchsorted(directions[order], np.arange(2 * ANGLES + 1))

    diagonal = math.ceil(math.hypot(rows, columns)) + 2
    votes = np.empty((max(diagonal // SEGMENT_PX + 1, 2**DOUBLINGS), diagonal), np.float32)
    best = np.zeros((2, DOUBLINGS + 1, ANGLES, diagonal), np.float32)
    _tally(voters.take(order, axis=0), starts, votes, best)

    counts = [math.ceil(share * plane.size) for share in LINES_PER_PIXEL]
    strongest = np.sort(best.reshape(2, DOUBLINGS + 1, -1))
    strength = np.log(np.stack([strongest[..., -n:].mean(axis=2) for n in counts], axis=2) + TINY)
    survival: Values = (strength[:, 1:] - strength[:, :1]).astype(np.float64)
    return survival


@kernel
def _find_voters(plane: Plane, floor: float, voters: Plane, directions: NDArray[np.uint8]) -> int:
    """Lists x, y and weight of each pixel on a ridge. Directions from ANGLES up are those of valleys."""
    rows, columns = plane.shape
    count = 0
    for y in range(1, rows - 1):
        for x in range(1, columns - 1):
            here = jet(plane, y, x, 1.0)
            weight = (here.saddle + abs(here.bowl)) / (math.sqrt(2) * (here.energy + floor)) - RIDGE_THRESHOLD
            if weight > 0 and here.bowl != 0:
                dark = here.bowl > 0
                turns = math.atan2(here.saddle_y, here.saddle_x) / (2 * math.pi) + (1 if dark else 1.5)
                directions[count] = int(turns * ANGLES + 0.5) % ANGLES + ANGLES * dark
                voters[count, 0] = x - (columns - 1) / 2
                voters[count, 1] = y - (rows - 1) / 2
                voters[count, 2] = weight
                count += 1
    return count


@kernel
def _tally(voters: Plane, starts: NDArray[np.intp], votes: Plane, best: Plane) -> None:
    """For each line, its best stretch of each length. One angle at a time, so `votes` stays in the cache."""
    segments, offsets = votes.shape
    for dark in range(2):
        for angle in range(ANGLES):
            cos, sin = math.cos(math.pi * angle / ANGLES), math.sin(math.pi * angle / ANGLES)
            for segment in range(segments):
                for offset in range(offsets):
                    votes[segment, offset] = 0
            for neighbour in range(angle - ANGLE_SPREAD, angle + ANGLE_SPREAD + 1):
                direction = neighbour % ANGLES + ANGLES * dark
                for voter in range(starts[direction], starts[direction + 1]):
                    x, y, weight = voters[voter, 0], voters[voter, 1], voters[voter, 2]
                    across = x * cos + y * sin + (offsets - 1) / 2
                    segment, offset = int((y * cos - x * sin) / SEGMENT_PX + segments / 2), int(across)
                    votes[segment, offset] += weight * (offset + 1 - across)
                    votes[segment, offset + 1] += weight * (across - offset)
            for doubling in range(DOUBLINGS + 1):
                _keep_best_and_join(votes, 1 << doubling, best[dark, doubling, angle])


@kernel
def _keep_best_and_join(votes: Plane, length: int, best: Plane) -> None:
    """Each row of `votes` comes as the mean of `length` segments, and leaves as the mean of twice as many."""
    stretches = len(votes) - length + 1
    for start in range(stretches):
        row = votes[start]
        for offset in range(len(best)):
            best[offset] = max(best[offset], row[offset])
        if start + length < stretches:
            following = votes[start + length]
            for offset in range(len(best)):
                row[offset] = (row[offset] + following[offset]) * np.float32(0.5)
