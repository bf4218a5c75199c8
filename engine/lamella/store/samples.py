"""How items are tied to samples: by their column `sample`, which holds an id of the collection `samples`."""

import json
from dataclasses import asdict, dataclass, field

from lamella.store import settings
from lamella.store.schema import Connection

COLLECTION, COLUMN = "samples", "sample"


@dataclass
class Ties:
    by: dict[str, str] = field(default_factory=dict)
    """For each collection whose items belong to samples: the column that names them, `folder` or `id`."""
    described: list[str] = field(default_factory=list)
    """The columns that a sheet has given to samples, which their items show too."""


def read(connection: Connection) -> Ties:
    return Ties(**json.loads(settings.get(connection, "samples") or "{}"))


def write(connection: Connection, ties: Ties) -> None:
    settings.put(connection, "samples", json.dumps(asdict(ties)))


def remove_namesakes(connection: Connection) -> None:
    """After samples were deleted: under `--sample id` an item is its sample, and goes with it."""
    if not (named := [collection for collection, by in read(connection).by.items() if by == "id"]):
        return
    before, now = (
        f"SELECT id FROM archive.{t} WHERE collection = '{COLLECTION}'" for t in ("item_keys", "items")
    )
    # Where a sample has appeared too, SQL may only have changed an id.
    connection.execute(
        f"""DELETE FROM archive.items WHERE collection IN (SELECT unnest(?::VARCHAR[]))
        AND NOT EXISTS ({now} EXCEPT {before}) AND (id, {COLUMN}) IN (
            SELECT (id, value) FROM archive.derived_cells
            WHERE name = '{COLUMN}' AND value IN ({before} EXCEPT {now})
        )""",
        [named],
    )
