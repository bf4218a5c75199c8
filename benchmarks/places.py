"""`locate`: defects of magnetic tiles, pieces planted in steel micrographs, and speed among 10,000 images."""

from __future__ import annotations

import argparse
import csv
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import duckdb
import numpy as np
import pyarrow as pa
from PIL import Image

import lamella
from benchmarks import DATA, snapshot_of
from lamella.places import search
from lamella.store import parts

SLACK_PX = 8
PIECES, COPIES, HOSTS = 12, 5, 20
"""For each way of planting."""


class Box(NamedTuple):
    image: str
    label: str
    region: tuple[int, int, int, int]


def precision(places: lamella.Places, label: str, truth: Sequence[Box]) -> float:
    """P@5. Each image offers its best place, which is right if its centre is near a box with that label."""
    best = {}
    for image, box in zip(places.ids, places.boxes, strict=True):
        best.setdefault(image, box[:2] + box[2:] / 2)
    near = [
        any(
            (box.image, box.label) == (image, label)
            and (
                abs(centre - box.region[:2] - np.divide(box.region[2:], 2))
                <= np.divide(box.region[2:], 2) + SLACK_PX
            ).all()
            for box in truth
        )
        for image, centre in list(best.items())[:5]
    ]
    return sum(near) / 5


def score_boxes(archive: lamella.Archive, truth: Sequence[Box]) -> dict[str, float]:
    """Each box is a query among the other images."""
    scores, ids = defaultdict(list), np.array(archive.ids)
    for box in truth:
        places = archive.locate(box.image, box.region, k=40, where=ids != box.image)
        scores[box.label].append(precision(places, box.label, truth))
    return {"all": np.mean(np.concatenate(list(scores.values())))} | {
        k: np.mean(scores[k]) for k in sorted(scores)
    }


def tile_boxes() -> list[Box]:
    with (DATA / "tiles" / "boxes.csv").open(newline="") as file:
        return [
            Box(name, label, tuple(map(int, region))) for name, label, *region in list(csv.reader(file))[1:]
        ]


def _print(title: str, figures: dict[str, float]) -> None:
    print(f"{title}: " + ", ".join(f"{name} {value:.3g}" for name, value in figures.items()), flush=True)


def _indexed(scratch: Path, images: Path, **options: object) -> lamella.Archive:
    archive = lamella.connect(scratch / "archive.duckdb")
    archive.ingest(images, pretrained=False, **options)
    started = time.process_time()
    archive.index("euclidean", regions=True)
    print(f"{len(archive.ids)} images indexed in {time.process_time() - started:.0f} s of CPU time")
    return archive


def tiles(scratch: Path) -> None:
    archive = _indexed(scratch, DATA / "tiles" / "images")
    _print("P@5 on tiles", score_boxes(archive, tile_boxes()))
    # As large a share of the codes is read as among 10,000 images of 645 x 481.
    with patch.object(search, "LOOKUPS", 0), patch.object(search, "SPARE_PLACES", -60):
        _print("With a first round on an eighth of the codes", score_boxes(archive, tile_boxes()))


def _plant(host: Image.Image, source: Image.Image, region, at, scale: float, angle: float, random) -> tuple:
    """A round piece with a soft edge, turned, perhaps mirrored, and under the host's own gain and noise."""
    x, y, side, _ = region
    size = round(side * scale)
    piece = source.rotate(angle, Image.Resampling.BICUBIC, center=(x + side / 2, y + side / 2))
    piece = piece.resize((size, size), Image.Resampling.BICUBIC, (x, y, x + side, y + side))
    grey = np.asarray(piece)[:, :: random.choice([1, -1])] * random.uniform(0.8, 1.2)
    radius = np.hypot(*np.meshgrid(*[np.linspace(-1, 1, size)] * 2))
    layers = grey + random.normal(0, 3, grey.shape), 255 * (1.15 - radius) / 0.2
    grey, mask = (Image.fromarray(layer.clip(0, 255).astype(np.uint8)) for layer in layers)
    corner = tuple(round(centre - size / 2) for centre in at)
    host.paste(grey, corner, mask)
    return (*corner, size, size)


def planted(scratch: Path) -> None:
    """The query is a random box in a file that is not stored. Its copies are in other micrographs."""
    random = np.random.default_rng(0)
    files = iter(random.permutation(sorted((DATA / "uhcs" / "images").iterdir())))
    (scratch / "images").mkdir()
    truth, queries, sizes = [], defaultdict(list), {}
    for way in ("quarter turns", "any angle", "other magnification"):
        hosts = {f"{way} {number}.png": Image.open(next(files)).convert("L") for number in range(HOSTS)}
        sizes |= {name: random.choice([50, 70, 140, 200]) if "magn" in way else 100 for name in hosts}
        slots = [(name, x) for x in (110, 320, 530) for name in hosts]
        for number, side in enumerate(np.geomspace(32, 96, PIECES).round().astype(int).tolist()):
            source, label = next(files), f"{way} {number}"
            region = (int(random.integers(40, 500)), int(random.integers(40, 340)), side, side)
            picture = Image.open(source).convert("L")
            queries[way].append((source, label, region))
            for name, x in slots[number * COPIES : (number + 1) * COPIES]:
                angle = random.uniform(0, 360) if way == "any angle" else 90 * random.integers(4)
                at = x + random.integers(-10, 10), random.integers(100, 380)
                box = _plant(hosts[name], picture, region, at, 100 / sizes[name], angle, random)
                truth.append(Box(name, label, box))
        for name, host in hosts.items():
            host.save(scratch / "images" / name)
    archive = _indexed(
        scratch,
        scratch / "images",
        sheet=pa.table({"file": list(sizes), "pixel_size_nm": list(sizes.values())}),
    )
    score_planted(archive, queries, truth)


def score_planted(archive: lamella.Archive, queries: dict[str, list], truth: Sequence[Box]) -> None:
    for way, asked in queries.items():
        found = [archive.locate(file, box, k=40, attributes={"pixel_size_nm": 100}) for file, _, box in asked]
        scores = [precision(places, label, truth) for places, (_, label, _) in zip(found, asked, strict=True)]
        halves = {
            "32 to 53 px": np.mean(scores[: PIECES // 2]),
            "58 to 96 px": np.mean(scores[PIECES // 2 :]),
        }
        _print(f"P@5 on planted pieces, {way}", {"all": np.mean(scores)} | halves)


def speed(scratch: Path, count: int = 10_000) -> None:
    """Describing so many takes an hour, so the parts of 20 real images are repeated, shifted at random."""

    random, files = np.random.default_rng(0), sorted((DATA / "uhcs" / "images").iterdir())
    with _indexed(scratch, files[:20]) as archive:
        snapshot = snapshot_of(archive)
        with snapshot.reading() as connection:
            atlas = parts.atlas(connection, snapshot.collection.name, 1.0, snapshot.numbers)
        archive.remove_metric("euclidean")
        ids = archive.ids
    path = scratch / "archive.duckdb"
    with duckdb.connect(path) as connection:
        for block in np.array_split(np.arange(20, count), 20):
            codes = [np.roll(atlas.codes(item % 20), random.integers(31, size=2), (1, 2)) for item in block]
            connection.register(
                "more", pa.table({"item": block, "codes": [each.tobytes() for each in codes]})
            )
            connection.execute("INSERT INTO item_parts SELECT item, 645, 481, codes FROM more")
    print(f"{atlas.codes(0).size / 1e3:.1f} kB of codes an image")

    with duckdb.connect() as connection:
        connection.execute(f"ATTACH '{path}' AS archive (READ_ONLY)")
        started = time.perf_counter()
        atlas = parts.atlas(connection, snapshot.collection.name, 1.0, np.arange(count))
        print(f"Reading the parts of {count:,} images: {time.perf_counter() - started:.1f} s")
    for side in (16, 48, 160):
        times = []
        for image in range(len(ids) // 2):
            started, region = (
                np.array([time.perf_counter(), time.process_time()]),
                (200, 150, side, side * 3 // 2),
            )
            probe = search.Probe(search.pooled(atlas, image, region), *region[2:], np.arange(count))
            search.search(atlas, [probe], 10, {image: region})
            times.append(1e3 * ([time.perf_counter(), time.process_time()] - started))
        _print(
            f"A box of {side} x {side * 3 // 2}, median ms",
            dict(zip(("wall", "CPU"), np.median(times, axis=0), strict=True)),
        )


if __name__ == "__main__":
    PARTS = {part.__name__: part for part in (tiles, planted, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    for name in parser.parse_args().parts or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](Path(folder))
