"""Keeps the finished images of an unfinished ingest."""

import json
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from lamella.arrays import Floats
from lamella.store.arrow_view import arrow_view
from lamella.store.schema import Connection

Staged = tuple[Floats, dict[str, Any], bytes]
"""An image's features, column values and preview."""


def read(connection: Connection) -> dict[str, Staged]:
    found = connection.execute("SELECT recipe, vector, measured FROM archive.staged_images").fetchnumpy()
    staged = {}
    for recipe, vector, measured in zip(*found.values(), strict=True):
        values = json.loads(measured)
        staged[recipe] = np.asarray(vector), values, b64decode(values.pop("preview", ""))
    return staged


def add(connection: Connection, images: Mapping[str, Staged]) -> None:
    rows = [
        {
            "recipe": recipe,
            "vector": vector,
            "measured": json.dumps(values | {"preview": b64encode(jpeg).decode()}),
        }
        for recipe, (vector, values, jpeg) in images.items()
    ]
    with arrow_view(connection, pa.Table.from_pylist(rows)):
        connection.execute("INSERT INTO archive.staged_images BY NAME FROM incoming")


def discard(connection: Connection, recipes: Sequence[str]) -> None:
    query = "DELETE FROM archive.staged_images WHERE recipe IN (SELECT unnest(?::VARCHAR[]))"
    connection.execute(query, [list(recipes)])


def clear(connection: Connection) -> None:
    connection.execute("DELETE FROM archive.staged_images")
