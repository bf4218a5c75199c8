"""The time that `learn` takes beside NCA, and that `nearest` takes under a learned metric beside NumPy.

bin/bench learning_speed [fit] [search] [--items N] [--cpu]
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import dijkstra
from sklearn.datasets import make_classification
from sklearn.neighbors import NeighborhoodComponentsAnalysis

import lamella
from benchmarks import DATA, snapshot_of
from lamella.graph.cells import as_matrix
from lamella.metrics.learned.components.features import Geodesic
from lamella.metrics.learned.components.inputs import stored_items
from lamella.metrics.loading import load_metric
from lamella.progress import silent

Clock = Callable[[], float]


def median_time(clock: Clock, work: Callable, arguments: Iterable) -> float:
    times = []
    for argument in arguments:
        start = clock()
        work(argument)
        times.append(clock() - start)
    return float(np.median(times[2:]))  # The first calls load the code and the data.


def generated(count: int, width: int) -> pd.DataFrame:
    points, labels = make_classification(
        count, width, n_informative=8, n_classes=5, class_sep=1.5, random_state=0
    )
    return pd.DataFrame(points).add_prefix("x").assign(label=labels)


def fit(archive: lamella.Archive, name: str, frame: pd.DataFrame, clock: Clock) -> None:
    archive.ingest(frame, attributes=["label"])
    points = frame.drop(columns="label").to_numpy()
    points = (points - points.mean(axis=0)) / points.std(axis=0)
    nca = NeighborhoodComponentsAnalysis(random_state=0)
    peer = median_time(clock, lambda _: nca.fit(points, frame["label"]), range(5))
    for state in ("no index", "indexed"):
        if state == "indexed":
            archive.index()
        ours = median_time(clock, lambda _: archive.learn("label"), range(9))
        print(
            f"{name}, {state}: learn {ours:.2f} s, NCA {peer:.2f} s ({nca.n_iter_} steps): {peer / ours:.1f}x"
        )


def numpy_scan(snapshot, name: str) -> Callable[[int], np.ndarray]:
    """Every component for every item, from prepared arrays. The geodesic is SciPy's Dijkstra."""
    terms = load_metric(snapshot, name).terms
    items = stored_items(snapshot, [column for term in terms for column in term.component.columns])
    columns = [np.ascontiguousarray(term.component.describe(items).T) for term in terms]
    graph, nodes = as_matrix(snapshot.graph("adaptive")), snapshot.node_of_item("adaptive")

    def scan(query: int) -> np.ndarray:
        total = np.zeros(snapshot.count)
        for (component, weight, scale, _), values in zip(terms, columns, strict=True):
            if isinstance(component, Geodesic):
                part = dijkstra(graph, indices=nodes[query])[nodes] ** (1 / snapshot.entry("adaptive").power)
            else:
                gaps = values - values[:, [query]]
                if component.norm == 2 and len(gaps) > 1:
                    part = np.sqrt(np.einsum("ij,ij->j", gaps, gaps))
                else:
                    part = np.abs(gaps[0]) if len(gaps) == 1 else np.abs(gaps).sum(axis=0)
            total += weight / scale * part
        total[query] = np.inf
        best = np.argpartition(total, 10)[:10]
        return best[np.argsort(total[best])]

    return scan


def search(archive: lamella.Archive, clock: Clock) -> None:
    for labelled in (30, 10_000):
        start = clock()
        archive.learn("label", where=f"id::INT < {labelled}", name=f"from {labelled} labels")
        print(f"learn from {labelled:,} labels: {clock() - start:.1f} s")
    archive.learn(weights={f"x{column}": 1 for column in range(16)}, name="16 columns")
    for weight in (1, 0.1):
        archive.learn(
            weights={"geodesic": weight, "x0": 0.25, "x1": 0.25}, name=f"geodesic {weight} + columns 0.5"
        )
    ids = archive.ids
    queries = np.random.default_rng(0).choice(len(ids), 32, replace=False).tolist()
    for name in archive.metrics[1:]:
        scan = numpy_scan(snapshot_of(archive), name)
        ours = median_time(clock, lambda query: archive.nearest(ids[query], 10, metric=name), queries)  # noqa: B023
        peer = median_time(clock, scan, queries[:12])
        same = all(
            archive.nearest(ids[q], 10, metric=name).ids == [ids[at] for at in scan(q)] for q in queries[:5]
        )
        print(
            f"{name}: nearest {1e3 * ours:.2f} ms, NumPy {1e3 * peer:.2f} ms, {peer / ours:.1f}x, same {same}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["fit", "search"])
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--cpu", action="store_true", help="Count processor time, as on a busy machine.")
    options = parser.parse_args()
    clock = time.process_time if options.cpu else time.perf_counter
    with tempfile.TemporaryDirectory() as folder:
        if "fit" in options.parts:
            texture = (
                pd.read_csv(DATA / "tables" / "texture.csv").drop(columns="id").sample(1000, random_state=0)
            )
            for name, frame in {
                "texture": texture.reset_index(drop=True),
                "generated": generated(1000, 40),
            }.items():
                fit(lamella.connect(Path(folder) / f"{name}.duckdb", progress=silent), name, frame, clock)
        if "search" in options.parts:
            archive = lamella.connect(Path(folder) / "large.duckdb", progress=silent)
            archive.ingest(generated(options.items, 16), attributes=["label"])
            archive.index()
            search(archive, clock)


if __name__ == "__main__":
    main()
