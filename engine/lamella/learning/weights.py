"""Runs a recipe's method and component search on the training folds."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from lamella.arrays import Floats, Mask
from lamella.learning import learnmet, ranking
from lamella.learning.candidates import Candidate
from lamella.learning.fold_distances import FoldDistances
from lamella.learning.projector import Projector, Trainable
from lamella.learning.recipe import Recipe
from lamella.learning.selection import SEARCHES, Subset
from lamella.metrics.learned.components.base import Component
from lamella.metrics.learned.components.features import Geodesic

_PRICE_OF_A_COMPONENT = 0.005
"""The ranking loss never rises with one more component, so in a search each must lower it by this much."""
_NEGLIGIBLE = 0.003
_LARGE_ARCHIVE, _WORTH_A_SEARCH = 20_000, 0.2
"""A light geodesic part ends no search early, so in a large archive it would slow each query for little."""
_LEAST_PLAIN, _MOST_PLAIN, _PLAIN_EVIDENCE = 0.03, 0.45, 3
"""The unlearned distance keeps a share of 3 / (the number of specimens). It orders each group's items."""
_LEAST_BARE = 0.1
_PRICE_OF_ATTRIBUTES = 0.25
"""Items that lack attributes have no place in a projection that reads them. So it must lower the loss by
this over the root of the evidence.
"""


def fit_weights(measured: FoldDistances, recipe: Recipe, withheld: int | None) -> Floats:
    """One weight a candidate, from all folds but the withheld one."""
    if recipe.weights is not None:
        return np.array(list(recipe.weights.values()))
    fit = cache((_by_ranking if recipe.method == "ranking" else _by_learnmet)(measured, recipe, withheld))
    chosen = selectable(measured.candidates)
    if recipe.select is not None:
        chosen = SEARCHES[recipe.select](lambda subset: fit(subset)[1], chosen)
    return fit(chosen)[0]


def selectable(candidates: Sequence[Candidate]) -> Subset:
    """A stand-in comes and goes with its projection."""
    return tuple(at for at, candidate in enumerate(candidates) if not _principal(candidate))


def _principal(candidate: Candidate) -> str | None:
    return candidate.stands_in_for if isinstance(candidate, Trainable) else None


def _by_ranking(
    measured: FoldDistances, recipe: Recipe, withheld: int | None
) -> Callable[[Subset], tuple[Floats, float]]:
    """First the components that read no attribute. Their sum is then weighed, whole, against the others.

    For a query with no attributes the others add the same to every distance, so it ranks by that sum alone.
    """
    candidates, blocks = (
        measured.candidates,
        [measured.held_out(fold, withheld) for fold in measured.folds.training(withheld)],
    )
    margins = ranking.contests(blocks, measured.folds.seed)
    evidence = len(np.unique(measured.folds.groups[measured.folds.shown(withheld)]))
    plain_share = float(np.clip(_PLAIN_EVIDENCE / evidence, _LEAST_PLAIN, _MOST_PLAIN))
    kernel = np.array(
        [isinstance(candidate, Trainable) and candidate.fit is Projector.kernel for candidate in candidates]
    )
    geodesic = np.array([isinstance(candidate, Geodesic) for candidate in candidates])
    attributed = np.array(list(map(bool, measured.attributes)))
    slow = geodesic & (measured.folds.archive_size > _LARGE_ARCHIVE)
    plain = geodesic & ~slow
    if not plain.any():
        plain = ~slow & [
            isinstance(candidate, Component) and not candidate.costly for candidate in candidates
        ]

    def weigh(parts: Floats, favourites: Mask, kept: Mask, share: float) -> tuple[Floats, float]:
        """Each row of `parts` sums candidates. Those that are `kept` get at least this share in all."""
        summed = np.tensordot(parts.astype(np.float32), margins, 1)
        favourite = int(favourites.argmax()) if favourites.any() else None
        weights, loss = ranking.fit_weights(summed, evidence, favourite)
        weights[
            weights < np.minimum(np.where(parts @ slow == 1, _WORTH_A_SEARCH, _NEGLIGIBLE), weights.max())
        ] = 0
        weights /= weights.sum()
        if kept.any() and (held := weights[kept].sum()) < share:
            shift = (share - held) / (1 - held)
            weights = (1 - shift) * weights + shift * kept / kept.sum()
        return weights @ parts, loss

    def fit(subset: Subset) -> tuple[Floats, float]:
        names, alone = {candidates[at].name for at in subset}, np.eye(len(candidates))
        chosen = np.array([(_principal(candidate) or candidate.name) in names for candidate in candidates])
        first = chosen & ~attributed if (chosen & ~attributed).any() else chosen
        weights, loss = weigh(alone[first], kernel[first], plain[first], plain_share)
        if (rest := chosen & ~first).any():
            parts, bare = np.vstack([alone[rest], weights]), np.arange(rest.sum() + 1) == rest.sum()
            whole, lower = weigh(parts, np.append(kernel[rest], True), bare, _LEAST_BARE)
            price = _PRICE_OF_ATTRIBUTES / np.sqrt(evidence) * any(map(_principal, candidates))
            if lower < ranking.loss_of(margins, weights) - price:
                weights, loss = whole, lower
        return weights, loss + _PRICE_OF_A_COMPONENT * len(subset)

    return fit


def _by_learnmet(
    measured: FoldDistances, recipe: Recipe, withheld: int | None
) -> Callable[[Subset], tuple[Floats, float]]:
    distances, labels, *_ = measured.together(withheld)

    def fit(subset: Subset) -> tuple[Floats, float]:
        weights, limits = np.zeros(len(distances)), (recipe.epochs, recipe.threshold, measured.folds.seed)
        weights[list(subset)], error = learnmet.fit_weights(distances[list(subset)], labels, *limits)
        return weights, error

    return fit
