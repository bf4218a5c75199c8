"""Particle sizes against drawn masks and known pores; pictures with no particles; stability; speed."""

from __future__ import annotations

import csv
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from benchmarks import DATA
from lamella.demo.alumina import write_alumina
from lamella_ingest.images.micrograph import read_micrograph
from lamella_ingest.images.particles import measure_particles

Picture = NDArray[np.float32]
Case = tuple[Picture, float]
"""A picture and its true median diameter in pixels."""

TIO2_PICTURE_ROWS = 712
ALTERATIONS: dict[str, Callable[[Picture], Picture]] = {
    "gamma 0.7": lambda pixels: pixels**0.7,
    "rotated": np.rot90,
    "half size": lambda pixels: np.asarray(Image.fromarray(pixels).reduce(2)),
}


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def emps(data: Path, *, held_out: bool) -> Iterator[Case]:
    """Every second image. The constants were fitted to the half that starts with the first."""
    for row in _rows(data / "emps" / "truth.csv")[held_out::2]:
        yield read_micrograph(data / "emps" / "images" / row["file"]).pixels, float(row["eqdiam_median_px"])


def tio2(data: Path) -> Iterator[Case]:
    for path in sorted((data / "tio2" / "images").iterdir()):
        mask = np.asarray(Image.open(data / "tio2" / "masks" / f"{path.stem}.png"))[:TIO2_PICTURE_ROWS] > 0
        areas = np.bincount(ndimage.label(mask)[0].ravel())[1:]
        yield read_micrograph(path).pixels, float(np.median(np.sqrt(4 / np.pi * areas)))


def alumina(folder: Path, count: int) -> Iterator[Case]:
    for row in _rows(write_alumina(folder, count)):
        diameter_px = float(row["pore_diameter_nm"]) / float(row["pixel_size_nm"])
        yield read_micrograph(folder / "images" / row["file"]).pixels, diameter_px


def dots(count: int) -> Iterator[Case]:
    """Bright or dark discs of 3 to 12 pixels in a noisy 640 x 480 picture, on a lattice or off it."""
    random = np.random.default_rng(0)
    y, x = np.indices((480, 640))
    for _ in range(count):
        diameter = random.uniform(3, 12)
        pitch = round(diameter * random.uniform(2.5, 10))
        play = random.choice([1, pitch - diameter - 3])
        centres = pitch / 2 + play * random.uniform(-0.5, 0.5, (2, 480 // pitch + 1, 640 // pitch + 1))
        down, across = centres[:, y // pitch, x // pitch]
        signal = np.hypot(y % pitch - down, x % pitch - across) <= diameter / 2
        grey = ndimage.gaussian_filter(0.2 + 0.6 * (signal == random.choice([True, False])), 0.7)
        yield (grey + random.normal(0, 0.03, grey.shape)).astype(np.float32), diameter


def diameter_errors(cases: list[Case]) -> NDArray[np.float64]:
    """Relative errors, with their sign. NULL counts as -100%."""
    return np.array([(measure_particles(pixels).diameter_px or 0) / truth - 1 for pixels, truth in cases])


def _accuracy(name: str, cases: list[Case]) -> None:
    errors = diameter_errors(cases)
    print(
        f"{name}: median error {np.median(np.abs(errors)):.1%}, bias {np.median(errors):+.1%}, "
        f"{np.sum(np.abs(errors) <= 0.25)} of {len(errors)} within 25%, {np.sum(errors == -1)} NULL"
    )


def _stability(cases: list[Case]) -> None:
    measured = [(pixels, size) for pixels, _ in cases if (size := measure_particles(pixels).diameter_px)]
    for name, alter in ALTERATIONS.items():
        altered = [(alter(pixels), size) for pixels, size in measured]
        shrink = 2 if name == "half size" else 1
        changes = np.abs(diameter_errors([(pixels, size / shrink) for pixels, size in altered]))
        within = f"{np.sum(changes <= 0.1)} of {len(changes)} within 10%"
        print(f"held-out emps, {name}: median change {np.median(changes):.1%}, {within}")


def _refusals() -> None:
    for name, column in (("uhcs", "label"), ("nanofiber", "defects")):
        nulls: dict[str, list[bool]] = {}
        for row in _rows(DATA / name / "sheet.csv"):
            particles = measure_particles(read_micrograph(DATA / name / "images" / row["file"]).pixels)
            nulls.setdefault(row[column], []).append(particles.count is None)
        for label, flags in sorted(nulls.items()):
            print(f"{name}, {label}: NULL on {sum(flags)} of {len(flags)}")


def _speed() -> None:
    for pattern in ("uhcs/images/*", "tio2/images/*", "instrument/kier/*_0*.tif"):
        paths = sorted(DATA.glob(pattern))[:60]
        seconds = []
        for path in paths * (60 // len(paths)):
            start = time.process_time()
            pixels = read_micrograph(path).pixels
            middle = time.process_time()
            measure_particles(pixels)
            seconds.append((middle - start, time.process_time() - middle))
        reading, measuring = 1e3 * np.median(seconds, axis=0)
        size = f"{pixels.shape[1]} x {pixels.shape[0]}"
        print(f"{pattern} ({size}): {reading:.1f} ms of CPU to read, {measuring:.1f} ms for particles")


def main() -> None:
    held_out = list(emps(DATA, held_out=True))
    _accuracy("emps, tuning half", list(emps(DATA, held_out=False)))
    _accuracy("emps, held-out half", held_out)
    _accuracy("tio2", list(tio2(DATA)))
    with tempfile.TemporaryDirectory() as folder:
        _accuracy("alumina", list(alumina(Path(folder), 90)))
    _accuracy("dots", list(dots(100)))
    _stability(held_out)
    _refusals()
    _speed()


if __name__ == "__main__":
    main()
