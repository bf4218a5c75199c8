"""Fits the mixtures that `index.gaps` fills from, by expectation-maximisation on rows that have gaps."""

import numpy as np

from lamella.arrays import Floats, Mask
from lamella.graph.neighbours import exact_nearest
from lamella.index.gaps import Mixture, guesses

WIDEST_BLOCK = 64
"""A gap is filled from its own block alone, which keeps the work linear in the columns."""
MOST_COMPONENTS = 24
"""In all blocks together."""
ROWS_A_COMPONENT = 40
ROUNDS = 5
RIDGE = 1e-3
"""The share of a column's variance that no other column may explain."""


def fit_mixtures(
    centred: Floats, missing: Mask, spreads: Floats, rng: np.random.Generator
) -> dict[str, Floats]:
    """The model's parameters. `centred` is 0 where it is missing."""
    rows, columns = centred.shape
    count = -(-columns // WIDEST_BLOCK)
    width = -(-columns // count)
    components = max(min(rows // ROWS_A_COMPONENT, MOST_COMPONENTS // count), 1)
    variances = np.square(np.where(spreads > 0, spreads, 1))
    parts = [slice(start, start + width) for start in range(0, columns, width)]
    blocks = [_fit(centred[:, part], missing[:, part], variances[part], components, rng) for part in parts]
    padded = [np.pad(b.precisions, [(0, 0), (0, width - b.means.shape[1]), (0, 0)]) for b in blocks]
    return {
        "gap_means": np.hstack([block.means for block in blocks]),
        "gap_precisions": np.concatenate(padded, axis=2),
        "gap_heights": np.array([block.heights for block in blocks]),
    }


def _fit(values: Floats, missing: Mask, variances: Floats, count: int, rng: np.random.Generator) -> Mixture:
    """One Gaussian fills the gaps for k-means, whose clusters start the mixture."""
    width = values.shape[1]
    filled, unsure = values[None], np.diag(missing.sum(axis=0) * variances)[None]
    chances = np.ones((1, len(values)))
    mixture = _maximise(filled, unsure, chances, variances)
    for _ in range(2 * ROUNDS * bool(missing.any())):
        filled, unsure, chances = _expect(mixture, values, missing)
        mixture = _maximise(filled, unsure, chances, variances)
    if count == 1:
        return mixture
    centres = filled[0, rng.choice(len(values), count, replace=False)]
    for _ in range(ROUNDS):
        chances = np.eye(count)[:, exact_nearest(filled[0], centres, 1)[:, 0]] + 1e-9
        centres = chances @ filled[0] / chances.sum(axis=1, keepdims=True)
    unsure = np.broadcast_to(unsure, (count, width, width)) * chances.mean(axis=1)[:, None, None]
    mixture = _maximise(filled, unsure, chances, variances)
    for _ in range(ROUNDS):
        mixture = _maximise(*_expect(mixture, values, missing), variances)
    return mixture


def _expect(mixture: Mixture, values: Floats, missing: Mask) -> tuple[Floats, Floats, Floats]:
    """For each component: the filled rows, the summed covariance of the fills, and each row's chance."""
    count, width = mixture.means.shape
    filled, unsure = np.repeat(values[None], count, axis=0), np.zeros((count, width * width))
    chances = np.empty((count, len(values)))
    for guess in guesses(mixture, values, missing):
        filled[:, guess.rows[:, None], guess.columns], chances[:, guess.rows] = guess.values, guess.chances
        cells = (guess.columns[:, :, None] * width + guess.columns[:, None]).ravel()
        for total, each in zip(unsure, guess.covariances * guess.chances[..., None, None], strict=True):
            total += np.bincount(cells, each.ravel(), len(total))
    return filled, unsure.reshape(count, width, width), chances + 1e-9


def _maximise(filled: Floats, unsure: Floats, chances: Floats, variances: Floats) -> Mixture:
    """Each covariance leans on the pooled one by a row a column, and that on its diagonal by a few rows."""
    sizes, (rows, width) = chances.sum(axis=1), filled.shape[1:]
    means = (chances[:, None] @ filled)[:, 0] / sizes[:, None]
    residuals = (filled - means[:, None]) * np.sqrt(chances)[..., None]
    scatters = residuals.transpose(0, 2, 1) @ residuals + unsure
    covariances = (scatters + width * scatters.sum(axis=0) / rows) / (sizes + width)[:, None, None]
    covariances += np.diag(variances * (RIDGE + width / rows**1.5))
    return Mixture(means, np.linalg.inv(covariances), np.log(sizes) - np.linalg.slogdet(covariances)[1] / 2)
