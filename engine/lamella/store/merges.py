"""Moves values between the rows of `items`, in the columns' own types."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lamella.store.schema import Connection
from lamella.store.text import name


class Move(NamedTuple):
    column: str
    source: str
    target: str
    factor: float | None
    """Multiplies a number on its way."""


def move_cells(connection: Connection, moves: Sequence[Move]) -> None:
    for column, scaled in {(move.column, move.factor is not None) for move in moves}:
        own = [move[1:] for move in moves if (move.column, move.factor is not None) == (column, scaled)]
        value = f"copy.{name(column)}" + " * moves.factor" * scaled
        connection.execute(
            f"UPDATE archive.items AS kept SET {name(column)} = {value} "
            "FROM (SELECT unnest(?) AS source, unnest(?) AS target, unnest(?::DOUBLE[]) AS factor) AS moves "
            "JOIN archive.items AS copy ON copy.id = moves.source WHERE kept.id = moves.target",
            list(map(list, zip(*own, strict=True))),
        )


def replace_values(connection: Connection, column: str, new_by_old: Mapping[str, str]) -> None:
    connection.execute(
        f"UPDATE archive.items AS kept SET {name(column)} = pairs.new "
        "FROM (SELECT unnest(?::VARCHAR[]) AS old, unnest(?::VARCHAR[]) AS new) AS pairs "
        f"WHERE kept.{name(column)} = pairs.old",
        [list(new_by_old), list(new_by_old.values())],
    )
