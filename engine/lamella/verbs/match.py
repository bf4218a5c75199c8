"""Whether anything stored is like a query. It is a conformal p-value of the distance to the nearest item."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from weakref import WeakKeyDictionary

import numpy as np

from lamella.arrays import Floats
from lamella.errors import NotFoundError
from lamella.metrics.geodesic.on_demand import gaps_on_demand, nearest_on_demand
from lamella.metrics.loading import load_metric
from lamella.metrics.metric import Metric
from lamella.queries import Id, NewItem, Origin
from lamella.reading.origins import resolve
from lamella.reading.snapshot import OutdatedError, Snapshot
from lamella.reading.state import Reader
from lamella.store.metrics import is_sampled

FOREIGN = 0.05
_FEWEST_FOR_A_NOTE = 10
"""Among n items, one true query in n + 1 fits worse than all."""
_SAMPLED_PAIRS, _SMALLEST_SAMPLE = 1_000_000, 256
_BATCH = 16


class Gaps:
    """How far a sample of the items is from the rest. Each is searched for only once an answer needs it."""

    def __init__(self, snapshot: Snapshot, metric: Metric) -> None:
        sample = np.flatnonzero(is_sampled(snapshot.numbers, sampled_share(snapshot.count)))
        self._sample, self._known = np.random.default_rng(0).permutation(sample), np.zeros(0)

    def share_from(self, metric: Metric, distance: float, enough: float = np.inf) -> float:
        """The share of the gaps that are as wide, or some share of at least `enough`."""
        if distance <= metric.same_within:
            return 1.0
        size, known = max(len(self._sample), 1), self._known
        while (share := _wider(known, distance) / size) < enough and len(known) < len(self._sample):
            more = self._sample[len(known) : size if enough > 1 else 2 * len(known) + _BATCH]
            known = self._known = np.append(known, metric.gaps(more))
        return share


_GAPS: WeakKeyDictionary[Metric, Gaps] = WeakKeyDictionary()


def sampled_share(count: int) -> float:
    return min(1.0, max(_SMALLEST_SAMPLE, _SAMPLED_PAIRS // max(count, 1)) / max(count, 1))


def _wider(gaps: Floats, distance: float) -> int:
    return int(np.count_nonzero(gaps >= distance * (1 - 1e-9)))


def _notes(snapshot: Snapshot, share: Callable[[], float], name: str) -> list[str]:
    with suppress(NotFoundError):  # The query has since been removed.
        if snapshot.count >= _FEWEST_FOR_A_NOTE and (match := share()) < FOREIGN:
            return [
                f"Nothing stored is much like {name}: its match is {np.floor(1000 * match) / 1000:g}. That "
                "is the share of the items that are as far from their nearest."
            ]
    return []


class Match:
    """The `Fit` of some queries: that of the worst."""

    def __init__(
        self, snapshot: Snapshot, metric: Metric, origins: Sequence[Origin], least: Floats | None = None
    ) -> None:
        """`least` begins with the distance to the nearest item, if there is one query and that is known."""
        self._snapshot, self._metric, self._origins, self._least = snapshot, metric, origins, least

    @property
    def match(self) -> float:
        return min(self._share(origin, np.inf) for origin in self._origins)

    @property
    def notes(self) -> list[str]:
        return [
            note
            for origin in self._origins
            for note in _notes(self._snapshot, lambda: self._share(origin, FOREIGN), self._name(origin))  # noqa: B023
        ]

    def _name(self, origin: Origin) -> str:
        name = origin.name if isinstance(origin, NewItem) else self._snapshot.ids[origin]
        return "the query" if name == NewItem.name else repr(name)

    def _share(self, origin: Origin, enough: float) -> float:
        snapshot, metric, least = self._snapshot, self._metric, self._least
        try:
            if least is None or not len(least):
                least = metric.nearest(origin, 1, None, np.inf)[1] if snapshot.count else np.zeros(0)
            if metric not in _GAPS:
                _GAPS[metric] = Gaps(snapshot, metric)
            return _GAPS[metric].share_from(metric, least[0], enough) if len(least) else 0.0
        except OutdatedError:
            query = origin if isinstance(origin, NewItem) else Id(snapshot.ids[origin])
            return _anew(snapshot, metric.name, query)


class MatchOnDemand:
    """The same, for a lone query on a large archive that has read only the edges it needed."""

    def __init__(self, snapshot: Snapshot, metric: str | None, item_id: str, least: Floats | None) -> None:
        self._snapshot, self._metric, self._id, self._least = snapshot, metric, item_id, least

    @property
    def match(self) -> float:
        snapshot, least = self._snapshot, self._least
        with suppress(OutdatedError):
            if least is None and (found := nearest_on_demand(snapshot, self._id, 1, None, self._metric)):
                least = found[1]
            gaps = gaps_on_demand(snapshot, self._metric, sampled_share(snapshot.count))
            if least is not None and gaps is not None:
                return _wider(gaps, least[0]) / max(len(gaps), 1)
        return _anew(snapshot, self._metric, Id(self._id))

    @property
    def notes(self) -> list[str]:
        return _notes(self._snapshot, lambda: self.match, repr(self._id))


def _anew(outdated: Snapshot, metric: str | None, query: Id | NewItem) -> float:
    """On the archive as it is now, and with all of the metric at hand."""

    def match(snapshot: Snapshot) -> float:
        return Match(snapshot, load_metric(snapshot, metric), [resolve(snapshot, query)]).match

    return Reader(outdated.file).read(lambda state: match(state.choose(outdated.layout.name)))
