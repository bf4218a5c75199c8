"""Any source of a table as a grid."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from numpy.typing import NDArray

from lamella_ingest.errors import IngestError
from lamella_ingest.tables.delimited import read_delimited
from lamella_ingest.tables.grid import Grid, check_width
from lamella_ingest.tables.jsonlines import read_json_lines
from lamella_ingest.tables.options import JSON_SUFFIXES, PARQUET_SUFFIXES, WORKBOOK_SUFFIXES, TableOptions
from lamella_ingest.tables.typed import from_array, from_arrow, from_pandas
from lamella_ingest.tables.workbook import read_workbook


def load_grid(source: object, options: TableOptions, *, ragged: bool = False) -> Grid:
    """With `ragged`, the lines of a text file may end early."""
    pandas = sys.modules.get("pandas")
    if isinstance(source, Grid):
        grid = source
    elif isinstance(source, str | os.PathLike):
        grid = _load_file(Path(source), options, ragged=ragged)
    elif isinstance(source, np.ndarray):
        grid = from_array("The array", source)
    elif pandas and isinstance(source, pandas.DataFrame | pandas.Series):
        grid = from_pandas("The data frame", pandas.DataFrame(source))
    elif hasattr(source, "__arrow_c_stream__"):
        grid = from_arrow("The table", pa.table(source))
    else:
        raise IngestError(
            f"A {type(source).__name__} cannot be read as a table. "
            "Give a path, a NumPy array, an Arrow table or a data frame."
        )
    if len(grid.rows) == 0 or not grid.columns:
        raise IngestError(f"{grid.source} has no rows of data.")
    return grid


def _load_file(path: Path, options: TableOptions, *, ragged: bool) -> Grid:
    if not path.is_file():
        raise IngestError(f"{path} is a folder, not a table." if path.is_dir() else f"{path} does not exist.")
    suffix = path.suffix.lower()
    with file_errors(path):
        if suffix in WORKBOOK_SUFFIXES:
            return read_workbook(path, options.expected_names, options.header_row)
        if suffix in JSON_SUFFIXES or suffix == ".json":  # Any JSON would pass for a CSV file.
            return read_json_lines(path, options.encoding)
        if suffix in PARQUET_SUFFIXES:
            return _read_parquet(path)
        if suffix == ".npy":
            return from_array(str(path), np.array(open_npy(path)))
        return next(read_delimited(path, options, ragged=ragged))


@contextmanager
def file_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise IngestError(f"{path} cannot be read: {error.strerror or error}.") from None


def _read_parquet(path: Path) -> Grid:
    with parquet_errors(path), pyarrow.parquet.ParquetFile(path, pre_buffer=False) as file:
        check_width(str(path), len(file.schema_arrow))
        return from_arrow(str(path), file.read())


@contextmanager
def parquet_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise IngestError(f"{path} cannot be read as Parquet ({error}). Export it again.") from None


def open_npy(path: Path) -> NDArray[Any]:
    try:
        # Mapping reads only the header before the size is checked, and never unpickles.
        array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OSError) as error:
        raise IngestError(
            f"{path} cannot be read as an array ({error}). Save an array of numbers with numpy.save."
        ) from None
    check_width(str(path), array.shape[1] if array.ndim == 2 else 1)
    return np.asarray(array)
