"""Chooses the class of a stored learned metric."""

from lamella.index.records import Model
from lamella.metrics.learned.metric import LearnedMetric
from lamella.metrics.learned.samples import SampleMetric
from lamella.reading.snapshot import Snapshot


def load_learned(name: str, model: Model, snapshot: Snapshot) -> LearnedMetric:
    return (SampleMetric if snapshot.kind.has_members else LearnedMetric)(name, model, snapshot)
