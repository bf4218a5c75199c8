"""The distances under comparison. Each gives a row for each query, over all of a data set's items."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
from scipy.linalg import solve
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist
from sklearn.impute import KNNImputer

from benchmarks.datasets import Dataset
from lamella.graph.csr import Graph
from lamella.graph.neighbours import nearest_neighbours
from lamella.index.records import Index
from lamella.index.settings import ALL_STEPS, Steps
from lamella.index.space import standardise
from lamella.metrics.build import build_index

Distance = Callable[[Dataset, np.ndarray], np.ndarray]


def euclidean(data: Dataset, queries: np.ndarray) -> np.ndarray:
    points = standardise(data.features, data.groups)
    return cdist(points[queries], points)


def imputed_euclidean(data: Dataset, queries: np.ndarray) -> np.ndarray:
    """After scikit-learn has filled each gap from the five nearest rows."""
    points = np.where(np.isnan(data.features), np.nan, standardise(data.features, data.groups))
    points = KNNImputer().fit_transform(points)
    return cdist(points[queries], points)


def diffusion(data: Dataset, queries: np.ndarray) -> np.ndarray:
    """Diffusion ranking, negated: (I - 0.99 S)^-1 e_q with S = D^-1/2 A D^-1/2. It is no metric.

    A has exp(-d^2 / (s_i s_j)) over 20 neighbours, s the 7th distance: mutual edges + 0.01 x all edges.
    """
    points = standardise(data.features, data.groups)
    near = nearest_neighbours(points.astype(np.float32), 20).indices
    gaps = np.linalg.norm(points[near] - points[:, None], axis=2)
    affinity = np.zeros((len(points), len(points)))
    np.put_along_axis(affinity, near, np.exp(-(gaps**2) / gaps[:, 6:7] / gaps[near, 6]), axis=1)
    affinity = np.minimum(affinity, affinity.T) + 0.01 * np.maximum(affinity, affinity.T)
    root = np.sqrt(affinity.sum(axis=1) + 1e-300)
    identity = np.eye(len(points))
    return -solve(identity - 0.99 * affinity / root / root[:, None], identity[:, queries], assume_a="pos").T


def adjacency(graph: Graph) -> csr_array:
    return csr_array((graph.lengths.astype(np.float64), graph.targets, graph.starts), (graph.node_count,) * 2)


def index_distances(index: Index, queries: np.ndarray) -> np.ndarray:
    """By SciPy's Dijkstra."""
    lengths = dijkstra(adjacency(index.graph), indices=index.node_of_row[queries])
    return lengths[:, index.node_of_row] ** (1 / index.model.power)


def geodesic(kind: str, steps: Steps = ALL_STEPS) -> Distance:
    def distances(data: Dataset, queries: np.ndarray) -> np.ndarray:
        return index_distances(build_index(data.features, data.groups, kind, steps=steps), queries)

    return distances


def print_row(title: str, cells: Iterable[str]) -> None:
    print("|", " | ".join([title, *cells]), "|", flush=True)


def print_header(title: str, columns: Sequence[str]) -> None:
    print()
    print_row(title, columns)
    print("|---" * (len(columns) + 1) + "|")


def figures(values: Iterable[float]) -> str:
    return " / ".join(f"{value:.3f}" for value in values)


def compare(
    title: str,
    collection: Iterable[Dataset],
    distances: Mapping[str, Distance],
    score: Callable[[Dataset, Distance], Sequence[float]],
) -> None:
    """Print a table with a row for each data set, a column for each distance, and the means."""
    print_header(title, list(distances))
    rows = []
    for data in collection:
        rows.append([score(data, distance) for distance in distances.values()])
        print_row(data.name, map(figures, rows[-1]))
    print_row("**mean**", map(figures, np.mean(rows, axis=0)))
