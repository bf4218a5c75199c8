"""Image retrieval against DINOv2-small: quality, time an image, altered copies and regions."""

from __future__ import annotations

import argparse
import csv
import tempfile
import time
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

import lamella
from benchmarks import DATA
from benchmarks.micrographs_altered import ALTERATIONS, marked
from benchmarks.micrographs_dinov2 import cached_vectors, vectors
from lamella.validation.scores import retrieval_scores

SETS = ("pollen", "rocks", "emps", "uhcs", "nanofiber", "tiles", "neu")
MARKED = "uhcs-marked"
PARTS = ("quality", "time", "copies", "regions")
QUERIES, TIMED = 30, 80


class Images(NamedTuple):
    folder: Path
    ids: list[str]
    labels: list[str]
    specimens: list[str] | None = None

    @property
    def paths(self) -> list[Path]:
        return [self.folder / item for item in self.ids]


def load(name: str, scratch: Path) -> Images:
    if name == "emps":
        return _quarters(scratch / "quarters")
    if name == MARKED:
        plain, random = load("uhcs", scratch), np.random.default_rng(1)
        images = [marked(i, random) if n % 3 else i for n, i in enumerate(map(Image.open, plain.paths))]
        return plain._replace(folder=scratch / name, ids=[p.name for p in _saved(images, scratch / name)])
    with (DATA / name / "sheet.csv").open(newline="") as file:
        sheet = list(csv.DictReader(file))
    labels = [row.get("label") or row["defects"] for row in sheet]
    specimens = [row["specimen"] for row in sheet] if "specimen" in sheet[0] else None
    return Images(DATA / name / "images", [row["file"] for row in sheet], labels, specimens)


def _quarters(folder: Path) -> Images:
    """Of EMPS's figures. Relevant are the other quarters of the same figure."""
    figures = [Image.open(path).convert("L") for path in sorted((DATA / "emps" / "images").iterdir())]
    quarters = [
        image.crop(tuple(np.array([x, y, x + 1, y + 1]) * (image.size * 2) // 2))
        for image in figures
        for x, y in product((0, 1), repeat=2)
    ]
    ids = [path.name for path in _saved(quarters, folder)]
    return Images(folder, ids, [str(number // 4) for number in range(len(ids))])


def _saved(images: Sequence[Image.Image], folder: Path) -> list[Path]:
    folder.mkdir(exist_ok=True)
    paths = [folder / f"{number}.tif" for number in range(len(images))]
    for image, path in zip(images, paths, strict=True):
        image.save(path)
    return paths


def _row(title: str, *cells: object) -> None:
    print(f"  {title:<40}" + "".join(f"{cell!s:>16}" for cell in cells), flush=True)


def report_quality(archive: lamella.Archive, images: Images, baseline: bool) -> list[float]:
    """Returns each column's mAP."""
    columns = [archive.distances(images.ids, images.ids, metric=m) for m in ("adaptive", "euclidean")]
    if baseline:
        columns.append(-(stored := cached_vectors(images.paths)) @ stored.T)

    def scores(groups: list[str] | None) -> np.ndarray:
        queries = np.arange(len(images.ids))
        return np.nanmean([retrieval_scores(d, queries, images.labels, groups=groups) for d in columns], 2)

    _row("P@10 / mAP", *(f"{p:.3f} / {m:.3f}" for p, m in scores(None)))
    if images.specimens:
        _row("without the query's specimen", *(f"{p:.3f} / {m:.3f}" for p, m in scores(images.specimens)))
    return list(scores(None)[:, 1])


def report_time(paths: Sequence[Path], features: dict[str, Any]) -> None:
    """From files to stored items, and from files to vectors, each after a first run that loads the code."""

    def ingest(some: Sequence[Path]) -> None:
        with tempfile.TemporaryDirectory() as folder, lamella.connect(Path(folder) / "a.duckdb") as archive:
            archive.ingest(*some, **features)

    def milliseconds(work: Callable[[Sequence[Path]], object]) -> str:
        work(paths[:1])
        start = time.process_time()
        work(paths)
        return f"{1e3 * (time.process_time() - start) / len(paths):.0f}"

    _row("CPU ms an image", milliseconds(ingest), "", milliseconds(vectors))


def report_found(
    title: str, hits: Sequence[lamella.Hits], files: Sequence[Path] | None, images: Images, picked: np.ndarray
) -> None:
    """How often the picked image is among the hits. The baseline searches by `files`, if they are given."""
    cells = [sum(images.ids[number] in found.ids for number, found in zip(picked, hits, strict=True)), ""]
    if files:
        ranked = np.argsort(-cached_vectors(files) @ cached_vectors(images.paths).T, axis=1)
        cells.append((ranked[:, : len(hits[0].ids)] == picked[:, None]).sum())
    _row(f"{title}, of {len(picked)}", *cells)


def measure(name: str, arguments: argparse.Namespace, scratch: Path) -> list[float]:
    images, baseline = load(name, scratch), not arguments.no_baseline
    features = {"embed": arguments.embed, "pretrained": not arguments.model_free}
    picked = np.random.default_rng(1).choice(len(images.ids), QUERIES, replace=False)
    paths = [images.paths[number] for number in picked]
    opened = [Image.open(path) for path in paths]
    _row(
        f"{name}, {len(images.ids)} images".upper(), "Lamella", "its Euclidean", *["DINOv2-small"] * baseline
    )
    if "time" in arguments.parts:
        report_time(images.paths[:TIMED], features)
    with lamella.connect(scratch / f"{name}.duckdb") as archive:
        archive.ingest(images.folder, databar_px=0 if name == "emps" else None, **features)
        archive.index("euclidean")
        archive.index()
        for title, alter in ALTERATIONS.items() if "copies" in arguments.parts else ():
            copies = _saved([alter(image) for image in opened], scratch / "copies")
            hits = [archive.nearest(copy, k=1) for copy in copies]
            report_found(f"{title}: original first", hits, copies * baseline, images, picked)
        if "regions" in arguments.parts:
            corners = [(image.width // 4, image.height // 4) for image in opened]
            cut = [image.crop((x, y, 3 * x, 3 * y)) for image, (x, y) in zip(opened, corners, strict=True)]
            hits = [
                archive.nearest(path, k=10, region=(x, y, 2 * x, 2 * y))
                for path, (x, y) in zip(paths, corners, strict=True)
            ]
            crops = _saved(cut, scratch / "copies") * baseline
            report_found("central quarter: source in ten", hits, crops, images, picked)
        return report_quality(archive, images, baseline) if "quality" in arguments.parts else []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="DATA_SET", help=f"of {', '.join(SETS)}, {MARKED}")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--embed", metavar="MODEL", help="add this model's embedding to Lamella's features")
    parser.add_argument("--model-free", action="store_true", help="leave the pretrained network out")
    parser.add_argument("--no-baseline", action="store_true", help="leave DINOv2 out, but for its time")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the archives for the next run")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - {*SETS, MARKED}:
        parser.error(f"there is no data set {min(unknown)}")
    with tempfile.TemporaryDirectory() as temporary:
        (scratch := arguments.keep or Path(temporary)).mkdir(exist_ok=True)
        found = {name: measure(name, arguments, scratch) for name in arguments.names or [*SETS, MARKED]}
    if averages := {name: each for name, each in found.items() if name != MARKED and each}:
        _row(f"mean mAP of {len(averages)} sets", *np.mean(list(averages.values()), axis=0).round(3))
        margins = {name: each[0] - each[-1] for name, each in averages.items()}
        worst = min(margins, key=margins.__getitem__)
        _row("least margin over the last column", f"{margins[worst]:+.3f}", worst)


if __name__ == "__main__":
    main()
