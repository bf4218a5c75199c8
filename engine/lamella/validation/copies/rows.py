"""Rows that were typed twice: cell for cell, but for rounding and one slip."""

import numpy as np

from lamella.arrays import Floats, Ints, Mask, row_blocks
from lamella.groupings import encode
from lamella.metrics.learned.components.inputs import Items, is_comparable
from lamella.validation.copies.links import NO_LINKS, equal_rows

_FEW_VALUES = 10
_BANDS = 32
_WIDEST_ROUNDING = 0.05
"""In standard deviations of the column."""
_BITS_OF_A_ROUNDING = 4.0
_EVIDENCE = 2.5
"""The agreeing features must be rare enough to single a row out so many times. Two is chance."""


class Cells:
    """The features, then the attributes. Row numbers and names, in which a copy differs too, are left out."""

    def __init__(self, items: Items) -> None:
        count, layout, features = len(items), items.layout, items.features
        numbering = [_numbers_rows(column) for column in features.T]
        self.measured = ~np.array(numbering, np.bool_) | all(numbering)
        """Which features count."""
        attributes, readings = [], []
        for described in map(layout.column, items.table):
            if described.role == "attribute" and is_comparable(layout, described):
                codes, numeric = items.codes(described.name), described.scale == "numeric"
                if not (
                    _numbers_rows(items.numbers(described.name)) if numeric else len(set(codes)) == count
                ):
                    attributes.append(np.where(codes < 0, np.nan, codes))
                    readings.append(numeric)
        self._width = int(self.measured.sum())
        self._readings = np.array([False] * self._width + readings, np.bool_)
        """Rows that differ only in a numeric attribute are likely replicates, each with its own result."""
        self._values = np.column_stack([features[:, self.measured], *attributes])
        self._codes = np.empty(self._values.shape, np.int32)
        self._bits = np.zeros(self._values.shape, np.float32)
        self._wild = np.zeros(self._values.shape, np.bool_)
        self._slack = np.zeros(self._values.shape[1])
        for at, column in enumerate(self._values.T):
            codes = self._codes[:, at] = encode(column)
            if at < self._width and not np.isnan(column).all():
                self._bits[:, at] = np.log2(count / np.bincount(codes))[codes] * ~np.isnan(column)
                self._slack[at] = _WIDEST_ROUNDING * np.nanstd(column)
                low, high = np.nanquantile(column, [0.02, 0.98])
                self._wild[:, at] = (np.abs(column - column.clip(low, high)) > (high - low) / 2) & (
                    high > low
                )
        self._needed = _EVIDENCE * np.log2(max(count, 2))

    def copies(self, near: Ints, tight: Ints) -> list[Ints]:
        """`near` links each row to its nearest. `tight` are those links that a wide gap sets apart."""
        if not self._values.size:
            return []
        links = [equal_rows(self._values)]
        if self._width:
            same = equal_rows(self._values[:, : self._width])
            links.append(same[:, self._bits[same[0], : self._width].sum(axis=1) >= 2 * self._needed])
            # Rows that agree in most cells and not in a few are neighbours on a grid of values.
            links.append(tight[:, self._compare(tight)[0][:, : self._width].mean(axis=1) > 0.5])
        return [*links, self._retyped(np.hstack([near, *self._alike_but_for_a_band()]))]

    def _retyped(self, pairs: Ints) -> Ints:
        """One differing cell is a slip, unless rows often differ in that cell and little else."""
        count = len(self._values)
        pairs = np.array(np.divmod(np.unique(pairs.min(axis=0) * count + pairs.max(axis=0)), count))
        _, differs, bits = self._compare(pairs)
        slips, telling = differs.sum(axis=1), bits >= self._needed
        once = differs[telling & (slips == 1)].sum(axis=0)
        natural = differs[(slips > 1) & (slips <= max(2, differs.shape[1] // 5))].sum(axis=0)
        varied = natural > max(2, 0.1 * once.sum())
        # A setting that is swept has few values, and accounts for most of the single differences.
        varied |= (self._codes.max(axis=0) < _FEW_VALUES) & (2 * once > once.sum())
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
            differs[part] = unequal[part] & ~rounded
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


def _numbers_rows(column: Floats) -> bool:
    whole = len(column) > _FEW_VALUES and not (column % 1).any()
    return bool(whole and len(np.unique(column)) == len(column) > np.ptp(column) / 3)


def _rounds_to(exact: Floats, short: Floats) -> Mask:
    """Whether `short` is `exact` to fewer digits, or in single precision."""
    step = 10 ** np.ceil(np.log10(2 * np.abs(exact - short)) - 1e-9)
    multiples = short / step
    whole = np.abs(multiples - np.rint(multiples)) <= 1e-13 * np.abs(multiples)
    return np.asarray(whole | (np.abs(exact - short) <= 2e-7 * np.abs(exact)))
