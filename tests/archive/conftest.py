"""Small archives, built once and copied for each test."""

import shutil

import numpy as np
import pyarrow as pa
import pytest

import lamella
from tests.archive.support import LEVELS, write_stripes


@pytest.fixture(scope="session")
def rows():
    """Three blobs, with the first row repeated twice at the end."""
    random = np.random.default_rng(0)
    blob = np.arange(150) % 3
    points = random.normal(size=(150, 3)) * [1, 100, 0.01] + np.outer(blob, [7, 0, 0.07])
    points[-2:], blob[-2:] = points[0], blob[0]
    return pa.table(
        {
            "id": [f"r{row}" for row in range(150)],
            **dict(zip("xyz", points.T, strict=True)),
            "label": [f"blob{number}" for number in blob],
            "etching": random.choice(LEVELS, 150),
            "k": np.arange(150) // 10,
        }
    )


@pytest.fixture(scope="session")
def built_table(rows, tmp_path_factory):
    path = tmp_path_factory.mktemp("built") / "table.duckdb"
    with lamella.connect(path) as archive:
        archive.ingest(rows, attributes=["k"], ordinal={"etching": LEVELS})
        for kind in ("euclidean", "laminar", "adaptive"):
            archive.index(kind)
    return path


@pytest.fixture
def path(built_table, tmp_path):
    return shutil.copy2(built_table, tmp_path / "table.duckdb")


@pytest.fixture
def archive(path):
    with lamella.connect(path) as opened:
        yield opened


@pytest.fixture
def empty(tmp_path):
    with lamella.connect(tmp_path / "new.duckdb") as opened:
        yield opened


@pytest.fixture
def folder(tmp_path):
    """Eight images in two subfolders."""
    for number in range(8):
        write_stripes(tmp_path / "images" / "ab"[number % 2] / f"{number}.png", number)
    return tmp_path / "images"
