"""What the caller says about curves. Cheap to import."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, get_args

from lamella_ingest.errors import IngestError
from lamella_ingest.tables.options import TableOptions

Comparison = Literal["peaks", "values", "loop"]


@dataclass(frozen=True)
class CurveOptions:
    table: TableOptions = field(default_factory=TableOptions)
    x: str | None = None
    y: str | None = None
    """A column's name, with or without its unit, or its number from 1."""
    remembered: bool = False
    """`x` and `y` were given for earlier files, so they count only where this one has such columns."""
    compare: Comparison | None = None
    wavelength: str | float | None = None
    """For files that state none: an anode, X-rays in Å, or a laser in nm."""

    def __post_init__(self) -> None:
        if self.compare not in (None, *get_args(Comparison)):
            raise IngestError(f"Curves are compared by peaks, values or loop, not by {self.compare!r}.")
