import pyarrow as pa
import pytest

import lamella
from tests.unmix.support import TWO_THETA, WAVENUMBERS, phase, specimen


def library(folder, x, **columns):
    archive = lamella.connect(folder / "library.duckdb", progress=None)
    archive.ingest(pa.table({**columns, "x": [x] * len(columns["id"])}), curves=True)
    archive.index()
    return archive


@pytest.fixture(scope="session")
def infrared(tmp_path_factory):
    """Twenty substances, m0 to m19, each with the specimens a and b."""
    pairs = [(number, letter) for number in range(20) for letter in "ab"]
    with library(
        tmp_path_factory.mktemp("infrared"),
        WAVENUMBERS,
        id=[f"{number}{letter}" for number, letter in pairs],
        mineral=[f"m{number}" for number, _ in pairs],
        y=[specimen(*pair) for pair in pairs],
    ) as archive:
        yield archive


@pytest.fixture(scope="session")
def powders(tmp_path_factory):
    ids, rows = [f"p{number}" for number in range(30)], [phase(number) for number in range(30)]
    with library(tmp_path_factory.mktemp("powders"), TWO_THETA, id=ids, y=rows) as archive:
        yield archive
