"""Measurements of quality and speed. Run one with `bin/bench NAME`."""

import os
from pathlib import Path

DATA = Path(os.environ.get("LAMELLA_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
"""The real data sets, which are other people's and so are kept outside the project."""
