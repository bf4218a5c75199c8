"""Turns a file into samples and raw metadata. The content, not the suffix, picks the decoder."""

from __future__ import annotations

import io
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from lamella_ingest.errors import IngestError
from lamella_ingest.images.folder import GATAN_SUFFIXES

MAX_PIXELS = 150_000_000
MAX_UNPAGED_BYTES = 2**31
"""Limit on files that are read whole, which is all but TIFF."""

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# Pillow knows more formats, some of which start other programs.
_PILLOW_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "WEBP", "JPEG2000", "PPM")
_PNG_BIT_DEPTH_OFFSET = 24
_FIRST_PRIVATE_TAG = 32768
_PUBLIC_METADATA_TAGS = (270, 282, 296)


@dataclass(frozen=True)
class Decoded:
    """A file's first picture: rows by columns, with a last axis of red, green, blue if in colour."""

    samples: NDArray[Any]
    pages: int = 1
    tiff_tags: Mapping[int, Any] = field(default_factory=dict)
    gatan_tags: Mapping[str, Any] = field(default_factory=dict)
    content: bytes = b""
    """The bytes of a PNG, JPEG or the like, in which some instruments leave XML."""


def decode(path: Path) -> Decoded:
    """Raises `IngestError` with the reason, which the caller puts after the file's name."""
    try:
        with path.open("rb") as stream:
            start = stream.read(4)
            stream.seek(0)
            if not start:
                raise IngestError("the file is empty; copy it again from its source")
            if start in _TIFF_STARTS:
                return _decode_tiff(stream)
            if path.stat().st_size > MAX_UNPAGED_BYTES:
                raise IngestError("the file is over the limit of 2 GiB; export single images as TIFF")
            if path.suffix.lower() in GATAN_SUFFIXES:
                from lamella_ingest.images.gatan import decode_gatan

                return decode_gatan(stream.read())
            return _decode_with_pillow(stream.read())
    except IngestError:
        raise
    except UnidentifiedImageError as error:
        raise IngestError("the content is no image of a known format; export it as TIFF or PNG") from error
    except Image.DecompressionBombError as error:
        raise _too_large("the image") from error
    except MemoryError as error:
        raise IngestError("the image does not fit in memory; bin it or cut it into tiles") from error
    # On damaged input the decoders raise nearly every kind of exception.
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise IngestError(f"the file cannot be opened: {error.strerror}") from error
        raise damaged(str(error) or type(error).__name__) from error


def damaged(detail: str) -> IngestError:
    return IngestError(f"the file is truncated or damaged ({detail}); copy it again from its source")


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise _too_large(f"{width} x {height}")
    if width < 1 or height < 1:
        raise damaged("it has no pixels")


def _too_large(what: str) -> IngestError:
    return IngestError(f"{what} is over the limit of {MAX_PIXELS:,} pixels; bin it or cut it into tiles")


def _decode_with_pillow(content: bytes) -> Decoded:
    with Image.open(io.BytesIO(content), formats=_PILLOW_FORMATS) as image:
        check_size(*image.size)
        pages = getattr(image, "n_frames", 1)
        if image.format == "PNG" and content[_PNG_BIT_DEPTH_OFFSET] == 16 and image.mode != "I;16":
            # Pillow would drop the low byte of 16-bit colour.
            from imagecodecs import png_decode

            samples = png_decode(content)
            return Decoded(samples[..., :3] if samples.shape[2] > 2 else samples[..., 0], content=content)
        image.load()
        with suppress(Exception):  # Broken EXIF data only leaves the picture as stored.
            ImageOps.exif_transpose(image, in_place=True)
        is_grey = image.mode in ("L", "I", "F") or image.mode.startswith("I;16")
        # By way of RGBA, because Pillow warns when a palette loses its transparency.
        opaque = image.convert("RGBA") if "transparency" in image.info and not is_grey else image
        return Decoded(np.asarray(image if is_grey else opaque.convert("L")), pages, content=content)


def _decode_tiff(stream: BinaryIO) -> Decoded:
    with tifffile.TiffFile(stream) as tiff:
        if not tiff.pages:
            raise damaged("it has no page")
        # Some instruments store a thumbnail first, or the calibration on the second page.
        leading = [tiff.pages.first]
        with suppress(Exception):
            leading.append(tiff.pages[1].aspage())
        page = next((each for each in leading if not each.is_reduced), leading[0])
        check_size(page.imagewidth, page.imagelength)
        if max(page.size, np.prod(page.chunks, dtype=float)) > 4 * MAX_PIXELS:
            raise _too_large("a page with all its layers")
        ends = (start + length for start, length in zip(page.dataoffsets, page.databytecounts, strict=True))
        if not 0 < max(ends, default=0) <= tiff.filehandle.size:
            raise damaged("pixel data are missing")
        samples = _tiff_samples(page)
        tags: dict[int, Any] = {}
        for each in [*reversed(leading), page]:
            tags |= _metadata_tags(each)
        return Decoded(samples, len(tiff.pages), tags)


def _tiff_samples(page: tifffile.TiffPage) -> NDArray[Any]:
    planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    samples: NDArray[Any] = planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, -1)
    kind = tifffile.PHOTOMETRIC
    if page.photometric == kind.PALETTE and page.colormap is not None:
        # The standard asks for 16-bit entries, but 8-bit ones are common.
        colours = (page.colormap >> (8 if page.colormap.max() > 255 else 0)).astype(np.uint8)
        if page.bitspersample <= 8:
            greys = np.asarray(Image.fromarray(np.ascontiguousarray(colours.T[None])).convert("L"))[0]
            return np.asarray(greys.take(samples[..., 0]))
    if samples.dtype.kind == "u" and page.bitspersample < 8:
        samples = samples * np.uint8(255 // (2**page.bitspersample - 1))
    if page.photometric == kind.MINISWHITE and samples.dtype.kind in "ub":
        top = np.array(2 ** max(8, page.bitspersample) - 1).astype(samples.dtype)
        return np.asarray(top ^ samples[..., 0])
    if page.photometric == kind.SEPARATED and samples.shape[2] >= 4 and samples.dtype == np.uint8:
        inks = Image.frombytes("CMYK", samples.shape[1::-1], samples[..., :4].tobytes())
        return np.asarray(inks.convert("L"))
    is_jpeg = page.compression in (tifffile.COMPRESSION.JPEG, tifffile.COMPRESSION.OJPEG)
    is_rgb = page.photometric == kind.RGB or (page.photometric == kind.YCBCR and is_jpeg)
    return samples[..., :3] if is_rgb and samples.shape[2] >= 3 else samples[..., 0]


def _metadata_tags(page: tifffile.TiffPage) -> dict[int, Any]:
    tags: dict[int, Any] = {}
    for tag in page.tags:
        if tag.code >= _FIRST_PRIVATE_TAG or tag.code in _PUBLIC_METADATA_TAGS:
            with suppress(Exception):  # tifffile parses a vendor's tag here, and it may be broken.
                tags.setdefault(tag.code, tag.value)
    return tags
