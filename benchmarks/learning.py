"""How well `learn` reproduces groups: fitted on one half of the items, scored within the other.

bin/bench learning [tables] [other] [curves] [images] [--splits N]
"""

import argparse
import json
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NeighborhoodComponentsAnalysis

import lamella
from benchmarks import DATA
from lamella.graph.medoids import k_medoids
from lamella.metrics.learned.components.warping import warped_distances
from lamella.progress import silent
from lamella.validation.scores import retrieval_scores

TABLES = ("dermatology", "heart_cleveland", "penguins", "car", "segment", "dry_bean", "texture", "letter")
OTHER_TABLES = ("diamonds", "htru2", "magic_gamma", "page_blocks", "pendigits", "satimage")
CURVES = ("Beef", "Coffee", "GunPoint", "Meat", "Plane", "SyntheticControl", "Trace")
IMAGES = {"uhcs": "label", "nanofiber": "defects"}
ROWS = 800
TRAIN = "split = 'train'"

Result = tuple[str, tuple[float, float]]
"""A method, with its mAP and ARI on one split."""


def scores(distances, labels, groups=None) -> tuple[float, float]:
    labels = np.asarray(labels)
    precisions = retrieval_scores(distances, np.arange(len(labels)), labels, groups=groups).average_precision
    clusters = k_medoids(distances, len(set(labels)))[1]
    return float(np.nanmean(precisions)), adjusted_rand_score(labels, clusters)


def halve(archive: lamella.Archive, frame: pd.DataFrame, seed: int, group: str = "id") -> np.ndarray:
    """Store a column `split` that keeps each group whole, and return which rows are for training."""
    codes = pd.factorize(frame[group])[0]
    train = (np.random.default_rng(seed).permutation(codes.max() + 1) % 2 == 0)[codes]
    archive.annotate("split", dict(zip(frame["id"], np.where(train, "train", "test").tolist(), strict=True)))
    return train


def held_out(archive: lamella.Archive, test: pd.DataFrame, metric: str) -> tuple[float, float]:
    ids = test["id"].tolist()
    return scores(archive.distances(ids, ids, metric=metric), test["label"], test.get("specimen"))


def table(archive: lamella.Archive, name: str, splits: int) -> Iterator[Result]:
    schema = json.loads((DATA / "mixed" / "schema.json").read_text()).get(name, {})
    frame = pd.read_csv(
        DATA / ("mixed" if schema else "tables") / f"{name}.csv", dtype={"id": str, "label": str}
    )
    frame = frame.dropna().sample(frac=1, random_state=0).head(ROWS)
    columns = [column for column in frame.columns.drop(["id", "label"]) if frame[column].nunique() > 1]
    texts = [column for column in columns if not pd.api.types.is_numeric_dtype(frame[column])]
    ordinal = {column: schema[column]["levels"] for column in texts if "levels" in schema[column]}
    archive.ingest(frame, attributes=["label"], ordinal=ordinal)
    if len(texts) < len(columns):
        archive.index()
    ranks = {column: frame[column].map(levels.index) for column, levels in ordinal.items()}
    points = pd.get_dummies(frame[columns].assign(**ranks)).to_numpy(float)
    points = (points - points.mean(axis=0)) / points.std(axis=0)

    archive.learn(weights=dict.fromkeys(columns, 1), name="equal weights")
    for seed in range(splits):
        train = halve(archive, frame, seed)
        archive.learn("label", where=TRAIN, method="learnmet", components=columns, name="published update")
        archive.learn("label", where=TRAIN)
        for metric in ("equal weights", "published update", "learned"):
            yield metric, held_out(archive, frame[~train], metric)
        peers = {"NCA": NeighborhoodComponentsAnalysis(random_state=0), "LDA": LinearDiscriminantAnalysis()}
        for method, peer in peers.items():
            projected = peer.fit(points[train], frame["label"][train]).transform(points[~train])
            yield method, scores(cdist(projected, projected), frame["label"][~train])


def curves(archive: lamella.Archive, name: str, splits: int) -> Iterator[Result]:
    path = DATA / "curves" / f"{name}.csv"
    frame = pd.read_csv(path)
    archive.ingest(path, curves=True, attributes=["label"])
    archive.index()
    for seed in range(splits):
        test = frame[~halve(archive, frame, seed)]
        series = test.drop(columns=["id", "label"]).to_numpy()
        yield "Euclidean", scores(cdist(series, series), test["label"])
        for method, band in {"DTW, 10% band": series.shape[1] // 10, "DTW, no band": series.shape[1]}.items():
            yield method, scores(warped_distances(series, series, band), test["label"])
        archive.learn("label", where=TRAIN)
        for metric in ("adaptive", "learned"):
            yield metric, held_out(archive, test, metric)


def images(archive: lamella.Archive, name: str, splits: int) -> Iterator[Result]:
    """Whole specimens are held out, and a query's own specimen does not count as a match."""
    archive.ingest(DATA / name / "images", sheet=DATA / name / "sheet.csv")
    archive.index()
    frame = archive.sql(f"SELECT id, {IMAGES[name]} AS label, specimen FROM items").to_pandas()
    for seed in range(3 * splits):  # Few specimens make each split a matter of luck.
        test = frame[~halve(archive, frame, seed, "specimen")]
        archive.learn(IMAGES[name], where=TRAIN, group="specimen")
        for metric in ("adaptive", "learned"):
            yield metric, held_out(archive, test, metric)


SUITES = {
    "tables": (table, TABLES),
    "other": (table, OTHER_TABLES),
    "curves": (curves, CURVES),
    "images": (images, IMAGES),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--splits", type=int, default=3)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn")
    for suite in options.suites or SUITES:
        measure, names = SUITES[suite]
        results = defaultdict(lambda: defaultdict(list))
        for name in names:
            with tempfile.TemporaryDirectory() as folder:
                archive = lamella.connect(Path(folder) / "bench.duckdb", progress=silent)
                for method, result in measure(archive, name, options.splits):
                    results[method][name].append(result)
        means = {method: np.mean(list(by_set.values()), axis=1) for method, by_set in results.items()}
        cells = {m: [f"{a:.3f} / {b:.3f}" for a, b in [*v, v.mean(axis=0)]] for m, v in means.items()}
        print(f"\n{suite}: mAP / ARI\n{pd.DataFrame(cells, [*names, 'mean']).to_string()}", flush=True)


if __name__ == "__main__":
    main()
