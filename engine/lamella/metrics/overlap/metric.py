"""An exact scan of the curves, each pair compared where both were measured."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from functools import partial
from types import ModuleType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lamella.arrays import Floats, Ints, Mask, row_blocks
from lamella.index.despite.correction import corrections_of
from lamella.index.records import Model
from lamella.index.settings import OverlapSettings
from lamella.metrics.despite import corrected
from lamella.metrics.metric import Metric
from lamella.metrics.overlap import sums
from lamella.metrics.overlap.likeness import Packed, aligned, scan
from lamella.parallel import map_slices
from lamella.queries import NewItem, Query
from lamella.reading.snapshot import Snapshot
from lamella.store import items
from lamella_ingest.curves.axis_error import largest_offset
from lamella_ingest.curves.scheme import Scheme

_ROWS_A_THREAD = 25_000
_SCANNED_AT_ONCE = 8192
"""Rows. The products of so few, at every offset, stay in the cache."""
_PACKED_AT_ONCE = 1 << 17
"""Numbers. So few stay in the cache from one pass to the next."""
_LARGEST = 1e18
_SAME_SPECTRUM = 0.2
"""A correlation of 0.96. Noise or another range costs as much."""
_FIRST = np.zeros(1, np.int64)


class OverlapMetric(Metric):
    triangular = False

    def __init__(self, name: str, model: Model[OverlapSettings], snapshot: Snapshot) -> None:
        scheme = Scheme.from_settings(snapshot.collection.settings)
        assert scheme is not None
        self.name, self.item_count, self._scheme = name, snapshot.count, scheme
        self._parameters, self._constants = model.parameters, model.settings.overlap
        self.same_within = _SAME_SPECTRUM if scheme.compare == "peaks" else 0.0
        self._window = 0, scheme.sampling.cells
        blank = self._pack(np.zeros((0, snapshot.collection.width)))
        rows, spans = (np.zeros((snapshot.count, *part.shape[1:]), part.dtype) for part in blank)
        self._everyone = np.arange(snapshot.count)
        with snapshot.reading() as connection:
            blocks = items.feature_batches(connection, snapshot.numbers)
            if corrections := corrections_of(model):
                blocks = iter(
                    [
                        (
                            self._everyone,
                            corrected(connection, snapshot.collection, corrections, snapshot.numbers),
                        )
                    ]
                )
            for places, features in blocks:
                for block in row_blocks(features, _PACKED_AT_ONCE):
                    rows[places[block]], spans[places[block]] = self._pack(features[block])
        _, first, span_of = np.unique(spans @ [1 << 20, 1], return_index=True, return_inverse=True)
        self._stored = Packed(rows, spans[first], span_of)

    def within(self, cells: slice) -> Self:
        narrowed = copy.copy(self)
        narrowed._window = cells.start, cells.stop
        narrowed._stored = self._stored._replace(
            spans=np.clip(self._stored.spans, *narrowed._window), window=narrowed._window
        )
        return narrowed

    def nearest(self, query: Query, k: int, allowed: Mask | None, within: float) -> tuple[Ints, Floats]:
        targets = self._everyone if allowed is None else np.flatnonzero(allowed)
        if not isinstance(query, NewItem):
            targets = targets[targets != query]
        distances = self.distances([query], targets)[0]
        limit = np.partition(distances, k - 1)[k - 1] if k < len(targets) else np.inf
        shortlist = np.flatnonzero(distances <= min(limit, within))
        order = shortlist[np.argsort(distances[shortlist], kind="stable")[:k]]
        return targets[order], distances[order]

    def distances(self, queries: Sequence[Query], targets: Ints) -> Floats:
        targets, matrix = np.asarray(targets, np.int64), np.empty((len(queries), len(targets)))
        summing = sums.chosen_for(matrix.size * self._stored.rows.shape[1])
        for query, out in zip(queries, matrix, strict=True):
            fill = partial(self._fill, self._packed(query), summing, targets, out)
            map_slices(fill, len(targets), _ROWS_A_THREAD)
            if not isinstance(query, NewItem):
                out[targets == query] = 0  # Even a flat spectrum is itself.
        return matrix

    def _fill(self, query: Packed, summing: ModuleType, targets: Ints, out: Floats, part: slice) -> None:
        targets, out = targets[part], out[part]
        for block in (slice(at, at + _SCANNED_AT_ONCE) for at in range(0, len(targets), _SCANNED_AT_ONCE)):
            out[block] = scan(query, self._stored, targets[block], self._constants, summing)

    def distance(self, query: Query, target: Query) -> float:
        if query == target:
            return 0.0
        other = self._packed(target)._replace(window=self._window)
        return float(scan(self._packed(query), other, _FIRST, self._constants, sums.chosen_for(0))[0])

    @property
    def largest_offset(self) -> float | None:
        if self._scheme.compare != "peaks":
            return None
        if "reach" not in self._constants:  # An earlier release stored it.
            return 0.0
        step = self._scheme.sampling.step
        return min(max(largest_offset(self._scheme), step), (self._constants["reach"] + 1) * step)

    def offsets(self, query: Query, targets: Ints) -> Floats | None:
        if not self.largest_offset:
            return None
        cells = aligned(self._packed(query), self._stored, targets, self._constants, sums.chosen_for(0))[1]
        return cells * self._scheme.sampling.step + 0.0

    def _packed(self, query: Query) -> Packed:
        if not isinstance(query, NewItem):
            rows, spans, span_of, _ = self._stored
            return Packed(rows[query][None], spans[span_of[query]][None], _FIRST)
        rows, spans = self._pack(query.features[None])
        return Packed(rows, np.clip(spans, *self._window), _FIRST)

    def _pack(self, features: Floats) -> tuple[NDArray[Any], Ints]:
        """Rows and their spans. Spectra get 8 bits, so a scan reads little and its sums are exact."""
        cells, channels = self._scheme.sampling.cells, self._scheme.channels
        absent = np.isnan(features[:, :cells])
        first = absent.argmin(axis=1)
        spans = np.column_stack([first, first + cells - np.count_nonzero(absent, axis=1)]).astype(np.int64)
        if self._scheme.compare == "peaks":
            weighted = np.multiply(features, self._parameters["weights"], dtype=np.float32)
            weighted[absent] = 0
            # With ends of 0, a shift by one cell reads nothing beyond the range that a pair shares.
            np.put_along_axis(weighted, spans - np.arange(2), 0, axis=1)
            weighted *= 127 / np.abs(weighted).max(axis=1, keepdims=True, initial=1e-30)
            return np.rint(weighted).astype(np.int8), spans
        values = features[:, : channels * cells].reshape(len(features), channels, cells).transpose(0, 2, 1)
        scaled = np.nan_to_num((values - self._parameters["centre"]) * self._parameters["gain"])
        return np.ascontiguousarray(scaled.clip(-_LARGEST, _LARGEST), np.float32), spans
