"""Pixel sizes and data bars: instruments' own files, pictures with no bar, and pictures with one drawn on."""

from __future__ import annotations

import csv
import io
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from benchmarks import DATA
from lamella_ingest.images.databar import find_databar
from lamella_ingest.images.folder import find_images
from lamella_ingest.images.micrograph import read_micrograph

ROW_TOLERANCE = 4
FILLS = {"black": 0, "grey": 110, "white": 255}


def with_bar(picture: Image.Image, rows: int, fill: int, text: bool) -> Image.Image:
    """`picture` with a data bar of `rows` rows appended."""
    width, height = picture.size
    whole = Image.new("L", (width, height + rows), fill)
    whole.paste(picture)
    if text:
        pen, ink = ImageDraw.Draw(whole), 0 if fill > 127 else 255
        pen.text((6, height + 0.2 * rows), "15.0 kV  x5,000  WD 9.8 mm  SE", ink, font_size=0.45 * rows)
        pen.rectangle((0.75 * width, height + 0.7 * rows, 0.95 * width, height + 0.8 * rows), ink)
    return whole


def as_jpeg(image: Image.Image, quality: int = 75) -> Image.Image:
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=quality)
    return Image.open(stream)


def halved(image: Image.Image) -> Image.Image:
    return image.resize((image.width // 2, image.height // 2), Image.Resampling.LANCZOS)


ALTERATIONS: dict[str, Callable[[Image.Image], Image.Image]] = {
    "lossless": lambda image: image,
    "JPEG 75": as_jpeg,
    "half size": halved,
    "half size, JPEG 75": lambda image: as_jpeg(halved(image)),
}


def _is_found(image: Image.Image, rows: int, alteration: str) -> bool:
    altered = ALTERATIONS[alteration](image)
    found = find_databar(np.asarray(altered, np.float32) / 255)
    return abs(found - rows * altered.height / image.height) <= ROW_TOLERANCE


def _paths(name: str) -> list[Path]:
    return [image.path for image in find_images([DATA / name / "images"]).files]


def _instrument_files() -> None:
    with (DATA / "instrument" / "truth.csv").open(encoding="utf-8") as stream:
        truths = list(csv.DictReader(stream))
    size_errors, null_when_uncalibrated, bar_errors, exports = [], [], [], []
    for truth in truths:
        micrograph = read_micrograph(DATA / "instrument" / truth["file"])
        if truth["nm_per_px"]:
            size_errors.append(abs((micrograph.pixel_size_nm or 0) / float(truth["nm_per_px"]) - 1))
        else:
            null_when_uncalibrated.append(micrograph.pixel_size_nm is None)
        rows = int(truth["databar_px"])
        bar_errors.append(abs(micrograph.databar_px - rows))
        if rows:
            exports.append((Image.fromarray((micrograph.uncropped * 255).round().astype(np.uint8)), rows))
    print(f"pixel size, {len(size_errors)} calibrated files: largest error {max(size_errors):.2%}")
    print(f"NULL on {sum(null_when_uncalibrated)} of {len(null_when_uncalibrated)} uncalibrated files")
    print(f"data bar, {len(bar_errors)} files: largest error {max(bar_errors)} rows")
    for alteration in ALTERATIONS:
        found = sum(_is_found(image, rows, alteration) for image, rows in exports)
        print(f"their bars without metadata, {alteration}: {found} of {len(exports)} found")


def _pictures_without_bars() -> None:
    for name in ("uhcs", "neu", "nanofiber", "emps"):
        paths = _paths(name)
        start = time.process_time()
        cropped = {path.name: rows for path in paths if (rows := read_micrograph(path).databar_px)}
        each_ms = 1e3 * (time.process_time() - start) / len(paths)
        print(f"{name}: {len(cropped)} of {len(paths)} cropped, {each_ms:.1f} ms of CPU each", cropped or "")


def _drawn_bars() -> None:
    random = np.random.default_rng(0)
    for name in ("uhcs", "neu", "nanofiber"):
        paths = _paths(name)
        cases = []
        for index in random.choice(len(paths), 30, replace=False):
            picture = Image.open(paths[index]).convert("L")
            for fill in FILLS.values():
                for text in (False, True):
                    rows = round(picture.height * random.uniform(0.07, 0.16))
                    cases.append((with_bar(picture, rows, fill, text), rows))
        for alteration in ALTERATIONS:
            found = sum(_is_found(image, rows, alteration) for image, rows in cases)
            print(f"bars drawn on {name}, {alteration}: {found} of {len(cases)} found")


def main() -> None:
    _instrument_files()
    _pictures_without_bars()
    _drawn_bars()


if __name__ == "__main__":
    main()
