"""A collection's spectra as `unmix` reads them: from their points, since features do not add up."""

from __future__ import annotations

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from lamella.arrays import Ints
from lamella.errors import InputError
from lamella.mixtures.traces import Trace
from lamella.queries import NewItem, Query
from lamella.reading.snapshot import Snapshot
from lamella.store import items
from lamella_ingest.curves.axis_error import is_angle
from lamella_ingest.curves.curve import LABEL_COLUMNS, Curve, labels_of
from lamella_ingest.curves.scheme import Scheme

_STEP_IN_DEGREES = 0.07
"""A wide scan is searched on a coarser grid, at which unrelated phases would share too many peaks."""
_KEPT_CELLS = 8_000_000
"""About 400 MB of traces."""


class References:
    """Keeps the traces that it has made for as long as the snapshot lives."""

    def __init__(self, snapshot: Snapshot) -> None:
        scheme = Scheme.from_settings(snapshot.collection.settings) if snapshot.kind.has_points else None
        if scheme is None or scheme.compare != "peaks":
            raise InputError(
                f"Only spectra and powder patterns can be unmixed, "
                f"and {snapshot.collection.name!r} holds none. "
                "If its curves are such, run `ingest DB --compare peaks`."
            )
        self.stored_scheme, grid = scheme, scheme.sampling
        if is_angle(scheme) and grid.step > _STEP_IN_DEGREES:
            cells = int((grid.cells - 1) * grid.step / _STEP_IN_DEGREES) + 1
            grid = replace(grid, step=_STEP_IN_DEGREES, cells=cells)
        self.scheme = replace(scheme, sampling=grid)
        self.bands_vary = not (is_angle(scheme) or scheme.technique == "diffraction")
        self._labels = snapshot.columns([name for name in LABEL_COLUMNS if snapshot.collection.find(name)])
        self._traces: dict[int, Trace] = {}

    def curve(self, snapshot: Snapshot, query: Query) -> Curve:
        if not isinstance(query, NewItem):
            return self._curves(snapshot, [query])[0]
        assert query.curve is not None
        return Curve(*query.curve, *labels_of(query.values))

    def traces(self, snapshot: Snapshot, positions: Ints) -> list[Trace]:
        wanted, known = positions.tolist(), self._traces
        if new := [at for at in wanted if at not in known]:
            if len(known) * self.scheme.sampling.cells > _KEPT_CELLS:
                known = {at: known[at] for at in wanted if at in known}
            made = (
                Trace(*self.scheme.spectrum(c), self.scheme.sampling) for c in self._curves(snapshot, new)
            )
            known = self._traces = known | dict(zip(new, made, strict=True))
        return [known[at] for at in wanted]

    def _curves(self, snapshot: Snapshot, positions: list[int]) -> list[Curve]:
        numbers = snapshot.numbers[np.array(positions)]
        with snapshot.reading() as connection:
            points = items.points(connection, numbers)
        rows = self._labels.take(positions).to_pylist()
        return [Curve(x, y, *labels_of(row)) for (x, y), row in zip(points, rows, strict=True)]


_KNOWN: WeakKeyDictionary[Snapshot, References] = WeakKeyDictionary()


def references_of(snapshot: Snapshot) -> References:
    if snapshot not in _KNOWN:
        _KNOWN[snapshot] = References(snapshot)
    return _KNOWN[snapshot]
