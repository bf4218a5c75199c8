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
    """The columns that a sheet has given to samples, which their items take over."""


def read(connection: Connection) -> Ties:
    return Ties(**json.loads(settings.get(connection, "samples") or "{}"))


def write(connection: Connection, ties: Ties) -> None:
    settings.put(connection, "samples", json.dumps(asdict(ties)))
