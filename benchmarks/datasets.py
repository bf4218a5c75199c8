"""The labelled data sets on which the unsupervised distances are scored."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn import datasets

import lamella
from benchmarks import DATA, micrographs, snapshot_of
from lamella.groupings import encode
from lamella_ingest.batch import FeatureGroup

MOST_ROWS = 3000


class Dataset(NamedTuple):
    name: str
    features: np.ndarray
    labels: np.ndarray
    groups: Sequence[FeatureGroup]


def prepared(name: str, features, labels, groups: Sequence[FeatureGroup] = (), seed: int = 0) -> Dataset:
    """Without duplicate rows, shuffled, and cut to `MOST_ROWS`."""
    features = np.asarray(features, np.float64)
    distinct = np.flatnonzero(~pd.DataFrame(features).duplicated())
    rows = np.random.default_rng(seed).permutation(distinct)[:MOST_ROWS]
    return Dataset(
        name, features[rows], encode(labels)[rows], groups or [FeatureGroup(name, features.shape[1])]
    )


def cut(data: Dataset, rows: int) -> Dataset:
    """A random part, since the rows are shuffled."""
    return data._replace(features=data.features[:rows], labels=data.labels[:rows])


def _folder(name: str, seed: int, shared_scale: bool = False) -> Iterator[Dataset]:
    paths = sorted((DATA / name).glob("*.csv"))
    if not paths:
        raise SystemExit(
            f"There are no tables in {DATA / name}. Set LAMELLA_DATA to the folder of data sets."
        )
    for path in paths:
        table = pd.read_csv(path)
        features = table.drop(columns=["id", "label"]).select_dtypes("number")
        if features.shape[1]:
            groups = [FeatureGroup(path.stem, features.shape[1], shared_scale)]
            yield prepared(path.stem, features, table["label"], groups, seed)


def tables(seed: int = 0) -> Iterator[Dataset]:
    return _folder("tables", seed)


def held_out(seed: int = 0) -> Iterator[Dataset]:
    """Tables on which the method's constants were not chosen, but for `diamonds`."""
    for name in ("digits", "wine", "breast_cancer", "iris"):
        yield prepared(name, *getattr(datasets, f"load_{name}")(return_X_y=True), seed=seed)
    yield from _folder("mixed", seed)


def curves(seed: int = 0) -> Iterator[Dataset]:
    """Also held out. The features are the values as given, on one scale."""
    return _folder("curves", seed, shared_scale=True)


def images(seed: int = 0) -> Iterator[Dataset]:
    for name in micrographs.SETS:
        with tempfile.TemporaryDirectory() as scratch, lamella.connect(Path(scratch) / "a.duckdb") as archive:
            pictures = micrographs.load(name, Path(scratch))
            archive.ingest(pictures.folder)
            held = snapshot_of(archive)
            features, groups = (
                held.features[[held.positions[i] for i in pictures.ids]],
                held.collection.groups,
            )
        yield prepared(name, features, pictures.labels, groups, seed)


def toys(seed: int = 0, count: int = 1000) -> Iterator[Dataset]:
    random = np.random.default_rng(seed)
    yield prepared("moons", *datasets.make_moons(count, noise=0.07, random_state=seed))
    yield prepared("circles", *datasets.make_circles(count, noise=0.05, factor=0.5, random_state=seed))

    blob = np.arange(count) % 3
    round_blobs = np.array([[-9, -5.5], [-4.5, 0], [2, 0.5]])[blob] + random.normal(size=(count, 2))
    yield prepared("sheared", round_blobs @ [[0.6, -0.6], [-0.4, 0.8]], blob)

    arm, turn = np.arange(count) % 2, 3 * np.pi * np.sqrt(random.uniform(0.03, 1, count))
    spirals = turn[:, None] * np.column_stack([np.cos(turn + np.pi * arm), np.sin(turn + np.pi * arm)])
    yield prepared("spirals", spirals + random.normal(0, 0.35, (count, 2)), arm)

    stripe = np.arange(count) % 4
    yield prepared(
        "stripes", np.column_stack([random.uniform(0, 10, count), random.normal(stripe, 0.12)]), stripe
    )


def point_sets(seed: int = 0) -> Iterator[Dataset]:
    yield from _folder("points", seed)
    yield from toys(seed)


COLLECTIONS: dict[str, Callable[[int], Iterator[Dataset]]] = {
    "tables": tables,
    "images": images,
    "held-out": held_out,
    "curves": curves,
}
