"""Runs a recipe's method and component search on the training folds."""

from collections.abc import Callable
from functools import cache

import numpy as np

from lamella.arrays import Floats
from lamella.learn import learnmet, ranking
from lamella.learn.projector import Projector, Trainable
from lamella.learn.recipe import Recipe
from lamella.learn.selection import SEARCHES, Subset
from lamella.learn.study import Study
from lamella.query.components.base import Component
from lamella.query.components.features import Geodesic

_PRICE_OF_A_COMPONENT = 0.005
"""The ranking loss never rises with one more component, so in a search each must lower it by this much."""
_NEGLIGIBLE = 0.003
_LARGE_ARCHIVE, _WORTH_A_SEARCH = 20_000, 0.2
"""A light geodesic part ends no search early, so in a large archive it would slow each query for little."""
_LEAST_PLAIN, _MOST_PLAIN, _PLAIN_EVIDENCE = 0.03, 0.45, 3
"""The unlearned distance counts as three specimens' evidence. It also orders the items within a group."""


def fit_weights(study: Study, recipe: Recipe, withheld: int | None) -> Floats:
    """One weight an offer, from all folds but the withheld one."""
    if recipe.weights is not None:
        return np.array(list(recipe.weights.values()))
    fit = cache((_by_ranking if recipe.method == "ranking" else _by_learnmet)(study, recipe, withheld))
    chosen = tuple(range(len(study.offers)))
    if recipe.select is not None:
        chosen = SEARCHES[recipe.select](lambda subset: fit(subset)[1], chosen)
    weights = np.zeros(len(study.offers))
    weights[list(chosen)] = fit(chosen)[0]
    return weights


def _by_ranking(
    study: Study, recipe: Recipe, withheld: int | None
) -> Callable[[Subset], tuple[Floats, float]]:
    blocks = [study.held_out(fold, withheld) for fold in study.folds.training(withheld)]
    margins = ranking.contests(blocks, study.folds.seed)
    evidence = len(np.unique(study.folds.groups[study.folds.shown(withheld)]))
    plain_share = np.clip(_PLAIN_EVIDENCE / evidence, _LEAST_PLAIN, _MOST_PLAIN)
    kernel = [isinstance(offer, Trainable) and offer.fit is Projector.kernel for offer in study.offers]
    geodesic = np.array([isinstance(offer, Geodesic) for offer in study.offers])
    slow = geodesic & (study.folds.archive_size > _LARGE_ARCHIVE)
    plain = geodesic & ~slow
    if not plain.any():
        plain = ~slow & [isinstance(offer, Component) and not offer.costly for offer in study.offers]

    def fit(subset: Subset) -> tuple[Floats, float]:
        favourite = next((place for place, at in enumerate(subset) if kernel[at]), None)
        weights, loss = ranking.fit_weights(margins[list(subset)], evidence, favourite)
        least = np.where(slow[list(subset)], _WORTH_A_SEARCH, _NEGLIGIBLE)
        weights[weights < np.minimum(least, weights.max())] = 0
        weights /= weights.sum()
        kept = plain[list(subset)]
        if kept.any() and (held := weights[kept].sum()) < plain_share:
            shift = (plain_share - held) / (1 - held)
            weights = (1 - shift) * weights + shift * kept / kept.sum()
        return weights, loss + _PRICE_OF_A_COMPONENT * len(subset)

    return fit


def _by_learnmet(
    study: Study, recipe: Recipe, withheld: int | None
) -> Callable[[Subset], tuple[Floats, float]]:
    distances, labels, _ = study.together(withheld)
    return lambda subset: learnmet.fit_weights(
        distances[list(subset)], labels, recipe.epochs, recipe.threshold, study.folds.seed
    )
