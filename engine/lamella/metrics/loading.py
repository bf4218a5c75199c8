"""Loads a stored metric of any kind, once a snapshot."""

from lamella.metrics.indexes import load_index
from lamella.metrics.metric import Metric
from lamella.reading.snapshot import Snapshot


def load_metric(snapshot: Snapshot, name: str | None) -> Metric:
    """The metric of that name, or the default."""
    if name not in snapshot.metrics:
        entry = snapshot.entry(name)
        if entry.name not in snapshot.metrics and entry.kind == "learned":
            from lamella.metrics.learned.metric import LearnedMetric
            from lamella.metrics.learned.samples import SampleMetric

            with snapshot.reading():
                snapshot.metrics[entry.name] = (SampleMetric if snapshot.is_samples else LearnedMetric)(
                    entry.name, snapshot.model(entry.name), snapshot
                )
        snapshot.metrics[name] = snapshot.metrics.get(entry.name) or load_index(snapshot, entry.name)
    return snapshot.metrics[name]
