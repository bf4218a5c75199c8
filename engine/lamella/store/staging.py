"""Keeps the finished images of an unfinished ingest."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from lamella.arrays import Floats
from lamella.store.schema import Connection

Staged = tuple[Floats, dict[str, Any]]
"""An image's features and column values."""


def read(connection: Connection) -> dict[str, Staged]:
    found = connection.execute("SELECT recipe, vector, measured FROM archive.staged_images").fetchnumpy()
    return {
        recipe: (np.asarray(vector), json.loads(measured))
        for recipe, vector, measured in zip(*found.values(), strict=True)
    }


def add(connection: Connection, images: Mapping[str, Staged]) -> None:
    rows = [
        {"recipe": recipe, "vector": vector, "measured": json.dumps(values)}
        for recipe, (vector, values) in images.items()
    ]
    connection.register("incoming", pa.Table.from_pylist(rows))
    connection.execute("INSERT INTO archive.staged_images BY NAME FROM incoming")
    connection.unregister("incoming")


def discard(connection: Connection, recipes: Sequence[str]) -> None:
    query = "DELETE FROM archive.staged_images WHERE recipe IN (SELECT unnest(?::VARCHAR[]))"
    connection.execute(query, [list(recipes)])
