"""The registry of metrics, and their typed settings."""

import gzip
import json
from pathlib import Path

import duckdb
import numpy as np
import pytest

import lamella
from lamella import metric_kinds
from lamella.errors import ArchiveError, InputError
from lamella.index.records import Model
from lamella.index.settings import Settings
from lamella.metric_kinds import KINDS, MetricKind
from lamella.metrics.euclidean import EuclideanMetric

ROWS = np.random.default_rng(0).normal(size=(30, 3)) * [1, 10, 100]


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_the_code_that_a_kind_names_exists(kind):
    assert all(callable(kind.load(part)) for part in ("metric", "fit", "placer") if getattr(kind, part))


def test_settings_of_format_1_are_written_back_under_the_same_keys(tmp_path):
    packed = Path(__file__).parents[1] / "archive" / "formats" / "1.duckdb.gz"
    (path := tmp_path / "old.duckdb").write_bytes(gzip.decompress(packed.read_bytes()))
    with duckdb.connect(path, read_only=True) as stored:
        rows = stored.execute("SELECT kind, settings FROM metrics").fetchall()
    assert {kind for kind, _ in rows} >= {"adaptive", "laminar"}
    for kind, text in rows:
        again = json.loads(KINDS[kind].settings.from_json(text).to_json())
        for key, value in json.loads(text).items():
            assert value.items() <= again[key].items() if isinstance(value, dict) else value == again[key]


@pytest.fixture
def with_a_new_kind(tmp_path, monkeypatch):
    """An archive whose default metric is of a kind that the test has registered."""
    code = {
        "lamella.metrics.raw:fit": lambda *_: Model("raw", 1.0, Settings(), {}),
        "lamella.metrics.raw:load": lambda name, _, snapshot: EuclideanMetric(name, snapshot.features),
    }
    resolve = metric_kinds.resolve_name
    monkeypatch.setattr(metric_kinds, "resolve_name", lambda name: code.get(name) or resolve(name))
    monkeypatch.setitem(KINDS, "raw", MetricKind("raw", Settings, "raw:load", "raw:fit", summary="unscaled"))
    with lamella.connect(tmp_path / "a.duckdb") as archive:
        archive.ingest(ROWS)
        archive.index("euclidean")
        archive.index("raw")
    return tmp_path / "a.duckdb"


def test_a_registered_kind_needs_no_other_change(with_a_new_kind):
    with lamella.connect(with_a_new_kind) as archive:
        expected = np.sort(np.linalg.norm(ROWS - ROWS[0], axis=1))[1:4]
        np.testing.assert_allclose(archive.nearest("0", 3).distances, expected, rtol=1e-6)
        assert ("metric", "raw", "raw: unscaled; the default") in archive.info().rows()
        archive.remove(["5"])
        archive.compact()
        archive.check()


def test_an_unknown_kind_is_refused_and_can_be_dropped(with_a_new_kind, monkeypatch):
    monkeypatch.delitem(KINDS, "raw")
    with lamella.connect(with_a_new_kind) as archive:
        with pytest.raises(InputError, match="no kind of index 'raw'"):
            archive.index("raw")
        with pytest.raises(ArchiveError, match="of the kind 'raw'"):
            archive.nearest("0")
        archive.remove_metric("raw")
        assert len(archive.nearest("0", 3).ids) == 3
