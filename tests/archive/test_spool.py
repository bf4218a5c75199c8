import numpy as np
import pyarrow as pa
import pytest

import lamella
from lamella.store import items


@pytest.mark.parametrize(("kind", "despite"), [("adaptive", None), ("adaptive", "lot"), ("euclidean", None)])
def test_an_index_is_the_same_when_the_features_wait_in_a_file(tmp_path, monkeypatch, kind, despite):
    rows = np.random.default_rng(0).normal(size=(400, 3))
    rows[300:] = rows[:100]
    rows[5, 1] = np.nan
    rows[[7, 8]] = [[1, 2, 3], [1, 2, 3 + 1e-13]]
    columns = {f"x{at}": column for at, column in enumerate(rows.T)} | {"lot": ["a", "b"] * 200}
    with lamella.connect(tmp_path / "a.duckdb") as archive:
        archive.ingest(pa.table(columns), attributes=["lot"])
        archive.index(kind, despite=despite)
        expected = archive.nearest_many(list(map(str, range(20)))).fetchall()
        monkeypatch.setattr(items, "MOST_IN_MEMORY", 100)
        archive.index(kind, despite=despite)
        assert archive.nearest_many(list(map(str, range(20)))).fetchall() == expected
    assert [path.name for path in tmp_path.iterdir()] == ["a.duckdb"]
