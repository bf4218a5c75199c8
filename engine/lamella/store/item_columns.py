"""Adds and widens the columns of `items`, with no loss of values or of what a user has put on the table."""

import duckdb

from lamella.errors import InputError
from lamella.store.collections import NUMERIC_TYPES
from lamella.store.file import SAFE_SEARCH_PATH
from lamella.store.schema import Connection
from lamella.store.sql import statements
from lamella.store.text import enum_type, literal, name
from lamella_ingest.batch import Column

_ITEMS = "database_name = 'archive' AND schema_name = 'main' AND table_name = 'items'"
_WIDER_NUMBERS = ("BIGINT", "DOUBLE", "DECIMAL(38,18)")


def fitting_type(connection: Connection, column: Column, given: str, stored: str | None) -> str:
    """A type that holds the column's values in `items` and in the view `incoming`, each as it is."""
    if column.levels:
        return enum_type(column.levels)
    if stored in (None, given):
        return given
    assert stored is not None
    value = name(column.name)

    def holds(table: str, condition: str) -> bool:
        return bool(connection.execute(f"SELECT 1 FROM {table} WHERE {condition} LIMIT 1").fetchall())

    def changes(table: str, own: str, other: str) -> bool:
        # By way of text, a double keeps the digits that were typed.
        back = f"try_cast(try_cast({value}::VARCHAR AS {other})::VARCHAR AS {own})"
        return own != other and holds(table, f"{value} IS DISTINCT FROM {back}")

    if {stored, given} == {"FLOAT", "DOUBLE"}:
        return "DOUBLE"
    if not holds("incoming", f"{value} NOTNULL"):
        return stored
    if not holds("archive.items", f"{value} NOTNULL"):
        return given
    kinds = {duckdb.sqltype(kind).id for kind in (stored, given)}
    if kinds <= NUMERIC_TYPES:
        for kind in _WIDER_NUMBERS[bool(kinds & {"decimal", "double", "float"}) :]:
            if not (changes("archive.items", stored, kind) or changes("incoming", given, kind)):
                return kind
        if column.role == "feature":
            raise InputError(
                f"No type of number holds both the stored and the new values of {column.name!r} exactly. "
                "If it is an identifier, ingest everything again with --attribute and --replace."
            )
    return "TIMESTAMP" if {stored, given} == {"DATE", "TIMESTAMP"} else "VARCHAR"


def converted(value: str, own: str, other: str) -> str:
    """SQL for a value of one type in the type that `fitting_type` chose."""
    through_text = own != other and other.startswith(("ENUM", "DECIMAL"))
    return f"{value}{'::VARCHAR' * through_text}::{other}"


def reshape(connection: Connection, before: dict[str, str], types: dict[str, str]) -> None:
    """Give `items` these columns and types in place of those that it has."""
    retyped = {title: kind for title, kind in types.items() if before.get(title, kind) != kind}
    added = {title: kind for title, kind in types.items() if title not in before}
    try:
        if retyped or len(added) > 20:  # Each ALTER copies the list of columns, so many would take long.
            _rebuild(connection, before, retyped, added)
            return
    except (duckdb.ConversionException, duckdb.BinderException, duckdb.DependencyException) as error:
        raise InputError(
            f"What `items` holds does not fit a column's new levels or type. {statements.explain(error)}"
        ) from None
    for title, kind in added.items():
        connection.execute(f"ALTER TABLE archive.items ADD COLUMN {name(title)} {kind}")


def _rebuild(
    connection: Connection, before: dict[str, str], retyped: dict[str, str], added: dict[str, str]
) -> None:
    """DuckDB cannot change a type under an index. So the table is made again from its own definition."""

    def listed(what: str, catalogue: str) -> list[tuple[str, ...]]:
        return connection.execute(f"SELECT {what} FROM {catalogue}() WHERE {_ITEMS}").fetchall()

    ((definition, remark),) = listed("sql, comment", "duckdb_tables")
    indexes = listed("index_name, sql, comment", "duckdb_indexes")
    columns = listed("column_name, comment, is_generated", "duckdb_columns")
    new_columns = "".join(f", {name(title)} {kind}" for title, kind in added.items())
    connection.execute(SAFE_SEARCH_PATH)
    for index, *_ in indexes:
        connection.execute(f"DROP INDEX archive.main.{name(index)}")
    connection.execute("ALTER TABLE archive.items RENAME TO lamella_former_items")
    body = definition[definition.index("(") : definition.rindex(")")]
    connection.execute(f"CREATE TABLE archive.items {body}{new_columns})")
    for title, kind in retyped.items():
        connection.execute(f"ALTER TABLE archive.items ALTER {name(title)} TYPE {kind} USING NULL")
    values = ", ".join(
        f"{converted(name(title), before[title], retyped[title])} AS {name(title)}"
        if title in retyped
        else name(title)
        for title, _, generated in columns
        if not generated
    )
    connection.execute(f"INSERT INTO archive.items BY NAME SELECT {values} FROM archive.lamella_former_items")
    connection.execute("DROP TABLE archive.lamella_former_items")
    for _, creation, _ in indexes:
        connection.execute(creation)
    remarks = {"TABLE archive.items": remark}
    remarks |= {f"COLUMN archive.items.{name(title)}": text for title, text, _ in columns}
    remarks |= {f"INDEX archive.main.{name(index)}": text for index, _, text in indexes}
    for subject, text in remarks.items():
        if text is not None:
            connection.execute(f"COMMENT ON {subject} IS {literal(text)}")


def remarks(connection: Connection) -> dict[str, str | None]:
    """The comment on each column of `items`, by its name in lower case."""
    found = connection.execute(f"SELECT column_name, comment FROM duckdb_columns() WHERE {_ITEMS}").fetchall()
    return {title.casefold(): text for title, text in found}


def put_remark(connection: Connection, title: str, text: str) -> None:
    connection.execute(f"COMMENT ON COLUMN archive.items.{name(title)} IS {literal(text)}")
