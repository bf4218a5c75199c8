"""What every decoder returns, and how each refuses a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from lamella_ingest.errors import IngestError

MAX_PIXELS = 150_000_000


@dataclass(frozen=True)
class Decoded:
    """A file's first picture as stored: rows by columns, and a last axis of red, green, blue if in colour."""

    samples: NDArray[Any]
    pages: int = 1
    tiff_tags: Mapping[int, Any] = field(default_factory=dict)
    gatan_tags: Mapping[str, Any] = field(default_factory=dict)
    content: bytes = b""
    """The bytes of a PNG, JPEG or the like, in which some instruments leave XML."""
    orientation: object = None
    """The value of the TIFF and EXIF tag."""
    min_is_white: bool = False
    alpha: NDArray[Any] | None = None
    is_premultiplied: bool = False
    """Whether the samples have already been multiplied by `alpha`."""
    stated_scale: tuple[str, float | None] = ("", None)
    """Where the format's own header has a pixel size: a name for that source, and the size in nm."""


def damaged(detail: str) -> IngestError:
    return IngestError(f"the file is truncated or damaged ({detail}); copy it again from its source")


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise too_large(f"{width} x {height}")
    if width < 1 or height < 1:
        raise damaged("it has no pixels")


def too_large(what: str) -> IngestError:
    return IngestError(f"{what} is over the limit of {MAX_PIXELS:,} pixels; bin it or cut it into tiles")
