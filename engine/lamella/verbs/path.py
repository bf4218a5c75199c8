"""The shortest way between two items."""

from typing import Any

from lamella.metrics.overlap.choice import metric_for
from lamella.reading.resolution import name_of, resolve_all
from lamella.reading.snapshot import Snapshot
from lamella.results import Route
from lamella.verbs.named_values import require_read


def path(snapshot: Snapshot, a: Any, b: Any, metric_name: str | None) -> Route:
    pair = resolve_all(snapshot, [a, b])
    require_read(snapshot, metric_name, pair)
    stops, reached = metric_for(snapshot, metric_name, pair).path(*pair)
    return Route([name_of(snapshot, stop) for stop in stops], reached)
