"""Scale bars of a round length."""

import math
from typing import NamedTuple

_LONGEST_SHARE = 0.3
_UNITS = (("m", 1e9), ("mm", 1e6), ("µm", 1e3), ("nm", 1.0), ("pm", 1e-3))


class ScaleBar(NamedTuple):
    share: float
    """The bar's length as a share of the picture's width."""
    label: str


def scale_bar(width_px: float, pixel_size_nm: float | None) -> ScaleBar:
    """The longest bar of 1, 2 or 5 times a power of ten that fits; in pixels, if their size is unknown."""
    calibrated = pixel_size_nm is not None and 1e-9 < pixel_size_nm < 1e15
    width = width_px * (pixel_size_nm or 1) if calibrated else width_px
    room = width * _LONGEST_SHARE
    decade = 10.0 ** math.floor(math.log10(room))
    length = next((step * decade for step in (5, 2) if step * decade <= room), decade)
    units = _UNITS if calibrated else (("px", 1.0),)
    unit, size = next((pair for pair in units if length >= pair[1]), units[-1])
    return ScaleBar(length / width, f"{length / size:g} {unit}")
