"""What the caller says about images. Cheap to import."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass, field

from lamella.errors import InputError


@dataclass(frozen=True)
class ImageOptions:
    """None leaves a setting as the archive or the file has it."""

    embed: str | None = None
    physical_scale_nm: float | None = None
    databar_px: int | None = None
    pixel_size_nm: float | None = None
    pretrained: bool | None = None
    colour: bool | None = None
    # These say where the work is done, and have no bearing on what is stored.
    executor: Executor | None = field(default=None, compare=False)
    device: str | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if self.databar_px is not None and self.databar_px < 0:
            raise InputError(f"The data bar's height is 0 or more rows, not {self.databar_px}.")
        if self.pixel_size_nm is not None and not 0 < self.pixel_size_nm < math.inf:
            raise InputError(f"The pixel size is a positive number of nm, not {self.pixel_size_nm}.")
