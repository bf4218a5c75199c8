"""Times each feature through Python, SQL and the command line, beside its peer in the same run.

Generated data are noisy curved sheets of up to 6 dimensions, in so many columns of float32. `--table`
takes a real CSV file instead. A query's time is the mean over distinct random queries, best of three rounds.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import duckdb
import faiss
import numpy as np
import pyarrow as pa
import pyarrow.parquet
from scipy.sparse.csgraph import dijkstra

import lamella
from benchmarks import snapshot_of
from lamella.graph.cells import as_matrix
from lamella.metrics.loading import load_metric

RANDOM = np.random.default_rng(0)
LAMELLA = (sys.executable, "-m", "lamella")


def generated(count: int, width: int) -> np.ndarray:
    sheet_of, inner = RANDOM.integers(20, size=count), min(width, 6)
    points = RANDOM.normal(0, 0.05, (count, width))
    for sheet in range(20):
        latent = RANDOM.normal(size=((sheet_of == sheet).sum(), inner))
        linear, bend = RANDOM.normal(0, inner**-0.5, (2, inner, width))
        points[sheet_of == sheet] += latent @ linear + np.sin(latent @ bend) + RANDOM.normal(0, 1.5, width)
    return points.astype(np.float32)


def seconds(work: Callable[..., object], inputs: Sequence[object] = (None,), rounds: int = 3) -> float:
    best = np.inf
    for _ in range(rounds):
        started = time.perf_counter()
        for value in inputs:
            work(value)
        best = min(best, (time.perf_counter() - started) / len(inputs))
    return best


def process(*command: object) -> tuple[float, float]:
    """Seconds and peak gigabytes of a command, measured from a small parent so that ours do not count."""
    probe = (
        "import resource, subprocess, sys, time; started = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6)"
    )
    elapsed, peak = subprocess.check_output([sys.executable, "-c", probe, *map(str, command)]).split()
    return float(elapsed), float(peak)


def shown(duration: float) -> str:
    factor, unit = (1, "s") if duration >= 1 else (1e3, "ms") if duration >= 1e-3 else (1e6, "µs")
    return f"{duration * factor:.3g} {unit}"


def report(work: str, ours: float, peer: str = "", theirs: float | None = None) -> None:
    beside = f"{peer} | {shown(theirs)} | {theirs / ours:.3g}x" if theirs else f"{peer} | |"
    print(f"| {work} | {shown(ours)} | {beside} |", flush=True)


def spreads(points: np.ndarray) -> np.ndarray:
    return points.std(axis=0, dtype=float).clip(1e-30)


def nearby(points: np.ndarray) -> np.ndarray:
    return (points + RANDOM.normal(0, 0.05, points.shape) * spreads(points)).astype(points.dtype)


def agreement(path: Path, vectors: np.ndarray) -> float:
    """The share of each top ten that stays when the candidates come from a scan of all nodes."""
    with lamella.connect(path) as walking, lamella.connect(path) as scanning:
        model = load_metric(snapshot_of(scanning), None).model
        vars(model)["constants"] = model.constants._replace(scanned_points=len(scanning.ids))
        pairs = zip(walking.nearest_many(vectors).ids, scanning.nearest_many(vectors).ids, strict=True)
        return float(np.mean([len(set(walked) & set(scanned)) / 10 for walked, scanned in pairs]))


def time_build(folder: Path, points: np.ndarray, standard: np.ndarray) -> tuple[Path, faiss.Index]:
    columns = {f"x{at}": column for at, column in enumerate(points.T)}
    pa.parquet.write_table(
        pa.table(columns | {"lot": RANDOM.integers(100, size=len(points))}), folder / "t.parquet"
    )
    path = folder / "a.duckdb"
    elapsed, peak = process(*LAMELLA, "ingest", path, folder / "t.parquet", "--attribute", "lot")
    report(f"`lamella ingest`, {peak:.2f} GB", elapsed)
    elapsed, peak = process(*LAMELLA, "index", path)

    peer = faiss.IndexHNSWFlat(standard.shape[1], 16)
    peer.hnsw.efSearch = 96
    theirs = seconds(lambda _: (peer.add(standard), peer.search(standard, 80)), rounds=1)
    peer.hnsw.efSearch = 32
    size = path.stat().st_size / points.nbytes
    recall = lamella.connect(path).sql("SELECT settings ->> 'candidate_recall' FROM metrics").fetchone()[0]
    report(
        f"`lamella index`, {peak:.2f} GB, recall {float(recall):.3f}, file {size:.2f} x the vectors",
        elapsed,
        "FAISS build and search",
        theirs,
    )
    return path, peer


def time_queries(
    archive: lamella.Archive, peer: faiss.Index, points: np.ndarray, standard: np.ndarray
) -> None:
    rows = RANDOM.integers(len(points), size=10_000)
    ids, fresh = list(map(str, rows)), nearby(points[rows])
    vectors = ((fresh - points.mean(axis=0, dtype=float)) / spreads(points)).astype(np.float32)
    batch = seconds(lambda _: peer.search(vectors, 10))
    for work, queries in (("by id", ids), ("by new vectors", fresh)):
        report(
            f"`nearest_many`, 10,000 {work}", seconds(archive.nearest_many, [queries]), "FAISS batch", batch
        )
    faiss.omp_set_num_threads(1)  # One query is quicker without the threads.
    single = seconds(lambda vector: peer.search(vector, 10), list(vectors[:, None]))
    faiss.omp_set_num_threads(os.cpu_count())
    report("`nearest` by id", seconds(archive.nearest, ids), "FAISS search", single)
    work = f"`nearest` by a new vector, {agreement(archive.file, fresh[:300]):.3f} as with exact candidates"
    report(work, seconds(archive.nearest, list(fresh)), "FAISS search", single)

    database, width = duckdb.connect(), standard.shape[1]
    table = pa.table(
        {"id": np.arange(len(points)), "v": pa.FixedSizeListArray.from_arrays(standard.ravel(), width)}
    )
    database.from_arrow(table).select("*, hash(id) % 100 AS lot").create("vectors")

    def scan(where: str) -> float:
        query = f"SELECT id FROM vectors WHERE {where} ORDER BY array_distance(v, ?::FLOAT[{width}]) LIMIT 10"
        return seconds(lambda vector: database.execute(query, [vector]).fetchall(), vectors[:20].tolist())

    filtered, scanned = (
        seconds(lambda query: archive.nearest(query, where="lot = 7"), ids[:300]),
        scan("lot = 7"),
    )
    report("`nearest`, a 1% filter", filtered, "DuckDB filtered scan", scanned)

    def join(options: str) -> float:
        query = f"SELECT n.distance, i.* FROM nearest(?{options}) n JOIN items i USING (id)"
        return seconds(lambda item: archive.sql(query, [item]).fetchall(), ids[:20])

    report("SQL `nearest` joined to `items`", join(""), "DuckDB scan", scan("true"))
    report("The same, a 1% filter", join(", cond := lot = 7"), "DuckDB filtered scan", scanned)

    graph = as_matrix(snapshot_of(archive).graph("adaptive"))
    whole = seconds(
        lambda source: dijkstra(graph, indices=source), RANDOM.integers(graph.shape[0], size=3), 1
    )
    archive.distance(ids[-1], ids[-2])  # Reads the landmarks.
    pairs, outside = (
        list(zip(ids[:100], ids[100:200], strict=True)),
        list(zip(fresh[:100], ids[300:400], strict=True)),
    )
    for work, call, inputs in (
        ("`distance`", archive.distance, pairs),
        ("`distance`, a new vector", archive.distance, outside),
        ("`path`", archive.path, pairs),
        ("SQL `distance`", lambda *pair: archive.sql("SELECT distance(?, ?)", pair), pairs),
    ):
        report(work, seconds(lambda pair, call=call: call(*pair), inputs, 1), "SciPy Dijkstra", whole)
    ordered = "SELECT id FROM items ORDER BY distance(?, id) LIMIT 10"
    report(
        "SQL `ORDER BY distance`",
        seconds(lambda q: archive.sql(ordered, [q]), ids[:5], 2),
        "SciPy Dijkstra",
        whole,
    )


def time_commands(path: Path, points: np.ndarray) -> None:
    bare = min(process(sys.executable, "-c", "import duckdb")[0] for _ in range(5))
    cold = np.median(
        [process(*LAMELLA, "nearest", path, row)[0] for row in RANDOM.integers(len(points), size=5)]
    )
    report("`lamella nearest`, cold", cold, "`import duckdb`", bare)
    report("`lamella nearest --where`, cold", process(*LAMELLA, "nearest", path, 0, "--where", "lot = 7")[0])
    vector = f"[{', '.join(map(str, points[:2].mean(axis=0)))}]"
    report("`lamella nearest`, a new vector, cold", process(*LAMELLA, "nearest", path, vector)[0])
    report("`lamella distance`, cold", process(*LAMELLA, "distance", path, 0, 1)[0])
    elapsed, peak = process(*LAMELLA, "cluster", path, "-k", 10, "--format", "csv")
    report(f"`lamella cluster -k 10`, {peak:.2f} GB", elapsed)
    more = nearby(points[:100])
    report("`ingest` of 100 more", seconds(lambda _: lamella.connect(path).ingest(more), rounds=1))


def run(title: str, points: np.ndarray) -> None:
    print(f"\n{title}, {len(points):,} x {points.shape[1]}\n")
    print("| Work | Lamella | Peer | Its time | Speed-up |\n|---|---|---|---|---|")
    standard = ((points - points.mean(axis=0, dtype=float)) / spreads(points)).astype(np.float32)
    with tempfile.TemporaryDirectory() as scratch:
        path, peer = time_build(Path(scratch), points, standard)
        with lamella.connect(path) as archive:
            time_queries(archive, peer, points, standard)
        del peer, standard
        time_commands(path, points)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, nargs="*", default=[1000, 100_000, 1_000_000])
    parser.add_argument("--columns", type=int, nargs="*", default=[2, 16, 384])
    parser.add_argument("--table", type=Path, help="its numeric columns, but for id and label")
    options = parser.parse_args()
    if options.table:
        import pandas as pd

        frame = pd.read_csv(options.table).drop(columns=["id", "label"], errors="ignore")
        run(options.table.name, frame.select_dtypes("number").dropna().to_numpy(float))
    for count in () if options.table else options.items:
        for width in options.columns:
            run("Generated", generated(count, width))
