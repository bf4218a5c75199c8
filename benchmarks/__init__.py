"""Measurements of quality and speed. Run one with `bin/bench NAME`."""

import os
from pathlib import Path

DATA = Path(os.environ.get("LAMELLA_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
"""The real data sets, which are other people's and so are kept outside the project."""


def snapshot_of(archive):
    """The insides of an archive with one collection, which peers and oracles start from."""
    return archive._reader.current().choose(None)
