"""Images that show the same field, whatever their size, compression and data bar."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from lamella.arrays import Floats, Ints
from lamella.errors import NotFoundError
from lamella.graph.neighbours import nearest_neighbours
from lamella.reading.originals import original
from lamella.reading.snapshot import Snapshot
from lamella.store import items
from lamella.validation.copies.links import NO_LINKS
from lamella_ingest.errors import IngestError

_KEPT_SIDE, _PATTERN_SIDE, _TONE_SIDE = 96, 48, 24
_SKETCH, _CANDIDATES, _WORTH_A_LOOK = 96, 8, 0.6
_ABOVE_ANY_BAR = 0.75
"""The share of the height that is compared, from the top, so that a bar that went unnoticed does no harm."""
_SAME_FIELD = 0.8
"""The least correlation of the patterns. Other fields of the same material stay below 0.7."""
_SAME_SHAPE, _SAME_GREY = 0.05, 2.8
_SAME_COLOUR, _WHITE_BALANCE = 4.0, 1.3
"""The levels of 255 by which the colours of copies differ, and the factor by which red over blue does."""
_READ_AT_ONCE = 2048


class Picture(NamedTuple):
    square: Image.Image
    """In grey, or in RGB if colour counts."""
    aspect: float
    """Height over width, before it was made square."""

    def top(self, side: int, height: float | None, mode: str = "F") -> Floats:
        """The rows down to this share of the width, `side` pixels wide. None is the whole, as a square."""
        share = 1.0 if height is None else min(height / self.aspect, 1.0)
        size = side, side if height is None else int(np.clip(round(side * height), 1, 2 * side))
        box = 0, 0, _KEPT_SIDE, _KEPT_SIDE * share
        return np.asarray(self.square.convert(mode).resize(size, Image.Resampling.BILINEAR, box), np.float64)


class Matches(NamedTuple):
    fields: Ints
    """Links between images of one field, which may be two exposures of it."""
    copies: Ints
    """Those that also agree in their greys and colours."""
    unseen: int
    """How many images have neither a preview nor their file."""


def matching_pictures(snapshot: Snapshot, members: Ints) -> Matches:
    """The links are between indices into `members`."""
    in_colour = bool(snapshot.collection.settings.get("colour"))
    pictures = {row: _as_picture(image) for row, image in previews(snapshot, members, in_colour)}
    rows, fields, copies = np.array(list(pictures), np.int64), [], []
    for stretched in (False, True) if len(rows) > 1 else ():
        for pair in rows[_candidates(list(pictures.values()), stretched)].tolist():
            a, b = (pictures[row] for row in pair)
            height = None if stretched else _ABOVE_ANY_BAR * min(a.aspect, b.aspect)
            if np.vdot(*(_pattern(each.top(_PATTERN_SIDE, height)) for each in (a, b))) >= _SAME_FIELD:
                fields.append(pair)
                copies += [pair] * _look_the_same(a, b, height)
    links = (np.array(found).T if found else NO_LINKS for found in (fields, copies))
    return Matches(next(links), next(links), len(members) - len(rows))


def _candidates(pictures: list[Picture], stretched: bool) -> Ints:
    """Pairs whose patterns are alike after a random projection, which keeps correlations."""
    projection = np.random.default_rng(0).standard_normal((_PATTERN_SIDE**2, _SKETCH), np.float32)
    sketches = np.empty((len(pictures), _SKETCH), np.float32)
    for sketch, picture in zip(sketches, pictures, strict=True):
        height = np.floor(_PATTERN_SIDE * min(0.5, _ABOVE_ANY_BAR * picture.aspect)) / _PATTERN_SIDE
        pattern = _pattern(picture.top(_PATTERN_SIDE, None if stretched else max(height, 1e-3))).ravel()
        sketch[:] = pattern.astype(np.float32) @ projection[: len(pattern)]
    sketches /= np.linalg.norm(sketches, axis=1, keepdims=True) + 1e-12
    found = nearest_neighbours(sketches, min(_CANDIDATES, len(pictures) - 1)).indices
    alike = np.column_stack([np.einsum("ij,ij->i", sketches, sketches[some]) for some in found.T])
    rows, ranks = np.nonzero(alike >= _WORTH_A_LOOK)
    return np.unique(np.sort(np.column_stack([rows, found[rows, ranks]]), axis=1), axis=0)


def _pattern(grey: Floats) -> Floats:
    """The detail, of unit length. It is levelled, so that one edge that two images share decides nothing."""
    band = gaussian_filter(grey, 0.6) - gaussian_filter(grey, 2.5)
    power = np.square(band)
    pattern = band / np.sqrt(gaussian_filter(power, 4) + 0.05 * power.mean() + 1e-6)
    return np.asarray(pattern / max(float(np.linalg.norm(pattern)), 1.0))


def _look_the_same(a: Picture, b: Picture, height: float | None) -> bool:
    greys, colours = ([each.top(_TONE_SIDE, height, mode) for each in (a, b)] for mode in ("F", "RGB"))
    return _same_tones(*greys) and (a.square.mode == b.square.mode == "L" or _same_colours(*colours))


def _same_colours(a: Floats, b: Floats) -> bool:
    """But for brightness, contrast and a modest change of white balance."""
    a, b = sorted((a.reshape(-1, 3), b.reshape(-1, 3)), key=lambda each: -each.mean(axis=1).std())
    contrast = b.mean(axis=1).std() / (a.mean(axis=1).std() + 1e-9)
    # A channel that is all but black has no ratio to speak of.
    expected, b = (a - a.mean()) * contrast + b.mean() + _SAME_COLOUR, b + _SAME_COLOUR
    gains = b.mean(axis=0) / expected.mean(axis=0).clip(1)
    left = (expected * gains).clip(0, 255 + _SAME_COLOUR) - b
    return bool(
        gains.max() <= _WHITE_BALANCE * gains.min() and np.sqrt(left.var(axis=1).mean()) <= _SAME_COLOUR
    )


def _same_tones(a: Floats, b: Floats) -> bool:
    """The same greys, or exactly the same but for brightness and contrast, as a dim preview is stretched."""
    shapes = np.std(a / (a.std() + 1e-9) - b / (b.std() + 1e-9))
    return bool(shapes <= _SAME_SHAPE or np.sqrt(np.mean((a - b) ** 2)) <= _SAME_GREY)


def _as_picture(image: Image.Image) -> Picture:
    return Picture(
        image.resize((_KEPT_SIDE, _KEPT_SIDE), Image.Resampling.LANCZOS), image.height / image.width
    )


def previews(snapshot: Snapshot, members: Ints, in_colour: bool = False) -> Iterator[tuple[int, Image.Image]]:
    """Each with its index into `members`. An image with neither preview nor file is passed over."""
    for start in range(0, len(members), _READ_AT_ONCE):
        some = members[start : start + _READ_AT_ONCE]
        with snapshot.reading() as connection:
            stored = items.previews(connection, snapshot.numbers[some])
        for row, position in enumerate(some.tolist(), start):
            with suppress(NotFoundError, IngestError, OSError, ValueError, Image.DecompressionBombError):
                jpeg = stored.get(int(snapshot.numbers[position])) or _from_file(snapshot, position)
                opened = Image.open(io.BytesIO(jpeg), formats=["JPEG"])
                yield row, opened.convert("RGB" if in_colour and opened.mode != "L" else "L")


def _from_file(snapshot: Snapshot, position: int) -> bytes:
    """Format 1 kept no previews."""
    from lamella_ingest.images.display import preview
    from lamella_ingest.images.micrograph import read_micrograph

    item_id = snapshot.ids[position]
    return preview(read_micrograph(original(snapshot.file.path, item_id, snapshot.sources.get(item_id))))
