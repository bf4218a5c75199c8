"""What every reader hands over: typed columns and feature vectors, one row an item."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Mapping

    import numpy as np
    import pyarrow as pa
    from numpy.typing import NDArray

Role = Literal["feature", "attribute", "measurement", "instrument", "cluster", "path", "prediction"]
Scale = Literal["numeric", "ordinal", "categorical", "boolean", "time"]


@dataclass(frozen=True)
class Column:
    """A column of `items`. An ordinal's values are text, each one of `levels`, lowest first."""

    name: str
    role: Role
    scale: Scale
    levels: tuple[str, ...] = ()

    @property
    def is_numeric_feature(self) -> bool:
        """Whether the feature vector holds its values as they are."""
        return self.role == "feature" and self.scale == "numeric"


@dataclass(frozen=True)
class FeatureGroup:
    """A run of `width` neighbouring entries of the feature vector.

    Each entry is standardised alone, unless `shared_scale` says that the entries have one unit (a curve,
    an embedding): then all are divided by one number, which brings their mean variance to 1. The result
    is multiplied by `weight`. `version` changes whenever the same input would give other values.
    """

    name: str
    width: int = 1
    shared_scale: bool = False
    weight: float = 1.0
    version: str = ""

    @property
    def is_category(self) -> bool:
        return self.version.startswith("category")

    @property
    def is_absolute(self) -> bool:
        """Whether a difference means the same in any collection, so that the entries are not standardised."""
        return self.version.startswith("absolute")


def category_group(name: str, width: int, weight: float = 1.0, version: str = "") -> FeatureGroup:
    """Entries that spell one category between them, and together have the variance of one column."""
    return FeatureGroup(name, width, True, weight * width**-0.5, f"category {version}".strip())


@dataclass(frozen=True)
class Attributes:
    """Column values for some items: `table` has a unique text `id`, then one column for each of `columns`."""

    table: pa.Table
    columns: tuple[Column, ...]
    notes: tuple[str, ...] = ()


class ItemFile(NamedTuple):
    """The file that an item was read from."""

    path: Path
    folder: Path | None
    """The one that was given as a source. None for a file that was given by itself."""
    part: str = ""
    """Which of several items in the file it is, as `#NAME`."""
    names_it: bool = True
    """Whether the item is named after the file. Otherwise the file gives it an id, as a table does."""


@dataclass(frozen=True)
class Batch:
    """Items that are ready to store, in the row order of `attributes.table`."""

    attributes: Attributes
    groups: tuple[FeatureGroup, ...]
    features: NDArray[np.float64]
    """One row an item, the groups side by side. NaN marks a missing value."""
    numbered: bool = False
    """The source had no ids, so they are row numbers from 0."""
    first_row: int | None = None
    """For a piece of a large source: where in that it begins."""
    curves: Sequence[tuple[NDArray[np.float64], NDArray[np.float64]]] = ()
    """For curves: x and y as given. x ascends, unless it is a loop's."""
    files: Sequence[ItemFile | None] = ()
    """For curves. None for one that came from memory."""
    previews: pa.Array | None = None
    """For images: a small JPEG of each."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """How the features were made, as JSON values. Batches can be compared only if these are equal."""
    identified: bool = False
    """The ids were matched with the archive's beforehand, so a stored one means the same item."""
    skipped: tuple[tuple[str, str], ...] = ()
    """Each file that could not be read, with the reason."""
