import shutil

import numpy as np
import pandas as pd
import pytest

import lamella
from tests.archive.support import LEVELS

METRICS = ["adaptive", "euclidean", "mixed"]


def make_frame(count=240, seed=0):
    """Three kinds, a strength that follows x and y, and a level that follows the strength."""
    random = np.random.default_rng(seed)
    kind = np.arange(count) % 3
    points = (
        random.normal(size=(count, 5))
        + np.outer(kind, [7, 0, 7, 0, 0])
        + np.outer(kind == 1, [0, 0, 0, 7, 0])
    )
    strength = 500 + 10 * points[:, 0] + 60 * points[:, 1] + random.normal(0, 8, count)
    return pd.DataFrame(
        {
            "id": [f"r{row}" for row in range(count)],
            **dict(zip("xyzuv", points.T, strict=True)),
            "kind": np.array(["a", "b", "c"])[kind],
            "strength": strength,
            "etching": np.array(LEVELS)[np.digitize(strength, [530, 610])],
            "lot": [f"lot{row // 12}" for row in range(count)],
        }
    )


@pytest.fixture(scope="session")
def frame():
    return make_frame()


@pytest.fixture(scope="session")
def built(frame, tmp_path_factory):
    path = tmp_path_factory.mktemp("questions") / "rows.duckdb"
    with lamella.connect(path) as archive:
        archive.ingest(frame, attributes=["strength"], ordinal={"etching": LEVELS})
        archive.index("euclidean")
        archive.index()
        archive.learn(weights={"geodesic": 1, "x": 0.5, "kind": 0.1}, name="mixed")
        archive.default_metric = "adaptive"
    return path


@pytest.fixture
def path(built, tmp_path):
    return shutil.copy2(built, tmp_path / "rows.duckdb")


@pytest.fixture
def archive(path):
    with lamella.connect(path) as opened:
        yield opened


@pytest.fixture(params=METRICS)
def metric(request):
    return request.param


@pytest.fixture
def make(tmp_path):
    def build(source, index="euclidean", **options):
        archive = lamella.connect(tmp_path / f"{len(list(tmp_path.iterdir()))}.duckdb")
        archive.ingest(source, **options)
        if index:
            archive.index(index)
        return archive

    return build
