"""Plants copies among real rows, curves and images, and counts how many `duplicates` finds.

A group is false if it joins different originals. The peer is scikit-learn's DBSCAN on standardised features,
with a radius of a fifth of the median distance to the nearest neighbour.
"""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw
from sklearn.cluster import DBSCAN
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale

import lamella
from benchmarks import DATA, datasets

PLANTED = 48
IMAGE_SETS = {"tuned": ("uhcs", "nanofiber", "tiles", "neu"), "held-out": ("emps", "tio2")}


def retyped(row: np.ndarray, spreads: np.ndarray, way: int, random: np.random.Generator) -> np.ndarray:
    """As it is, to four digits, with a slip of the decimal point, or with noise of 0.1% of the spread."""
    if way == 1:
        return np.array([float(f"{value:.4g}") for value in row])
    if way == 2:
        return np.where(np.arange(len(row)) == random.integers(len(row)), 10 * row, row)
    return row + (way == 3) * random.normal(0, 0.001 * spreads)


def with_bar(image: Image.Image, covering: bool) -> Image.Image:
    height = image.height // 9
    framed = Image.new("L", (image.width, image.height + height * (not covering)))
    framed.paste(image.crop((0, 0, image.width, framed.height - height)))
    ImageDraw.Draw(framed).text((5, framed.height - height + 2), "20 kV   x5000   WD 10 mm", fill=255)
    return framed


def save_again(image: Image.Image, number: int, path: Path) -> None:
    """At half size, at JPEG quality 30, with a bar below or over it, as a square, or halved with a bar."""
    way = number % 6
    image = with_bar(image, way == 3) if way in (2, 3, 5) else image
    image = image.resize((image.width // 2, image.height // 2)) if way in (0, 5) else image
    (image.resize((224, 224)) if way == 4 else image).save(path, quality=30 if way == 1 else 80)


def score(sets: np.ndarray, original: np.ndarray) -> tuple[float, int, int]:
    """The share of the copies that are with their original, the groups, and the false ones."""
    copies = np.flatnonzero(original != np.arange(len(original)))
    sources = pd.Series(original[sets >= 0]).groupby(sets[sets >= 0]).nunique()
    found = (sets[copies] >= 0) & (sets[copies] == sets[original[copies]])
    return found.mean(), len(sources), (sources > 1).sum()


def compare(archive: lamella.Archive, ids: list[str], original: np.ndarray) -> list[float]:
    found = archive.duplicates().to_pandas().set_index("id")["group"].reindex(ids, fill_value=-1)
    vectors = dict(archive.sql("SELECT id, vector FROM features JOIN item_keys USING (item)").fetchall())
    points = np.nan_to_num(scale(np.array([vectors[each] for each in ids])))
    radius = np.median(NearestNeighbors(n_neighbors=1).fit(points).kneighbors()[0]) / 5
    return [
        *score(found.to_numpy(), original),
        *score(DBSCAN(radius, min_samples=2).fit_predict(points), original),
    ]


def rows(kind: str, scratch: Path, random: np.random.Generator) -> Iterator[tuple[str, list[float]]]:
    for data in datasets.COLLECTIONS[kind](0):
        table, count = data.features[:1000], min(PLANTED, len(data.features) // 4)
        ways = np.resize([0, 1, 3] if kind == "curves" else range(4), count)  # Nobody types a curve.
        copies = [
            retyped(row, np.nanstd(table, axis=0), way, random) for row, way in zip(table, ways, strict=False)
        ]
        with lamella.connect(scratch / f"{data.name}.duckdb", progress=None) as archive:
            archive.ingest(np.vstack([table, copies]), curves=kind == "curves")
            yield data.name, compare(archive, archive.ids, np.r_[np.arange(len(table)), np.arange(count)])


def images(
    names: tuple[str, ...], scratch: Path, random: np.random.Generator
) -> Iterator[tuple[str, list[float]]]:
    for name in names:
        paths, folder = (
            random.permutation(sorted((DATA / name / "images").rglob("*.*")))[:300],
            scratch / name,
        )
        folder.mkdir()
        paths = [Path(shutil.copy(path, folder)) for path in paths]
        copies = [folder / f"copy {number}.jpg" for number in range(min(PLANTED, len(paths)))]
        for number, path in enumerate(copies):
            save_again(Image.open(paths[number]).convert("L"), number, path)
        with lamella.connect(scratch / f"{name}.duckdb", progress=None) as archive:
            archive.ingest(folder)
            original = np.r_[np.arange(len(paths)), np.arange(len(copies))]
            yield name, compare(archive, [path.name for path in paths + copies], original)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    kinds = ["tables", "held-out", "curves", "images", "held-out-images"]
    parser.add_argument("--kinds", nargs="*", choices=kinds, help="All, unless some are named.")
    columns = [f"{who}{what}" for who in ("", "DBSCAN: ") for what in ("found", "groups", "false")]
    for kind in parser.parse_args().kinds or kinds:
        random, names = np.random.default_rng(0), IMAGE_SETS["tuned" if kind == "images" else "held-out"]
        with tempfile.TemporaryDirectory() as scratch:
            work = (
                images(names, Path(scratch), random)
                if "images" in kind
                else rows(kind, Path(scratch), random)
            )
            table = pd.DataFrame(dict(work), columns).T
        table.loc["mean"] = table.mean()
        print(f"\n{kind}\n{table.round(3).to_string()}", flush=True)


if __name__ == "__main__":
    main()
