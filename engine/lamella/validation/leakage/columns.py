"""Finds the columns that would give the labels away, and so flatter a metric that is useless on new items."""

import re

import numpy as np

from lamella.arrays import Ints
from lamella.groupings import agreement, restates
from lamella.metrics.learned.components.inputs import Items
from lamella_ingest.batch import Column

_SPLIT_WORDS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev", "holdout"}
_SPLIT_NAMES = {"split", "fold", "is_train", "is_test"}
_SETTING_NAMES = re.compile(
    r"per_?(px|pixel)|(px|pixels?)_?per|pixel_?size|magnif|detector|working_?dist", re.I
)
_FEWEST_FOR_IDS = 10
_WIDEST_GAP = 10


def suspicion(column: Column, codes: Ints, items: Items, labels: Ints | None) -> str | None:
    """Why a column that varies among the labelled items stays out unless it is asked for."""
    if column.scale == "time":
        return "a date"
    if items.layout.traits.has_pixels and _SETTING_NAMES.search(column.name):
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


def is_nested(column: Column, items: Items, labels: Ints) -> bool:
    """Whether a category has many values, each of which fixes the label, as a specimen's name may."""
    codes = items.codes(column.name)
    values, groups = codes[codes >= 0], labels[codes >= 0]
    return len(np.unique(values)) >= 2 * (labels.max() + 1) and agreement(values, groups) >= 0.9


def _counts_rows(column: Column, items: Items) -> bool:
    """Files are often sorted by label, which a running number would reveal. Removed rows leave gaps in it."""
    steps, rows = np.diff(items.numbers(column.name)), np.diff(np.array(items.origins))
    return bool(np.mean((steps % 1 == 0) & (rows <= steps) & (steps <= _WIDEST_GAP * rows)) >= 0.9)
