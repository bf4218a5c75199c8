"""Keeps a matrix that is too large for memory in a temporary file, where it needs no lock on the archive."""

import tempfile
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from lamella.arrays import Floats, row_blocks
from lamella.errors import ArchiveError


class Spool:
    """`Rows` in a nameless file in `folder`, which goes when this does."""

    def __init__(self, blocks: Iterable[Floats], shape: tuple[int, int], folder: Path) -> None:
        self.shape = shape
        try:
            self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            for block in blocks:
                self._file.write(block.data)
            self._file.flush()
        except OSError as error:
            raise ArchiveError(f"Cannot keep a working copy of the features in {folder}: {error}") from None

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> Floats:
        if isinstance(rows, slice):
            return np.array(self._mapped()[rows])
        # Each map is dropped at once, or the pages around every row would pile up as this process's memory.
        parts = row_blocks(rows[:, None], 256)
        return np.concatenate([self._mapped()[rows[part]] for part in parts])

    def _mapped(self) -> Floats:
        return np.memmap(self._file, np.float64, "r", shape=self.shape)
