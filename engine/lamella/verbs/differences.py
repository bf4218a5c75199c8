"""Where the features of two items differ. This stands in for parts, which an index's distance lacks."""

from typing import Any

import numpy as np

from lamella.arrays import Floats
from lamella.errors import InputError
from lamella.index.space import standardised
from lamella.queries import NewItem
from lamella.reading.origins import resolve_all
from lamella.reading.snapshot import Snapshot
from lamella.store import items


def differences(snapshot: Snapshot, query: Any, others: list[Any], metric: str | None) -> dict[str, Floats]:
    if (entry := snapshot.entry(metric)).kind == "learned":
        raise InputError(f"{entry.name!r} is learned, so `nearest` splits its distances, with `explain`.")
    if entry.kind == "overlap":  # It reads one curve, which has no parts.
        return {}
    origins = resolve_all(snapshot, [query, *others])
    stored = sorted({origin for origin in origins if not isinstance(origin, NewItem)})
    with snapshot.reading() as connection:
        features = dict(zip(stored, items.features(connection, snapshot.numbers[stored]), strict=True))
        model = snapshot.model(entry.name)
    scaled = standardised(
        model, np.array([each.features if isinstance(each, NewItem) else features[each] for each in origins])
    )
    squares = (scaled[1:] - scaled[0]) ** 2
    totals = np.maximum(squares.sum(axis=1), np.finfo(float).tiny)
    return {
        name: squares[:, part].sum(axis=1) / totals for name, part in snapshot.layout.group_slices.items()
    }
