"""Image files of any bit depth as small pictures that a browser can show."""

import io
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lamella.errors import InputError
from lamella_ingest.errors import IngestError
from lamella_ingest.images.micrograph import Micrograph, read_micrograph

# A picture that uses less of the grey scale than this would look flat, as many 16-bit files do.
_DIM_SPAN = 0.4
_SAMPLED_PIXELS = 40_000


def read_picture(path: str | Path, databar_px: int | None) -> Micrograph:
    try:
        return read_micrograph(path, databar_px=databar_px)
    except IngestError as error:
        raise InputError(f"{Path(path).name}: {error}.") from None


def for_display(micrograph: Micrograph) -> NDArray[np.uint8]:
    """The whole image, data bar included, in 8 bits. A dim picture is stretched to the full grey scale."""
    step = max(1, int((micrograph.pixels.size / _SAMPLED_PIXELS) ** 0.5))
    black, white = np.quantile(micrograph.pixels[::step, ::step], [0.001, 0.999]).tolist()
    if not 0 < white - black < _DIM_SPAN:
        black, white = 0.0, 1.0
    grey = (micrograph.uncropped - black) * (255 / (white - black)) + 0.5
    return np.asarray(grey.clip(0, 255, out=grey), np.uint8)


def as_jpeg(pixels: NDArray[np.uint8], longest_side: int) -> bytes:
    """Grey or RGB pixels, shrunk if they are larger."""
    image, stream = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail((longest_side, longest_side), Image.Resampling.LANCZOS)
    image.save(stream, "JPEG", quality=85, subsampling=0)
    return stream.getvalue()


def thumbnail(micrograph: Micrograph, longest_side: int) -> bytes:
    """The picture above the data bar, as a JPEG."""
    return as_jpeg(for_display(micrograph)[: micrograph.height_px], longest_side)
