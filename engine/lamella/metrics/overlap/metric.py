"""An exact scan of the curves, each pair compared where both were measured."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lamella.arrays import Floats, Ints, Mask, row_blocks
from lamella.index.despite.correction import corrections_of
from lamella.index.records import Model
from lamella.metrics.despite import corrected
from lamella.metrics.metric import Metric
from lamella.metrics.overlap import kernels
from lamella.parallel import map_slices
from lamella.queries import NewItem, Origin
from lamella.reading.snapshot import Snapshot
from lamella.store import items
from lamella_ingest.curves.scheme import Scheme

_ROWS_A_THREAD = 25_000
_LARGEST = 1e18


class Packed(NamedTuple):
    rows: NDArray[Any]
    spans: Ints
    """For each row, the first cell that has a value and the one after the last."""


class OverlapMetric(Metric):
    triangular = False

    def __init__(self, name: str, model: Model, snapshot: Snapshot) -> None:
        scheme = Scheme.from_settings(snapshot.layout.settings)
        assert scheme is not None
        self.name, self.item_count, self._scheme = name, snapshot.count, scheme
        self._parameters, constants = model.parameters, model.settings["overlap"]
        self._costs = np.array([constants["shift_cost"], constants["inverted"]])
        self._bounds = np.array([constants[key] for key in ("of_shorter", "of_longer", "cells")])
        self._window = 0, scheme.sampling.cells
        blank = self._pack(np.zeros((0, snapshot.layout.width)))
        self._rows, self._spans = (np.zeros((snapshot.count, *part.shape[1:]), part.dtype) for part in blank)
        self._everyone = np.arange(snapshot.count)
        with snapshot.reading() as connection:
            blocks = items.feature_blocks(connection, snapshot.numbers, snapshot.layout.width)
            if corrections := corrections_of(model):
                blocks = iter([(0, corrected(connection, snapshot.layout, corrections, snapshot.numbers))])
            for first, features in blocks:
                for block in row_blocks(features):
                    rows, spans = self._pack(features[block])
                    place = slice(first + block.start, first + block.start + len(rows))
                    self._rows[place], self._spans[place] = rows, spans

    def within(self, cells: slice) -> Self:
        """The same metric, as if every curve had been cut to these cells."""
        narrowed = copy.copy(self)
        narrowed._window = cells.start, cells.stop
        narrowed._spans = np.clip(self._spans, cells.start, cells.stop)
        return narrowed

    def nearest(self, origin: Origin, k: int, allowed: Mask | None, within: float) -> tuple[Ints, Floats]:
        targets = self._everyone if allowed is None else np.flatnonzero(allowed)
        if not isinstance(origin, NewItem):
            targets = targets[targets != origin]
        distances = self.distances([origin], targets)[0]
        limit = np.partition(distances, k - 1)[k - 1] if k < len(targets) else np.inf
        shortlist = np.flatnonzero(distances <= min(limit, within))
        order = shortlist[np.argsort(distances[shortlist], kind="stable")[:k]]
        return targets[order], distances[order]

    def distances(self, origins: Sequence[Origin], targets: Ints) -> Floats:
        targets, matrix = np.asarray(targets, np.int64), np.empty((len(origins), len(targets)))
        stored = Packed(self._rows, self._spans)
        for origin, out in zip(origins, matrix, strict=True):
            query = self._packed(origin)
            map_slices(
                lambda part: self._scan(query, stored, targets[part], out[part]),  # noqa: B023
                len(targets),
                _ROWS_A_THREAD,
            )
            if not isinstance(origin, NewItem):
                out[targets == origin] = 0  # Even a flat spectrum is itself.
        return matrix

    def distance(self, origin: Origin, target: Origin) -> float:
        out = np.zeros(1)
        if origin != target:
            self._scan(self._packed(origin), self._packed(target), np.zeros(1, np.int64), out)
        return float(out[0])

    def _scan(self, query: Packed, among: Packed, chosen: Ints, out: Floats) -> None:
        row, span = query.rows[0], query.spans[0]
        if self._scheme.compare == "peaks":
            kernels.correlate(row, span, *among, chosen, self._costs, out)
        else:
            kernels.subtract(row, span, *among, chosen, out)
        kernels.discount(span, among.spans, chosen, self._bounds, out)

    def _packed(self, origin: Origin) -> Packed:
        if not isinstance(origin, NewItem):
            return Packed(self._rows[origin][None], self._spans[origin][None])
        rows, spans = self._pack(self.features_of(origin)[None])
        return Packed(rows, np.clip(spans, *self._window))

    def _pack(self, features: Floats) -> Packed:
        cells, channels = self._scheme.sampling.cells, self._scheme.channels
        present = ~np.isnan(features[:, :cells])
        first = present.argmax(axis=1)
        spans = np.column_stack([first, first + present.sum(axis=1)]).astype(np.int64)
        if self._scheme.compare == "peaks":
            weighted = np.where(present, features * self._parameters["weights"], 0)
            largest = np.abs(weighted).max(axis=1, keepdims=True, initial=1e-300)
            return Packed(np.rint(weighted * (127 / largest)).astype(np.int8), spans)
        values = features[:, : channels * cells].reshape(len(features), channels, cells).transpose(0, 2, 1)
        scaled = np.nan_to_num((values - self._parameters["centre"]) * self._parameters["gain"])
        return Packed(np.ascontiguousarray(scaled.clip(-_LARGEST, _LARGEST), np.float32), spans)
