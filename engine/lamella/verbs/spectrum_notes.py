"""What a search among spectra has to say besides its hits: the offset of x, and whether it is a mixture."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from itertools import islice

import numpy as np

from lamella.arrays import Floats, Ints, Mask
from lamella.errors import InputError
from lamella.metrics.metric import Metric
from lamella.metrics.overlap.choice import cells_of, overlap_metric
from lamella.metrics.overlap.pursuit import pursue
from lamella.queries import NewItem, Query, XRange
from lamella.reading.resolution import name_of
from lamella.reading.snapshot import OutdatedError, Snapshot
from lamella.results import Fit

_TELLING_OFFSET = 0.75
"""In steps of the grid."""
_LEAST_GAIN = 0.06
"""A fit is tried only if a second entry would explain this share of the query's features."""
_CANDIDATES = 20


def holds_spectra(snapshot: Snapshot) -> bool:
    return snapshot.collection.settings.get("compare") == "peaks"


class SpectrumFit:
    """The `Fit` of a query to its hits. Each part is worked out when it is read."""

    def __init__(
        self,
        fit: Fit,
        snapshot: Snapshot,
        metric: Metric,
        query: Query,
        hits: Ints,
        allowed: Mask | None,
        x_range: XRange | None,
    ) -> None:
        self._fit, self._snapshot, self._metric, self._origin = fit, snapshot, metric, query
        self._hits, self._allowed, self._range = hits, allowed, x_range

    @property
    def match(self) -> float | None:
        return self._fit.match

    @cached_property
    def offsets(self) -> Floats | None:
        return self._metric.offsets(self._origin, self._hits)

    @property
    def notes(self) -> list[str]:
        mixture = mixture_notes(self._snapshot, self._origin, self._allowed, self._range)
        return [*self._fit.notes, *self._offset_notes(), *mixture]

    def _offset_notes(self) -> list[str]:
        from lamella_ingest.curves.axis_error import at_limit, is_at_limit

        largest, step = self._metric.largest_offset, self._snapshot.collection.settings["sampling"]["step"]
        if largest == 0 and isinstance(self._origin, NewItem):
            return [
                f"The metric {self._metric.name!r} is from an earlier release, and misses a spectrum whose x "
                "is offset. Run `index` to allow for that."
            ]
        if not largest or self.offsets is None or not len(self._hits):
            return []
        offset, first = float(self.offsets[0]), self._snapshot.ids[self._hits[0]]
        start = f"The query is offset from {first!r} by"
        if is_at_limit(offset, largest):
            return [f"{start} {at_limit(offset, largest)}"]
        if abs(offset) >= _TELLING_OFFSET * step:
            return [f"{start} {offset:+.2g} in x. The distances allow for that."]
        return []


def mixture_notes(
    snapshot: Snapshot,
    query: Query,
    allowed: Mask | None = None,
    x_range: XRange | None = None,
    labels: str | None = None,
) -> list[str]:
    """A pointer to `unmix`, if a few entries explain the query much better than any one."""
    # A query that `unmix` would refuse is no fault of the search, and neither is a write meanwhile.
    with suppress(InputError, OutdatedError):
        if len(candidates := _candidates(snapshot, query, allowed, x_range)):
            from lamella.verbs.unmix import Substances, Unmixing

            unmixing = Unmixing(snapshot, query, Substances(snapshot, labels), x_range)
            unmixing.solve(candidates)
            if unmixing.beats_one_entry():
                name = name_of(snapshot, query)
                return [
                    f"{'The query' if name == NewItem.name else repr(name)} looks like a mixture: several "
                    "entries together explain it much better than any one. `unmix` names them."
                ]
    return []


def _candidates(snapshot: Snapshot, query: Query, allowed: Mask | None, x_range: XRange | None) -> Ints:
    """The entries near the query and near what its first hit leaves. None if nothing is like that rest."""
    metric = overlap_metric(snapshot)
    metric = metric if x_range is None else metric.within(cells_of(snapshot, x_range))
    steps = list(islice(pursue(snapshot, metric, query, allowed, _CANDIDATES), 2))
    if len(steps) < 2 or steps[1][1] < _LEAST_GAIN:
        return np.zeros(0, np.int64)
    return np.union1d(steps[0][0], steps[1][0])
