"""Builds an index with nodes from features."""

from collections.abc import Sequence
from concurrent.futures import Executor
from typing import NamedTuple

from lamella.arrays import Rows
from lamella.errors import InputError, reading_input
from lamella.index import constants
from lamella.index.constants import Constants
from lamella.index.records import Index
from lamella.index.settings import ALL_STEPS, Steps
from lamella.index.space import as_matrix
from lamella.metric_kinds import chosen_kind
from lamella.progress import Progress, silent
from lamella_ingest.batch import FeatureGroup
from lamella_ingest.devices import usable_device


class Job(NamedTuple):
    """What a kind's `fit` is given. See `build_index`."""

    features: Rows
    groups: Sequence[FeatureGroup]
    kind: str
    seed: int
    progress: Progress
    device: str
    steps: Steps
    executor: Executor | None
    constants: Constants


def build_index(
    features: Rows,
    groups: Sequence[FeatureGroup],
    kind: str,
    seed: int = 0,
    progress: Progress = silent,
    device: str | None = None,
    steps: Steps = ALL_STEPS,
    executor: Executor | None = None,
) -> Index:
    """The metric `kind` over the rows of `features`, where NaN is a missing value.

    The flow runs on `device`, by default the CPU, and `executor` computes the tensors.
    `steps` switches off parts of `adaptive`.
    """
    chosen = chosen_kind(kind, "has_nodes")
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, but is {seed}.")
    with reading_input():
        device = usable_device(device or "cpu")
    as_matrix(features[:1], sum(group.width for group in groups))
    if 0 in features.shape:
        raise InputError("There is nothing to index. Ingest at least one item that has a numeric feature.")
    job = Job(features, groups, kind, seed, progress, device, steps, executor, constants.CURRENT)
    index: Index = chosen.load("fit")(job)
    return index
