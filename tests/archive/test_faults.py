"""Kills, Ctrl-C, a full disk and a memory cap."""

import resource
import signal

import numpy as np
import pytest
from PIL import Image

import lamella
from benchmarks import faults
from benchmarks.faults import state, trial_outcomes
from tests.archive.support import python, run, stock


@pytest.mark.parametrize(("signal_number", "count"), [(signal.SIGKILL, 8), (signal.SIGINT, 4)])
def test_a_blow_at_a_random_moment_leaves_the_old_or_the_new_state(tmp_path, signal_number, count):
    outcomes = trial_outcomes(tmp_path, count, signal_number)
    assert outcomes.total() == count
    assert {outcome for _, outcome in outcomes} <= {"old", "new"}
    assert stock(tmp_path / "trial.duckdb", "SELECT count(*) > 0 FROM items") == [(True,)]


def test_a_signal_that_stops_nothing_is_no_trial(tmp_path, monkeypatch):
    monkeypatch.setattr(faults, "ATTEMPTS", 1)
    with pytest.raises(RuntimeError, match="no signal stopped ingest"):
        trial_outcomes(tmp_path, 4, signal.SIGCONT)


def limited(limit, size):
    return {"preexec_fn": lambda: resource.setrlimit(limit, (size, size))}


@pytest.mark.parametrize("spare_bytes", [-1_000_000, 0, 1_000_000, 3_000_000])
def test_a_full_disk_loses_nothing(empty, tmp_path, spare_bytes):
    path, random = tmp_path / "new.duckdb", np.random.default_rng(0)
    empty.ingest(random.normal(size=(50, 8)))
    empty.index("euclidean")
    old = state(path)
    np.save(tmp_path / "more.npy", random.normal(size=(40_000, 8)))
    result = run(
        "ingest",
        path,
        tmp_path / "more.npy",
        **limited(resource.RLIMIT_FSIZE, path.stat().st_size + spare_bytes),
    )
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "File too large" in result.stderr
    assert state(path) == old
    assert empty.ingest(tmp_path / "more.npy").added == 40_000


def test_a_commit_that_only_reached_the_log_counts(archive, path):
    archive.nearest("r1")
    stock(path, "PRAGMA disable_checkpoint_on_shutdown; DELETE FROM items WHERE k > 0")
    assert path.with_suffix(".duckdb.wal").exists()
    assert len(archive.nearest("r1", 50)) == 9


def test_input_past_the_limits_is_refused_under_a_memory_cap(path, tmp_path):
    cap = limited(resource.RLIMIT_DATA, 2 << 30)
    Image.new("1", (40_000, 40_000)).save(tmp_path / "huge.png")
    names = range(200_000)
    (tmp_path / "wide.csv").write_text(",".join(f"c{n}" for n in names) + "\n" + ",".join(map(str, names)))
    for source, word in [("huge.png", "pixels"), ("wide.csv", "columns")]:
        result = run("ingest", tmp_path / "a.duckdb", tmp_path / source, **cap)
        assert result.returncode == 1
        assert word in result.stderr
        assert "Traceback" not in result.stderr
    assert run("nearest", path, "r1", "-k", 10**15, "--format", "csv", **cap).stdout.count("\n") == 150
    with pytest.raises(lamella.InputError, match="past the limit"):
        lamella.connect(path).nearest_many(["r1"] * 4_000_000, 149)


def test_ctrl_c_stops_a_long_statement_and_frees_the_file(path):
    code = """
import os, signal, sys, threading, lamella
archive = lamella.connect(sys.argv[1])
archive.sql("FROM items")
threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    archive.sql("SELECT count(*) FROM range(10_000_000_000_000) WHERE range % 7 = 1")
except KeyboardInterrupt:
    print(archive.remove("r1"))
"""
    assert python(code, path).communicate()[0] == "1\n"
