"""Runs a recipe's method and component search on the training folds."""

from collections.abc import Callable
from functools import cache

import numpy as np

from lamella.arrays import Floats
from lamella.learn import learnmet, ranking
from lamella.learn.recipe import Recipe
from lamella.learn.selection import SEARCHES, Subset
from lamella.learn.study import Study

_PRICE_OF_A_COMPONENT = 0.005
"""The ranking loss never rises with one more component, so in a search each must lower it by this much."""
_NEGLIGIBLE = 0.005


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

    def fit(subset: Subset) -> tuple[Floats, float]:
        weights, loss = ranking.fit_weights(margins[list(subset)])
        weights[weights < _NEGLIGIBLE * weights.max()] = 0  # They would only slow the queries.
        return weights / weights.sum(), loss + _PRICE_OF_A_COMPONENT * len(subset)

    return fit


def _by_learnmet(
    study: Study, recipe: Recipe, withheld: int | None
) -> Callable[[Subset], tuple[Floats, float]]:
    distances, labels, _ = study.together(withheld)
    return lambda subset: learnmet.fit_weights(
        distances[list(subset)], labels, recipe.epochs, recipe.threshold, study.folds.seed
    )
