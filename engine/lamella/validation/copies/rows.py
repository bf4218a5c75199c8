"""Rows that were typed twice: cell for cell, but for rounding and one slip."""

import numpy as np

from lamella.arrays import Floats, Ints, Ints32, Mask, row_blocks
from lamella.groupings import encode
from lamella.metrics.learned.components.inputs import Items, is_comparable
from lamella.validation.copies.links import NO_LINKS, equal_rows, joined

_FEW_VALUES = 10
_BANDS = 32
_WIDEST_ROUNDING = 0.05
"""In standard deviations of the column."""
_BITS_OF_A_ROUNDING = 4.0
_EVIDENCE = 2.5
"""The agreeing features need so many times log2(rows) bits. Chance alone gives some pair about two."""
_RARE_REPEATS = 0.1
"""Where more of the rows repeat common values, they are the replicates of a design."""


class Cells:
    """The features, then the attributes. Row numbers and names, in which a copy differs too, are left out."""

    def __init__(self, items: Items, named: bool) -> None:
        """`named` says that the ids are names, and not row numbers."""
        count, collection, features = len(items), items.collection, items.features
        counters = [is_counter(column) for column in features.T]
        measured = ~np.array(counters, np.bool_) | all(counters)
        attributes, readings = [], []
        for described in map(collection.column, items.table):
            if described.role == "attribute" and is_comparable(collection, described):
                codes, numeric = items.codes(described.name), described.scale == "numeric"
                if not numeric and len(np.unique(codes)) == count:
                    named = True
                elif not (numeric and is_counter(items.numbers(described.name))):
                    attributes.append(np.where(codes < 0, np.nan, codes))
                    readings.append(numeric)
        self._named = named
        self._width = int(measured.sum())
        self._readings = np.array([False] * self._width + readings, np.bool_)
        """Rows that differ only in a numeric attribute are likely replicates, each with its own result."""
        self._values = np.column_stack([features[:, measured], *attributes])
        self._codes = np.empty(self._values.shape, np.int32)
        self._bits = np.zeros(self._values.shape, np.float32)
        self._wild = _far_off(self._values) & (np.arange(self._values.shape[1]) < self._width)
        self._slack = np.zeros(self._values.shape[1])
        for at, column in enumerate(self._values.T):
            codes = self._codes[:, at] = encode(column)
            if at < self._width or not self._width:
                self._bits[:, at] = np.log2(count / np.bincount(codes))[codes] * ~np.isnan(column)
            if at < self._width and not np.isnan(column).all():
                self._slack[at] = _WIDEST_ROUNDING * np.nanstd(column)
        self._needed = _EVIDENCE * np.log2(max(count, 2))

    def copies(self, near: Ints, tight: Ints) -> list[Ints]:
        """`near` links each row to its nearest. `tight` are those links that a wide gap sets apart."""
        if not self._values.size:
            return []
        if not self._width:
            return [self._equal()]
        same = equal_rows(self._values[:, : self._width])
        return [
            self._equal(),
            same[:, self._bits[same[0]].sum(axis=1) >= 2 * self._needed],
            # Rows that agree in most cells and not in a few are neighbours on a grid of values.
            tight[:, self._compare(tight)[0][:, : self._width].mean(axis=1) > 0.5],
            self._retyped(np.hstack([same, near, *self._alike_but_for_a_band()])),
        ]

    def repeats(self) -> list[Ints]:
        """Rows that were measured again or entered with another run number, attribute or reading."""
        features = self._codes[:, : self._width]
        values = features.max(axis=0, initial=0) + 1
        repeated = (values >= _FEW_VALUES) & (values < len(features))
        coarse = self._codes[:, self._width :].max(axis=0, initial=0) < len(features) / 2
        views = [features, np.hstack([features, self._codes[:, self._width :][:, coarse]])]
        if len(values) < 2 * repeated.sum() < 2 * len(values):
            views.append(features[:, repeated])
        return [_equal_beyond_chance(view) for view in views if view.size]

    def _equal(self) -> Ints:
        """Rows that are equal cell for cell, if their values are too rare to meet by chance.

        Common values are enough only for full rows without names, in a table that seldom repeats a row.
        Named rows with gaps may be runs that are planned, so they need the evidence that `_retyped` asks.
        """
        links, count = equal_rows(self._values), len(self._values)
        rare = self._bits[links[0]].sum(axis=1) >= np.log2(count)
        gaps = np.isnan(self._values[:, : self._width or None])
        full = ~gaps[links[0]][:, ~gaps.all(axis=0)].any(axis=1) & ~gaps.all()
        seldom = np.sum(full & ~rare) <= max(1, _RARE_REPEATS * count)
        return links[:, rare & full if self._named else rare | (full & seldom)]

    def _retyped(self, pairs: Ints) -> Ints:
        """The pairs that differ only by rounding, or by one mistyped cell.

        A cell is not taken for mistyped if many similar rows differ in that column, unless it is far off.
        """
        count = len(self._values)
        pairs = np.array(np.divmod(np.unique(pairs.min(axis=0) * count + pairs.max(axis=0)), count))
        _, differs, bits = self._compare(pairs)
        slips, telling = differs.sum(axis=1), bits >= self._needed
        once = differs[telling & (slips == 1)].sum(axis=0)
        natural = differs[(slips > 1) & (slips <= max(2, differs.shape[1] // 5))].sum(axis=0)
        varied = natural > max(2, 0.1 * once.sum())
        # A setting that is swept has few values, and accounts for most of the single differences.
        varied |= (self._codes.max(axis=0) < _FEW_VALUES) & (once > max(2, once.sum() / 2))
        varied |= self._readings
        plausible = differs & varied & ~self._wild[pairs[0]] & ~self._wild[pairs[1]]
        return pairs[:, telling & (slips <= 1) & ~plausible.any(axis=1)]

    def _compare(self, pairs: Ints) -> tuple[Mask, Mask, Floats]:
        """The unequal cells, those that differ by more than rounding, and the others' rarity in bits."""
        unequal, differs = np.empty((2, pairs.shape[1], self._values.shape[1]), np.bool_)
        bits = np.empty(pairs.shape[1])
        for part in row_blocks(unequal):
            first, second = pairs[:, part]
            unequal[part] = self._codes[first] != self._codes[second]
            a, b = self._values[first], self._values[second]
            rounded = unequal[part] & (np.abs(a - b) <= self._slack)
            rounded[rounded] = _rounds_to(a[rounded], b[rounded]) | _rounds_to(b[rounded], a[rounded])
            unlabelled = np.isnan(a + b) & ~self._readings
            unlabelled[:, : self._width] = False
            differs[part] = unequal[part] & ~rounded & ~unlabelled
            bits[part] = (self._bits[first] * ~unequal[part] + _BITS_OF_A_ROUNDING * rounded).sum(axis=1)
        return unequal, differs, bits

    def _alike_but_for_a_band(self) -> list[Ints]:
        """A slip may carry a row far off. So rows are also paired by a hash of all but a few columns."""
        width = len(self._slack)
        random, links = np.random.default_rng(0), [NO_LINKS]
        bands = np.zeros((min(_BANDS, width), len(self._codes)), np.uint64)
        for at, codes in enumerate(self._codes.T):
            bands[at % len(bands)] ^= random.integers(2**63, size=codes.max() + 1, dtype=np.uint64)[codes]
        for keys in np.bitwise_xor.reduce(bands) ^ bands:
            order = np.argsort(keys, kind="stable")
            links.append(np.array([order[:-1], order[1:]])[:, np.diff(keys[order]) == 0])
        return links


def _equal_beyond_chance(codes: Ints32) -> Ints:
    """Links equal rows, unless the columns have so few values that rows coincide about as often by chance."""
    count, links = len(codes), equal_rows(codes.astype(np.float32))

    def equal_share(values: Ints32 | Ints) -> float:
        sizes = np.bincount(values)
        return float(sizes @ (sizes - 1) / (count * (count - 1)))

    share = equal_share(joined(count, [links]))
    by_chance = np.prod([equal_share(column) for column in codes.T]) if share else 1
    return links if share > (2 + share * count) * by_chance else NO_LINKS


def _far_off(values: Floats) -> Mask:
    """The cells that lie far outside the usual range of their column, as a slipped decimal point does."""
    far = np.zeros(values.shape, np.bool_)
    for at, column in enumerate(values.T):
        if len(known := np.sort(column[~np.isnan(column)])):
            low, high = known[int(0.02 * len(known))], known[int(0.98 * (len(known) - 1))]
            far[:, at] = (np.abs(column - column.clip(low, high)) > (high - low) / 2) & (high > low)
    return far


def is_counter(column: Floats) -> bool:
    """Whether it holds row numbers."""
    whole = len(column) > _FEW_VALUES and not (column % 1).any()
    return bool(whole and len(np.unique(column)) == len(column) > np.ptp(column) / 3)


def _rounds_to(exact: Floats, short: Floats) -> Mask:
    """Whether `short` is `exact` to fewer digits, or in single precision."""
    step = 10 ** np.ceil(np.log10(2 * np.abs(exact - short)) - 1e-9)
    multiples = short / step
    whole = np.abs(multiples - np.rint(multiples)) <= 1e-13 * np.abs(multiples)
    return np.asarray(whole | (np.abs(exact - short) <= 2e-7 * np.abs(exact)))
