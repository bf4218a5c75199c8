"""Finds columns that give the labels away, so that a metric scores well and fails on new items."""

import re

import numpy as np

from lamella.arrays import Floats, Ints
from lamella.groupings import encode, restates
from lamella.metrics.learned.components.inputs import Items
from lamella_ingest.batch import Column

_SPLIT_WORDS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev", "holdout"}
_SPLIT_NAMES = {"split", "fold", "is_train", "is_test"}
_SETTING_NAMES = re.compile(
    r"per_?(px|pixel)|(px|pixels?)_?per|pixel_?size|magnif|detector|working_?dist", re.I
)
_FEWEST_FOR_IDS = 10
_WIDEST_GAP = 10
_FEWEST_SPECIMENS, _UNEXPLAINED = 6, 0.1


def suspicion(column: Column, codes: Ints, items: Items, labels: Ints | None) -> str | None:
    """Why a column that varies among the labelled items stays out unless it is asked for."""
    if column.scale == "time":
        return "a date"
    if items.collection.traits.has_pixels and _SETTING_NAMES.search(column.name):
        return "an instrument setting"
    known = codes >= 0
    distinct, count = np.count_nonzero(np.bincount(codes[known])), int(known.sum())
    words = items.levels(column.name)[1] if column.scale == "categorical" else []
    if column.name.casefold() in _SPLIT_NAMES or (
        words and {word.casefold() for word in words} <= _SPLIT_WORDS
    ):
        return "a train/test split"
    if (
        column.scale == "categorical"
        and distinct > count / 2
        and (count >= _FEWEST_FOR_IDS or distinct == count)
    ):
        return "names single items"
    if labels is not None and distinct <= 2 * (labels.max() + 1) and restates(codes, labels):
        return "restates the labels"
    if column.scale == "numeric" and distinct == count >= _FEWEST_FOR_IDS and _counts_rows(column, items):
        return "a row number"
    return None


def specimen_column(items: Items, labels: Ints, numbers: Floats | None) -> str | None:
    """The coarsest column whose values each fix the label, though there are far more values than labels.

    That is how the name of a specimen or a batch looks. Its items are then no independent tests.
    """
    found, count = {}, len(labels)
    for name in items.table:
        codes = items.codes(name)
        distinct = len(np.unique(codes[codes >= 0]))
        codes = encode(np.where(codes < 0, -1 - np.arange(count), codes))
        spare = count - codes.max() - 1
        if distinct < max(_FEWEST_SPECIMENS, 2 * (labels.max() + 1) * (numbers is None)) or spare < count / 4:
            continue
        within, overall = _scatter(codes, labels, numbers), _scatter(0 * codes, labels, numbers) / (count - 1)
        # Chance must have had room to mix the labels.
        if spare * (overall if numbers is None else 0.5) >= 5 and within <= _UNEXPLAINED * spare * overall:
            found[name] = distinct
    return min(found, key=found.__getitem__, default=None)


def _scatter(groups: Ints, labels: Ints, numbers: Floats | None) -> float:
    """The summed squares about each group's mean: of the numbers, or of the labels' indicators."""
    sizes = np.bincount(groups)
    if numbers is not None:
        return float(np.square(numbers - (np.bincount(groups, numbers) / sizes)[groups]).sum())
    cells = encode(groups * len(labels) + labels)
    return float(np.sum(1 - np.bincount(cells)[cells] / sizes[groups]))


def _counts_rows(column: Column, items: Items) -> bool:
    """Files are often sorted by label, which a running number would reveal. Removed rows leave gaps in it."""
    steps, rows = np.diff(items.numbers(column.name)), np.diff(np.array(items.origins))
    return bool(np.mean((steps % 1 == 0) & (rows <= steps) & (steps <= _WIDEST_GAP * rows)) >= 0.9)
