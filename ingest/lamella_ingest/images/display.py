"""Images of any bit depth as small pictures that a browser can show."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lamella_ingest.images.micrograph import Micrograph
from lamella_ingest.images.tones import channels

# A picture that uses less of the grey scale than this would look flat, as many 16-bit files do.
_DIM_SPAN = 0.4
_SAMPLED_PIXELS = 40_000
_PREVIEW_SIDE, _PREVIEW_BYTES = 288, 11_000


def for_display(micrograph: Micrograph) -> NDArray[np.uint8]:
    """The whole image, data bar included, in 8-bit grey or colour. A dim picture is stretched."""
    whole = micrograph.uncropped if micrograph.uncropped_colours is None else micrograph.uncropped_colours
    step = max(1, int((micrograph.pixels.size / _SAMPLED_PIXELS) ** 0.5))
    sample = list(channels(whole[: micrograph.height_px : step, ::step]))
    black, white = np.quantile(sample, [0.001, 0.999]).tolist()
    if whole.ndim == 3:
        black = 0.0  # Raising black would change the hues, and make a faint tint glaring.
    if not 0 < white - black < _DIM_SPAN:
        black, white = 0.0, 1.0
    shown = np.empty(whole.shape, np.uint8)
    for target, channel in zip(np.moveaxis(np.atleast_3d(shown), -1, 0), channels(whole), strict=True):
        levels = (channel - black) * (255 / (white - black)) + 0.5
        target[:] = levels.clip(0, 255, out=levels)
    return shown


def as_jpeg(pixels: NDArray[np.uint8], longest_side: int, most_bytes: float = np.inf) -> bytes:
    """Grey or RGB pixels, shrunk if they are larger, at the best quality that fits."""
    image = Image.fromarray(pixels)
    image.thumbnail((longest_side, longest_side), Image.Resampling.LANCZOS)
    for quality in (85, 70, 55, 40, 25, 15):
        image.save(stream := io.BytesIO(), "JPEG", quality=quality, subsampling=0)
        if stream.tell() <= most_bytes:
            break
    return stream.getvalue()


def thumbnail(micrograph: Micrograph, longest_side: int, most_bytes: float = np.inf) -> bytes:
    """The picture above the data bar, as a JPEG."""
    return as_jpeg(for_display(micrograph)[: micrograph.height_px], longest_side, most_bytes)


def preview(micrograph: Micrograph) -> bytes:
    """What an archive keeps of an image."""
    return thumbnail(micrograph, _PREVIEW_SIDE, _PREVIEW_BYTES)
