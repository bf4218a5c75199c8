"""Lets SQL read an Arrow table as a view."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from lamella.store.schema import Connection

if TYPE_CHECKING:
    import pyarrow as pa


@contextmanager
def arrow_view(connection: Connection, table: pa.Table, name: str = "incoming") -> Iterator[None]:
    """The view `name` exists inside the block.

    DuckDB keeps a registered object until the transaction ends. So it gets a holder, and emptying that
    frees the table's memory.
    """
    holder = _Holder(table)
    connection.register(name, holder)
    yield
    connection.unregister(name)
    del holder.table


class _Holder:
    def __init__(self, table: pa.Table) -> None:
        self.table = table

    def __arrow_c_schema__(self) -> Any:
        return self.table.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self.table.__arrow_c_stream__(requested_schema)
