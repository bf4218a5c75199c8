"""Whether anything stored is like a query: the share of the stored items that are as strange as it is."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from lamella.errors import NotFoundError
from lamella.metrics.geodesic.on_demand import nearest_on_demand
from lamella.metrics.overlap.choice import metric_for
from lamella.queries import Id, NewItem, Origin, XRange
from lamella.reading.origins import resolve
from lamella.reading.snapshot import OutdatedError, Snapshot
from lamella.reading.state import Reader
from lamella.validation.novelty.reference import Options, Reference, features_of, with_metric

FOREIGN = 0.05
_SAMPLED_ROWS, _SAMPLED_WIDE_ROWS, _WIDE = 1000, 400, 100


class Match:
    """The `Fit` of some queries: that of the worst. An `Id` spares reading all the ids."""

    def __init__(
        self,
        snapshot: Snapshot,
        metric: str | None,
        queries: Sequence[Origin | Id],
        x_range: XRange | None = None,
    ) -> None:
        self._snapshot, self._metric, self._queries, self._range = snapshot, metric, queries, x_range

    @property
    def match(self) -> float | None:
        shares = [self._share(query, np.inf) for query in self._queries]
        return min((share for share in shares if not np.isnan(share)), default=None)

    @property
    def notes(self) -> list[str]:
        notes = []
        for query in self._queries:
            with suppress(NotFoundError):  # The query has since been removed.
                if (share := self._share(query, FOREIGN)) < FOREIGN:
                    name = self._name(query)
                    notes.append(
                        f"Nothing stored is much like {'the query' if name == NewItem.name else repr(name)}: "
                        f"its match is {np.floor(1000 * share) / 1000:g}. "
                        f"Most ordinary items have over {FOREIGN}."
                    )
        return notes

    def _name(self, query: Origin | Id) -> str:
        return (
            query.name
            if isinstance(query, NewItem)
            else str(query if isinstance(query, Id) else self._snapshot.ids[query])
        )

    def _share(self, query: Origin | Id, enough: float) -> float:
        snapshot = self._snapshot
        try:
            origin = snapshot.position_of(query) if isinstance(query, Id) else query
            reference, group = self._reference(), np.array([-1 if isinstance(origin, NewItem) else origin])
            share = float(reference.matches([origin], group, enough)[0])
            sampled = snapshot.count > reference.options.most and snapshot.layout.width
            if share < FOREIGN and sampled:
                # A sample may lack a rare kind of item, so the query's own nearest item has a say.
                pair = features_of(snapshot, [origin, self._nearest(query, origin)])
                share = max(
                    [share, *(found.closeness(*pair) for _, found, _, _ in reference.judge([origin], group))]
                )
            return share
        except OutdatedError:
            return self._anew(query if isinstance(query, NewItem) else Id(self._name(query)))

    def _reference(self) -> Reference:
        snapshot, name = self._snapshot, self._metric
        key = snapshot.entry(name).name, str(self._range)
        if (found := snapshot.references.get(key)) is None:
            most = _SAMPLED_WIDE_ROWS if snapshot.layout.width > _WIDE else _SAMPLED_ROWS
            options = with_metric(snapshot, name, self._range, Options(most=most, distinct=True), alone=False)
            found = Reference(snapshot, np.arange(snapshot.count), np.arange(snapshot.count), options)
            snapshot.references = dict([*snapshot.references.items()][-3:]) | {key: found}
        return found

    def _nearest(self, query: Origin | Id, origin: Origin) -> int:
        snapshot = self._snapshot
        if isinstance(query, Id) and (found := nearest_on_demand(snapshot, query, 1, None, self._metric)):
            return snapshot.position_of(found[0][0])
        return int(
            metric_for(snapshot, self._metric, [origin], self._range).nearest(origin, 1, None, np.inf)[0][0]
        )

    def _anew(self, query: Id | NewItem) -> float:
        """On the archive as it is now."""

        def share(snapshot: Snapshot) -> float:
            return Match(snapshot, self._metric, (), self._range)._share(resolve(snapshot, query), np.inf)

        outdated = self._snapshot
        return Reader(outdated.file).read(lambda state: share(state.choose(outdated.layout.name)))
