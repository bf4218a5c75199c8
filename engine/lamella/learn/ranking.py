"""Non-negative weights that put an item's own group ahead of the others."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls

from lamella.arrays import Floats, Floats32, Ints
from lamella.learn.study import Block

CONTESTS = 3000
RIVALS = 3
_RIDGE = 0.003
_STEPS = 12


def contests(blocks: Sequence[Block], seed: int) -> Floats32:
    """`[c, r, t]`: in contest t, how much farther rival r is from an item than its partner, by component c.

    The partner has the item's label and the rivals have others. None is of the item's own specimen.
    """
    random, drawn = np.random.default_rng(seed), []
    total = sum(len(block.labels) for block in blocks)
    for distances, labels, groups in blocks:
        same, apart = labels[:, None] == labels, groups[:, None] != groups
        partners, rivals = same & apart, ~same & apart
        able = np.flatnonzero(partners.any(axis=1) & rivals.any(axis=1))
        anchors = np.repeat(able, min(-(-CONTESTS // total), len(labels)))
        flat, starts = distances.reshape(len(distances), -1), anchors * len(labels)
        to_partner = flat.take(starts + _draw(partners, anchors, 1, random), axis=1)
        drawn.append(flat.take(starts + _draw(rivals, anchors, RIVALS, random), axis=1) - to_partner)
    return np.concatenate(drawn, axis=2)


def _draw(eligible: np.ndarray, anchors: Ints, count: int, random: np.random.Generator) -> Ints:
    """`count` rows, each with one eligible column for every anchor."""
    sizes = eligible.sum(axis=1)
    starts = np.cumsum(sizes) - sizes
    columns = np.flatnonzero(eligible) % len(eligible)
    return np.asarray(columns[starts[anchors] + random.integers(sizes[anchors], size=(count, len(anchors)))])


def fit_weights(margins: Floats32) -> tuple[Floats, float]:
    """Minimise the mean of log(1 + sum_r exp(-w . margin_r)) + ridge |w|^2 / 2 over w >= 0.

    Each Newton step is a non-negative least-squares problem. Returns the weights, which sum to 1, and the loss.
    """
    count, _, size = margins.shape
    weights, loss = np.zeros(count), np.inf
    flat = margins.reshape(count, -1)

    def judge(trial: Floats) -> tuple[float, Floats32]:
        scores = -(trial.astype(np.float32) @ flat).reshape(-1, size)
        top = np.maximum(scores.max(axis=0), 0)
        odds = np.exp(scores - top)
        total = odds.sum(axis=0) + np.exp(-top)
        return float(np.mean(top + np.log(total)) + _RIDGE * trial @ trial / 2), odds / total

    for step in range(_STEPS if size else 0):
        if not step:
            loss, chances = judge(weights)
        weighted = margins * chances
        expected = weighted.sum(axis=1)
        gradient = _RIDGE * weights - expected.mean(axis=1)
        hessian = (weighted.reshape(count, -1) @ flat.T - expected @ expected.T).astype(np.float64) / size
        hessian += np.diag(_RIDGE + 1e-4 * np.abs(hessian.diagonal()))  # The second part covers rounding.
        root = np.linalg.cholesky(hessian)
        move = (
            nnls(root.T, np.linalg.solve(root, hessian @ weights - gradient), maxiter=50 * count)[0] - weights
        )
        while (trial := judge(weights + move))[0] > loss and np.abs(move).max() > 1e-6:
            move /= 2
        weights, gain, (loss, chances) = weights + move, loss - trial[0], trial
        if gain < 1e-3:
            break
    return (weights / weights.sum() if weights.any() else np.full(count, 1 / count)), loss
