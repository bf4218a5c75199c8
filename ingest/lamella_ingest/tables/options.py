"""What the caller says about a table. Cheap to import."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lamella_ingest.batch import Column
from lamella_ingest.errors import IngestError

TEXT_SUFFIXES = frozenset({".csv", ".tsv", ".tab", ".txt", ".dat"})
WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"})
PARQUET_SUFFIXES = frozenset({".parquet", ".pq"})
JSON_SUFFIXES = frozenset({".jsonl", ".ndjson"})
TABLE_SUFFIXES = TEXT_SUFFIXES | WORKBOOK_SUFFIXES | PARQUET_SUFFIXES | JSON_SUFFIXES | {".npy"}

MAX_COLUMNS = 20_000


@dataclass(frozen=True)
class TableOptions:
    id: str | None = None
    attributes: tuple[str, ...] = ()
    ordinal: Mapping[str, Sequence[str]] = field(default_factory=dict)
    known: tuple[Column, ...] = ()
    """The archive's columns. An incoming column of the same name takes its role, scale and levels."""
    optional: frozenset[str] = frozenset()
    """Those of `attributes` and `ordinal` that this source may lack, because its sheet has them."""
    decimal: str | None = None
    """The decimal mark, for numbers such as 1,234 that can be read in two ways."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise IngestError(f"The decimal mark is '.' or ',', not {self.decimal!r}.")


def is_table(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() in TABLE_SUFFIXES
