"""One image file as a picture without its data bar, and what the instrument recorded."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lamella_ingest.batch import Column
from lamella_ingest.errors import IngestError
from lamella_ingest.images.databar import find_databar
from lamella_ingest.images.decode import decode
from lamella_ingest.images.tones import Colours, rescale, to_colours, to_grey, value_range
from lamella_ingest.images.vendors import read_record

INSTRUMENT_COLUMNS: tuple[tuple[Column, str], ...] = (
    (Column("width_px", "instrument", "numeric"), "int64"),
    (Column("height_px", "instrument", "numeric"), "int64"),
    (Column("pixel_size_nm", "instrument", "numeric"), "float64"),
    (Column("pixel_size_source", "instrument", "categorical"), "string"),
    (Column("databar_px", "instrument", "numeric"), "int64"),
    (Column("detector", "instrument", "categorical"), "string"),
    (Column("voltage_kv", "instrument", "numeric"), "float64"),
    (Column("magnification", "instrument", "numeric"), "float64"),
    (Column("pages", "instrument", "numeric"), "int64"),
)


@dataclass(frozen=True)
class Micrograph:
    """`uncropped` is the file's first page in grey, its full range scaled to 0..1."""

    uncropped: NDArray[np.float32]
    databar_px: int = 0
    pixel_size_nm: float | None = None
    pixel_size_source: str | None = None
    detector: str | None = None
    voltage_kv: float | None = None
    magnification: float | None = None
    pages: int = 1
    uncropped_colours: Colours | None = None
    """The same page in colour. None if the picture is grey."""

    @property
    def pixels(self) -> NDArray[np.float32]:
        """The picture above the data bar, in grey."""
        return self.uncropped[: self.height_px]

    def picture(self, in_colour: bool) -> Colours:
        """`pixels`, or the same in colour if that is wanted and there is any."""
        if in_colour and self.uncropped_colours is not None:
            return self.uncropped_colours[: self.height_px]
        return self.pixels

    @property
    def width_px(self) -> int:
        return int(self.uncropped.shape[1])

    @property
    def height_px(self) -> int:
        """Rows of the picture, without the data bar."""
        return len(self.uncropped) - self.databar_px

    def columns(self) -> dict[str, float | str | None]:
        """The values of `INSTRUMENT_COLUMNS`."""
        return {column.name: getattr(self, column.name) for column, _ in INSTRUMENT_COLUMNS}


def read_micrograph(
    path: str | Path, *, databar_px: int | None = None, pixel_size_nm: float | None = None
) -> Micrograph:
    """Read an image. The keyword arguments override what the file says.

    Raises `IngestError` with the reason, to be shown after the file's name.
    """
    if pixel_size_nm is not None and not 0 < pixel_size_nm < math.inf:
        raise IngestError(f"a pixel size of {pixel_size_nm} nm is impossible; give a positive number")
    file = decode(Path(path))
    record = read_record(Path(path), file)
    grey = to_grey(file)
    whole_range = value_range(grey)
    uncropped = rescale(grey, *whole_range)
    if databar_px is None:
        databar_px = find_databar(uncropped, round(record.databar_px or 0))
    elif not 0 <= databar_px < len(grey):
        raise IngestError(
            f"a data bar of {databar_px} rows does not fit an image of {len(grey)}; give 0 to {len(grey) - 1}"
        )
    # A bar's white text may lie far above the range that the detector used.
    if databar_px and (picture_range := value_range(grey[:-databar_px])) != whole_range:
        uncropped = rescale(grey, *picture_range)
    return Micrograph(
        uncropped,
        databar_px,
        pixel_size_nm or _tidy(record.pixel_size_nm),
        "user" if pixel_size_nm else record.source,
        record.detector,
        _tidy(record.voltage_kv),
        _tidy(record.magnification),
        file.pages,
        to_colours(file, databar_px),
    )


def _tidy(value: float | None) -> float | None:
    """Drop the noise of unit conversion, so that `voltage_kv = 1.8` matches in SQL."""
    return None if value is None else float(f"{value:.7g}")
