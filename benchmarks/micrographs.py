"""Image retrieval against DINOv2-small: quality, time an image, altered copies and regions."""

from __future__ import annotations

import argparse
import csv
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import lamella
from benchmarks import DATA
from benchmarks.instruments import as_jpeg, halved, with_bar
from benchmarks.micrographs_dinov2 import cached_vectors, vectors
from lamella.validation.scores import retrieval_scores

LABEL_COLUMNS = {"uhcs": "label", "neu": "label", "nanofiber": "defects", "tiles": "label"}
QUERIES = 60
ALTERATIONS: dict[str, Callable[[Image.Image], Image.Image]] = {
    "bar appended": lambda image: with_bar(image, round(0.1 * image.height), 0, text=True),
    "half size": halved,
    "gamma 0.7": lambda image: image.point(lambda grey: round(255 * (grey / 255) ** 0.7)),
    "rotated 90": lambda image: image.transpose(Image.Transpose.ROTATE_90),
    "JPEG 75": as_jpeg,
    "16-bit copy": lambda image: Image.fromarray(np.asarray(image, np.uint16) * 257),
}


def _row(title: str, ours: object, theirs: object) -> None:
    print(f"  {title:<44}{ours!s:>16}{theirs!s:>16}", flush=True)


def _milliseconds_each(work: Callable[[], object], count: int) -> str:
    wall, processor = time.perf_counter(), time.process_time()
    work()
    wall, processor = time.perf_counter() - wall, time.process_time() - processor
    return f"{1e3 * wall / count:.0f} / {1e3 * processor / count:.0f}"


def _scores(distances: np.ndarray, labels: Sequence[str], groups: Sequence[str] | None) -> str:
    precision, average = retrieval_scores(distances, np.arange(len(labels)), labels, groups=groups)
    return f"{np.nanmean(precision):.3f} / {np.nanmean(average):.3f}"


def _report_time(folder: Path, paths: Sequence[Path], scratch: Path, features: dict[str, Any]) -> None:
    """From files to stored items, and from files to vectors, each after a first run that loads the code."""
    with (
        lamella.connect(scratch / "first.duckdb") as first,
        lamella.connect(scratch / "archive.duckdb") as archive,
    ):
        first.ingest(paths[0], **features)
        ours = _milliseconds_each(lambda: archive.ingest(folder, **features), len(paths))
    vectors(paths[:1])
    _row("ms an image, wall / CPU", ours, _milliseconds_each(lambda: vectors(paths[:QUERIES]), QUERIES))


def measure(name: str, features: dict[str, Any], scratch: Path) -> None:
    with (DATA / name / "sheet.csv").open(newline="") as file:
        sheet = list(csv.DictReader(file))
    ids, labels = [row["file"] for row in sheet], [row[LABEL_COLUMNS[name]] for row in sheet]
    paths = [DATA / name / "images" / item for item in ids]
    picked = np.random.default_rng(1).choice(len(ids), QUERIES, replace=False)
    stored = cached_vectors(paths)

    print(f"{f'{name}, {len(ids)} images':<46}{'Lamella':>16}{'DINOv2-small':>16}")
    _report_time(DATA / name / "images", paths, scratch, features)
    with lamella.connect(scratch / "archive.duckdb") as archive:
        archive.index()
        both = archive.distances(ids, ids), -stored @ stored.T
        _row("P@10 / mAP", *(_scores(distances, labels, None) for distances in both))
        if "specimen" in sheet[0]:
            specimens = [row["specimen"] for row in sheet]
            _row("the same, own specimen excluded", *(_scores(each, labels, specimens) for each in both))

        def report_found(title: str, k: int, ours: Sequence[lamella.Hits], files: Sequence[Path]) -> None:
            theirs = np.argsort(-cached_vectors(files) @ stored.T, axis=1)[:, :k]
            found = sum(ids[number] in hits.ids[:k] for number, hits in zip(picked, ours, strict=True))
            _row(f"{title}, of {QUERIES}", found, (theirs == picked[:, None]).sum())

        images = [Image.open(paths[number]).convert("L") for number in picked]
        for title, alter in ALTERATIONS.items():
            copies = _saved([alter(image) for image in images], scratch / title)
            report_found(f"{title}: original first", 1, [archive.nearest(c, k=1) for c in copies], copies)

        # The middle of each picture, half as wide and half as high.
        corners = [(image.width // 4, image.height // 4) for image in images]
        cut = [image.crop((x, y, 3 * x, 3 * y)) for image, (x, y) in zip(images, corners, strict=True)]
        crops = _saved(cut, scratch / "crops")
        hits = [
            archive.nearest(paths[number], k=10, region=(x, y, 2 * x, 2 * y))
            for number, (x, y) in zip(picked, corners, strict=True)
        ]
        report_found("quarter region: source first", 1, hits, crops)
        report_found("quarter region: source in top 10", 10, hits, crops)


def held_out(features: dict[str, Any], scratch: Path) -> None:
    """EMPS played no part in choosing the features. Relevant are the other quarters of the same figure."""
    figures = [Image.open(path).convert("L") for path in sorted((DATA / "emps" / "images").iterdir())]
    quarters = [
        image.crop(
            (
                x * image.width // 2,
                y * image.height // 2,
                (x + 1) * image.width // 2,
                (y + 1) * image.height // 2,
            )
        )
        for image in figures
        for x, y in product((0, 1), repeat=2)
    ]
    paths = _saved(quarters, scratch / "quarters")
    ids, stored = [path.name for path in paths], cached_vectors(paths)
    print(f"{f'emps, {len(ids)} quarters':<46}{'Lamella':>16}{'DINOv2-small':>16}")
    with lamella.connect(scratch / "archive.duckdb") as archive:
        archive.ingest(scratch / "quarters", databar_px=0, **features)
        archive.index()
        both = archive.distances(ids, ids), -stored @ stored.T
    _row(
        "P@10 / mAP",
        *(_scores(distances, [str(n // 4) for n in range(len(ids))], None) for distances in both),
    )


def _saved(images: Sequence[Image.Image], folder: Path) -> list[Path]:
    folder.mkdir()
    paths = [folder / f"{number}.tif" for number in range(len(images))]
    for image, path in zip(images, paths, strict=True):
        image.save(path)
    return paths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="DATA_SET", help=f"of {', '.join(LABEL_COLUMNS)}, emps")
    parser.add_argument("--embed", metavar="MODEL", help="add this model's embedding to Lamella's features")
    parser.add_argument("--model-free", action="store_true", help="leave the pretrained network out")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - {*LABEL_COLUMNS, "emps"}:
        parser.error(f"there is no data set {min(unknown)}")
    for name in arguments.names or [*LABEL_COLUMNS, "emps"]:
        with tempfile.TemporaryDirectory() as scratch:
            features = {"embed": arguments.embed, "pretrained": not arguments.model_free}
            (held_out if name == "emps" else partial(measure, name))(features, Path(scratch))


if __name__ == "__main__":
    main()
