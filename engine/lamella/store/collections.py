"""The collections of an archive: each one's kind of item, columns of `items` and feature groups."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from lamella.errors import ArchiveError, InputError, not_found
from lamella.kinds import Kind, kind_named
from lamella.store import checksums, migrations, samples, settings
from lamella.store.arrow_view import arrow_view
from lamella.store.schema import Connection
from lamella.store.text import literal, name
from lamella_ingest.batch import Column, FeatureGroup, Role, Scale

NUMERIC_TYPES = {"decimal", "double", "float"} | {
    sign + size for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint", "hugeint")
}


@dataclass(frozen=True)
class Collection:
    """The items of one kind that share features and metrics."""

    name: str
    kind: str
    columns: tuple[Column, ...] = ()
    """Of `items`, without `id` and `collection`."""
    types: Mapping[str, str] = field(default_factory=dict)
    groups: tuple[FeatureGroup, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    """How its files become features, as JSON values."""
    default_metric: str | None = None
    keys: str = field(default="(FROM archive.item_keys LIMIT 0)", compare=False)
    """SQL for its rows of `item_keys`."""

    @cached_property
    def traits(self) -> Kind:
        return kind_named("sample" if self.name == samples.COLLECTION else self.kind)

    @cached_property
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


def read(connection: Connection) -> dict[str, Collection]:
    """By name, oldest first. Columns come from `items` itself, which users may alter in any client."""
    version = migrations.version(connection)

    def rows(columns: str, table: str, order: str) -> list[tuple[Any, ...]]:
        query = f"SELECT {columns} FROM {migrations.readable(connection, table, version)} ORDER BY {order}"
        return connection.execute(query).fetchall()

    checksums.verify(connection, "feature_groups")
    listed = rows("collection, kind, settings, default_metric", "item_collections", "position")
    all_groups = rows("collection, name, width, shared_scale, weight, version", "feature_groups", "position")
    all_roles, types = rows("collection, name, role", "item_columns", "rowid"), column_types(connection)
    fixed = ["id", "collection"] if are_named(connection) else ["id"]
    needed = [*fixed, *(title for _, title, role in all_roles if role == "feature")]
    if lost := [title for title in needed if title not in types]:
        raise ArchiveError(
            f"The column {lost[0]!r} of `items` was dropped or renamed, but distances depend on it. "
            "Put it back, or ingest the sources into a new archive."
        )
    if any(title.casefold() == "rowid" for title in types):
        raise ArchiveError("A column of `items` is named `rowid`, which hides DuckDB's own. Rename it.")

    found = {}
    for collection, kind, options, default_metric in listed:
        groups = tuple(FeatureGroup(*group) for owner, *group in all_groups if owner == collection)
        roles: dict[str, Role] = {title: role for owner, title, role in all_roles if owner == collection}
        if kind_named(kind).has_columns:  # The groups have a checksum and the roles have none.
            roles |= {group.name: "feature" for group in groups if group.width == 1}
        foreign = {title for _, title, _ in all_roles if title in types} - roles.keys()
        hidden = {*fixed, *_empty_in(connection, collection, foreign)}
        own = {title: kind for title, kind in types.items() if title not in hidden}
        found[collection] = Collection(
            collection,
            kind,
            tuple(Column(title, roles.get(title, "attribute"), *_scale(kind)) for title, kind in own.items()),
            own,
            groups,
            json.loads(options),
            default_metric,
            f"(FROM archive.item_keys{f' WHERE collection = {literal(collection)}' * (version > 1)})",
        )
    return found


def are_named(connection: Connection) -> bool:
    """Whether `items` has Lamella's column `collection`: once a user has named one, or there are two."""
    return settings.get(connection, "named_collections") is not None


def _empty_in(connection: Connection, collection: str, columns: Iterable[str]) -> list[str]:
    if not (titles := list(columns)):
        return []
    counts = ", ".join(f"count({name(title)})" for title in titles)
    found = connection.execute(f"SELECT {counts} FROM archive.items WHERE collection = ?", [collection])
    return [title for title, count in zip(titles, found.fetchall()[0], strict=True) if not count]


def ordinals(connection: Connection) -> dict[str, tuple[str, ...]]:
    """The levels of each ordinal column. This works where `read` refuses, so that SQL can mend `items`."""
    return {title: levels for title, kind in column_types(connection).items() if (levels := _scale(kind)[1])}


def column_types(connection: Connection) -> dict[str, str]:
    """Of all of `items`."""
    table = connection.sql("FROM archive.items")
    return dict(zip(table.columns, map(str, table.types), strict=True))


@lru_cache(256)
def _scale(kind: str) -> tuple[Scale, tuple[str, ...]]:
    if kind.startswith("ENUM(") and kind.endswith(")"):
        return "ordinal", tuple(level.replace("''", "'") for level in re.findall("'((?:[^']|'')*)'", kind))
    if re.sub(r"\(\d+, ?\d+\)$", "", kind).lower() in NUMERIC_TYPES:
        return "numeric", ()
    if kind == "BOOLEAN":
        return "boolean", ()
    return ("time" if re.fullmatch(r"(DATE|TIMESTAMP)[\w ]*", kind) else "categorical"), ()


def create(connection: Connection, collection: str, kind: str, *, named: bool) -> None:
    earlier = list(read(connection))
    if (named or earlier) and not are_named(connection):
        if "collection" in map(str.casefold, column_types(connection)):
            raise InputError(
                "`items` has a column `collection` of your own, and now needs that name. Rename yours first: "
                "lamella sql DB 'ALTER TABLE items RENAME collection TO source_collection'"
            )
        connection.execute("ALTER TABLE archive.items ADD COLUMN collection VARCHAR")
        connection.execute("UPDATE archive.items SET collection = ?", [earlier[0] if earlier else None])
        settings.put(connection, "named_collections", True)
    connection.execute(
        "INSERT INTO archive.item_collections BY NAME SELECT ? AS collection, ? AS kind, '{}' AS settings, "
        "coalesce(max(position) + 1, 0) AS position FROM archive.item_collections",
        [collection, kind],
    )


def drop(connection: Connection, collection: str) -> None:
    """For one that has no items and no metrics."""
    write_groups(connection, collection, ())
    if (ties := samples.read(connection)).by.pop(collection, None):
        samples.write(connection, ties)
    for table in ("item_columns", "item_collections", "item_codebooks"):
        connection.execute(f"DELETE FROM archive.{table} WHERE collection = ?", [collection])


def write_settings(connection: Connection, collection: str, options: Mapping[str, Any]) -> None:
    query = "UPDATE archive.item_collections SET settings = ? WHERE collection = ?"
    connection.execute(query, [json.dumps(options), collection])


def write_default_metric(connection: Connection, collection: str, metric: str | None) -> None:
    query = "UPDATE archive.item_collections SET default_metric = ? WHERE collection = ?"
    connection.execute(query, [metric, collection])


def write_columns(connection: Connection, collection: str, columns: Sequence[Column]) -> None:
    import pyarrow as pa

    connection.execute("DELETE FROM archive.item_columns WHERE collection = ?", [collection])
    if columns:
        rows = [vars(c) | {"levels": c.levels or None, "collection": collection} for c in columns]
        with arrow_view(connection, pa.Table.from_pylist(rows), "described"):
            connection.execute("INSERT INTO archive.item_columns BY NAME FROM described")


def write_groups(connection: Connection, collection: str, groups: Sequence[FeatureGroup]) -> None:
    import pyarrow as pa

    checksums.delete(connection, "feature_groups", f"collection = {literal(collection)}")
    rows = [{"position": at, **vars(group), "collection": collection} for at, group in enumerate(groups)]
    checksums.insert(connection, "feature_groups", pa.Table.from_pylist(rows))


def named(collections: Mapping[str, Collection], wanted: str) -> Collection | None:
    """In any letter case."""
    return next((c for c in collections.values() if c.name.casefold() == wanted.strip().casefold()), None)


def chosen(collections: Mapping[str, Collection], wanted: str | None) -> list[Collection]:
    """The one that a user has named, or all."""
    if wanted is None:
        return list(collections.values())
    if found := named(collections, str(wanted)):
        return [found]
    raise not_found("collection", str(wanted), collections)
