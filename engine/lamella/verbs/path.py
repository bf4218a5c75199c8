"""The shortest way between two items."""

from typing import Any

from lamella.metrics.loading import load_metric
from lamella.reading.origins import name_of, resolve_all
from lamella.reading.snapshot import Snapshot
from lamella.results import Route


def path(snapshot: Snapshot, a: Any, b: Any, metric_name: str | None) -> Route:
    stops, reached = load_metric(snapshot, metric_name).path(*resolve_all(snapshot, [a, b]))
    return Route([name_of(snapshot, stop) for stop in stops], reached)
