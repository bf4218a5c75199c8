"""What an archive holds: the kind of item, the columns of `items`, and the feature groups."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from lamella.errors import ArchiveError, not_found
from lamella.store import checksums, settings
from lamella.store.schema import Connection
from lamella_ingest.batch import Column, FeatureGroup, Role, Scale

NUMERIC_TYPES = {"decimal", "double", "float"} | {
    sign + size for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint", "hugeint")
}


@dataclass(frozen=True)
class Layout:
    kind: str | None
    """`image`, `table` or `curve`; None before the first ingest."""
    columns: tuple[Column, ...]
    """Of `items`, without `id`."""
    types: dict[str, str]
    groups: tuple[FeatureGroup, ...]

    @property
    def width(self) -> int:
        return sum(group.width for group in self.groups)

    @property
    def group_slices(self) -> dict[str, slice]:
        """Where each group stands in the feature vector."""
        return group_slices(self.groups)

    @property
    def feature_columns(self) -> list[str]:
        return [column.name for column in self.columns if column.role == "feature"]

    def find(self, wanted: str) -> Column | None:
        """The column of that name, in any letter case, as in SQL."""
        return self._by_name.get(wanted.strip().casefold())

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name.casefold(): column for column in reversed(self.columns)}

    def column(self, wanted: str) -> Column:
        if found := self.find(wanted):
            return found
        raise not_found("column", wanted, [column.name for column in self.columns])


def group_slices(groups: Sequence[FeatureGroup]) -> dict[str, slice]:
    slices, start = {}, 0
    for group in groups:
        slices[group.name] = slice(start, start + group.width)
        start += group.width
    return slices


def read(connection: Connection) -> Layout:
    """Columns come from `items` itself, because users may add, drop and retype them in any client."""
    checksums.verify(connection, "feature_groups")
    groups = connection.execute(
        "SELECT name, width, shared_scale, weight, version FROM archive.feature_groups ORDER BY position"
    ).fetchall()
    roles: dict[str, Role] = dict(
        connection.execute("SELECT name, role FROM archive.item_columns").fetchall()
    )
    types = _types(connection)
    needed = ["id", *(name for name, role in roles.items() if role == "feature")]
    if lost := [name for name in needed if name not in types]:
        raise ArchiveError(
            f"The column {lost[0]!r} of `items` was dropped or renamed, but distances depend on it. "
            "Put it back, or ingest the sources into a new archive."
        )
    if any(name.casefold() == "rowid" for name in types):
        raise ArchiveError("A column of `items` is named `rowid`, which hides DuckDB's own. Rename it.")
    del types["id"]
    item_kind = settings.get(connection, "kind")
    if item_kind == "table":  # The groups have a checksum and the roles have none.
        roles |= {name: "feature" for name, width, *_ in groups if width == 1}
    return Layout(
        item_kind,
        tuple(Column(name, roles.get(name, "attribute"), *_scale(kind)) for name, kind in types.items()),
        {name: str(kind) for name, kind in types.items()},
        tuple(FeatureGroup(*group) for group in groups),
    )


def ordinals(connection: Connection) -> dict[str, tuple[str, ...]]:
    """The levels of each ordinal column. This works where `read` refuses, so that SQL can mend `items`."""
    return {name: _scale(kind)[1] for name, kind in _types(connection).items() if kind.id == "enum"}


def _types(connection: Connection) -> dict[str, Any]:
    table = connection.sql("FROM archive.items")
    return dict(zip(table.columns, table.types, strict=True))


def _scale(kind: Any) -> tuple[Scale, tuple[str, ...]]:
    if kind.id == "enum":
        return "ordinal", tuple(kind.children[0][1])
    if kind.id in NUMERIC_TYPES:
        return "numeric", ()
    if kind.id == "boolean":
        return "boolean", ()
    return ("time" if kind.id.startswith(("date", "timestamp")) else "categorical"), ()


def write_columns(connection: Connection, columns: Sequence[Column]) -> None:
    connection.execute("DELETE FROM archive.item_columns")
    connection.execute(
        "INSERT INTO archive.item_columns SELECT unnest(?), unnest(?), unnest(?), unnest(?::VARCHAR[][])",
        [
            [column.name for column in columns],
            [column.role for column in columns],
            [column.scale for column in columns],
            [list(column.levels) or None for column in columns],
        ],
    )


def write_groups(connection: Connection, kind: str, groups: Sequence[FeatureGroup]) -> None:
    import pyarrow as pa

    settings.put(connection, "kind", kind)
    checksums.clear(connection, "feature_groups")
    rows = [{"position": position, **asdict(group)} for position, group in enumerate(groups)]
    checksums.insert(connection, "feature_groups", pa.Table.from_pylist(rows))
