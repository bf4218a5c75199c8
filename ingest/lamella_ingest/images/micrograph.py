"""One image file as a grey picture without its data bar, and what the instrument recorded."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lamella_ingest.batch import Column
from lamella_ingest.errors import IngestError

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

    @property
    def pixels(self) -> NDArray[np.float32]:
        """The picture above the data bar."""
        return self.uncropped[: self.height_px]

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
    """Read an image. The keyword arguments override what the file says."""
    try:
        with Image.open(path) as image:
            grey = np.asarray(image.convert("F"))
    except (OSError, ValueError) as error:
        raise IngestError(f"it cannot be decoded: {error}") from error
    full = next((top for top in (1, 255, 4095, 65535) if grey.max() <= top), grey.max())
    return Micrograph(
        grey / np.float32(full), databar_px or 0, pixel_size_nm, "user" if pixel_size_nm else None
    )
