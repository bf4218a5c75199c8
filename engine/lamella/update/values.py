"""Sets attribute values: from a sheet, or one column at a time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from lamella.errors import InputError, NotFoundError, some_of
from lamella.store import item_writes, layout
from lamella.store.layout import Layout
from lamella.store.schema import Connection
from lamella.update.report import IngestReport
from lamella_ingest.batch import Attributes, Column, Role
from lamella_ingest.tables.wording import fold


def storable(attributes: Attributes) -> Attributes:
    """Refuse the one name that `items` cannot have."""
    for column in attributes.columns:
        if column.name.casefold() == "rowid":
            raise InputError(
                "DuckDB reserves the column name `rowid`. Rename it, or make it the id: --id rowid"
            )
    return attributes


def _stored_column(current: Layout, name: str) -> Column | None:
    """A table's list of features is no column of `items`, but its name is taken all the same."""
    groups = current.groups if current.kind == "table" else ()
    lists = (
        Column(g.name, "feature", "numeric") for g in groups if g.width > 1 and fold(g.name) == fold(name)
    )
    return current.find(name) or next(lists, None)


def put_sheet(connection: Connection, sheet: Attributes, report: IngestReport) -> None:
    """A sheet sets attributes, and supplies or corrects what the instrument recorded."""
    current, columns, computed = layout.read(connection), [], []
    for column in storable(sheet).columns:
        role = (_stored_column(current, column.name) or column).role
        if role in ("feature", "measurement"):
            computed.append(column.name)
        else:
            columns.append(replace(column, role="instrument") if role == "instrument" else column)
    if computed:
        reason = f"A sheet cannot set the features or measurements {some_of(computed)}"
        if not columns:
            raise InputError(f"{reason}. Ingest the table itself, or rename the columns.")
        report.notes.append(f"{reason}, so they were left out.")
    from_instrument = [column.name for column in columns if column.role == "instrument"]
    kept = Attributes(sheet.table.drop_columns(computed), tuple(columns))
    report.overwritten += item_writes.put_values(connection, kept, fill_only=from_instrument)
    report.annotated = sheet.table.num_rows
    report.notes += sheet.notes


def put_column(
    connection: Connection, name: str, role: Role, ids: Sequence[str], values: Sequence[Any]
) -> None:
    """Set one column for some items. An existing column must have the same role."""
    if not name.strip() or name.strip().casefold() == "id":
        raise InputError(f"{name!r} cannot be a column's name. Choose another.")
    known = _stored_column(layout.read(connection), name)
    if known and known.role != role:
        raise InputError(f"{known.name!r} is one of the archive's {known.role} columns. Choose another name.")
    if missing := item_writes.missing_ids(connection, ids):
        raise NotFoundError(f"There is no item {some_of(missing)}. Nothing was changed.")
    try:
        array = pa.array(values, from_pandas=True)
        if known and known.scale == "numeric" and pa.types.is_string(array.type):
            array = array.cast(pa.float64())
    except (pa.ArrowException, TypeError, OverflowError):
        wanted = "numbers" if known and known.scale == "numeric" else "all text, all numbers or all yes/no"
        raise InputError(f"The values for {name!r} must be {wanted}.") from None
    if array.type == pa.null() or (known and known.levels):
        array = array.cast(pa.string())
    if known and known.levels and (unknown := set(array.drop_null().to_pylist()) - set(known.levels)):
        raise InputError(
            f"{some_of(sorted(unknown))} is no level of {name}. Use {some_of(known.levels, 20)}."
        )
    numeric = pa.types.is_integer(array.type) or pa.types.is_floating(array.type)
    column = known or Column(name.strip(), role, "numeric" if numeric else "categorical")
    table = pa.table({"id": pa.array(ids, pa.string()), column.name: array})
    item_writes.put_values(connection, storable(Attributes(table, (column,))))
