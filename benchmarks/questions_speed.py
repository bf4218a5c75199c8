"""Times `like`, `predict`, `outliers`, `duplicates` and `match` in each interface, beside scikit-learn.

The items are those of `speed`, with 16 columns and ten classes. The figures are processor time, summed over
threads. Python and SQL have the metric loaded, and fit anew each time; a command starts cold.
"""

import argparse
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import DBSCAN
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import lamella
from benchmarks import snapshot_of
from benchmarks.speed import LAMELLA, RANDOM, generated, shown


def spent() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def seconds(work: Callable[[], object]) -> float:
    """The best of up to five runs, as far as two seconds allow."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < 2:
        started = spent()
        work()
        times.append(spent() - started)
    return min(times)


def build(path: Path, size: int) -> None:
    points = generated(size, 16).astype(float)
    kinds = pd.Series((points @ RANDOM.normal(size=(16, 10))).argmax(axis=1)).map("kind {}".format)
    few = kinds.where(kinds.groupby(kinds).cumcount() < 3)
    table = pd.DataFrame(points).add_prefix("x").assign(few=few, half=kinds.where(kinds.index % 2 == 0))
    with lamella.connect(path, progress=None) as archive:
        archive.ingest(table)
        archive.index("euclidean")
        archive.index()


def measure(path: Path, metric: str, chosen: list[str]) -> None:
    archive = lamella.connect(path, progress=None).collection("rows")
    table = archive.items().to_pandas()
    x, turn = scale(table.filter(regex=r"^x\d")), count()
    few, half = (table[name].notna().to_numpy() for name in ("few", "half"))
    archive.predict("1", labels="few", metric=metric)
    archive.nearest(x[0], metric=metric)
    scanner = NearestNeighbors(n_neighbors=1).fit(x)

    def examples() -> list[str]:
        return [str((next(turn) * 7919 + 1) % len(x)) for _ in range(6)]

    def forest(column: str, known: np.ndarray) -> None:
        cross_val_predict(RandomForestClassifier(), x[known], table[column][known], cv=3)
        RandomForestClassifier().fit(x[known], table[column][known]).predict_proba(x[~known])

    works: dict[
        str, tuple[Callable[..., object], Callable[[], str], list[str], str, Callable[[], object]]
    ] = {
        "match": (
            lambda metric: archive.nearest(examples()[0], metric=metric).match,
            lambda: f"SELECT match('{examples()[0]}',",
            ["nearest", "7"],
            "NearestNeighbors",
            lambda: scanner.kneighbors(x[:1]),
        ),
        "like": (
            lambda metric: archive.like(examples()[:3], unlike=examples()[:3], metric=metric),
            lambda: f"FROM nearest_like({examples()[:3]}, unlike := {examples()[:3]},",
            ["like", "1", "2", "3", "--unlike", "4", "--unlike", "5", "--unlike", "6"],
            "SVC",
            lambda: SVC().fit(x[:6], [1, 1, 1, 0, 0, 0]).decision_function(x).argsort(),
        ),
        **{
            f"predict-{column}": (
                partial(archive.predict, labels=column),
                partial("FROM predict('{}',".format, column),
                ["predict", "--labels", column, "--format", "csv"],
                "Random forest, with 3 folds",
                partial(forest, column, known),
            )
            for column, known in (("few", few), ("half", half))
        },
        "outliers": (
            archive.outliers,
            lambda: "FROM outliers(",
            ["outliers"],
            "LocalOutlierFactor",
            lambda: LocalOutlierFactor().fit(x),
        ),
        "wrong-labels": (
            partial(archive.outliers, labels="half"),
            lambda: "FROM outliers(labels := 'half',",
            ["outliers", "--labels", "half"],
            "Random forest, 3 folds",
            lambda: cross_val_predict(RandomForestClassifier(), x[half], table["half"][half], cv=3),
        ),
        "duplicates": (
            archive.duplicates,
            lambda: "FROM duplicates(",
            ["duplicates"],
            "DBSCAN",
            lambda: DBSCAN(0.01, min_samples=2).fit(x),
        ),
    }

    def anew(work: Callable[..., object], *arguments: object, **options: object) -> None:
        snapshot_of(archive).fitted = None
        work(*arguments, **options)

    for name in chosen or works:
        python, sql, (command, *words), peer, theirs = works[name]
        line = [*LAMELLA, command, str(path), *words, "--metric", metric]
        times = [
            seconds(partial(anew, python, metric=metric)),
            seconds(lambda: anew(archive.sql, f"{sql()} metric := '{metric}')")),  # noqa: B023
            seconds(partial(subprocess.run, line, check=True, capture_output=True)),
        ]
        print(
            f"| {name} | {len(x):,} | {' | '.join(map(shown, times))} | {peer} | {shown(seconds(theirs))} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("works", nargs="*", help="Such as like or predict-half. All, unless some are named.")
    parser.add_argument("--items", type=int, nargs="+", default=[1000, 100_000])
    parser.add_argument("--metric", choices=["adaptive", "euclidean"], default="adaptive")
    parser.add_argument(
        "--keep", type=Path, help="A folder that keeps the archives from one run to the next."
    )
    arguments = parser.parse_args()
    print("| Work | Items | Python | SQL | Command | Peer | Its time |\n|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for size in arguments.items:
            path = (arguments.keep or Path(scratch)) / f"questions-{size}.duckdb"
            if not path.exists():
                build(path, size)
            measure(path, arguments.metric, arguments.works)


if __name__ == "__main__":
    main()
