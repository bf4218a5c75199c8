"""Builds an index from features."""

from collections.abc import Sequence
from concurrent.futures import Executor

from lamella.arrays import Rows
from lamella.errors import InputError, reading_input
from lamella.graph.csr import NO_EDGES, Graph
from lamella.index import constants
from lamella.index.nodes import plain
from lamella.index.records import KINDS, Index, Model
from lamella.index.residual import fit_index_scaling
from lamella.index.space import as_matrix, distinct_rows, project
from lamella.metrics.geodesic.ablation import FULL, Recipe
from lamella.progress import Progress, silent
from lamella_ingest.batch import FeatureGroup
from lamella_ingest.devices import usable_device


def build_index(
    features: Rows,
    groups: Sequence[FeatureGroup],
    kind: str,
    seed: int = 0,
    progress: Progress = silent,
    device: str | None = None,
    recipe: Recipe = FULL,
    executor: Executor | None = None,
) -> Index:
    """The metric `kind` over the rows of `features`, where NaN is a missing value.

    The flow runs on `device`, by default the CPU, and `executor` computes the tensors.
    `recipe` switches off parts of `adaptive`.
    """
    if kind not in KINDS:
        raise InputError(f"There is no kind {kind!r}. Choose one of {', '.join(KINDS)}.")
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, but is {seed}.")
    with reading_input():
        device = usable_device(device or "cpu")
    as_matrix(features[:1], sum(group.width for group in groups))
    if 0 in features.shape:
        raise InputError("There is nothing to index. Ingest at least one item that has a numeric feature.")
    model = Model(kind, 1.0, {"seed": seed, "constants": constants.CURRENT._asdict()}, {})
    if kind != "euclidean":
        from lamella.metrics.geodesic.fit import build_geodesic  # torch, SciPy and Numba are slow to import.

        return build_geodesic(model, features, groups, recipe, progress, device, executor)
    model.parameters.update(fit_index_scaling(features, groups))
    points = project(model, features)
    firsts, node_of_row = distinct_rows(points)
    return Index(model, plain(points[firsts]), Graph.from_edges(NO_EDGES, len(firsts)), node_of_row)
