"""Work on a real Dask scheduler and two worker processes, all on loopback."""

import os
import signal

import pytest
from distributed import Client, LocalCluster

import lamella
from tests.archive.support import stock, write_stripes

TABLES = ("items", "features", "nodes", "edges")


def test_a_cluster_that_loses_a_worker_makes_the_same_archive(tmp_path):
    for number in range(40):
        write_stripes(tmp_path / "images" / f"{number}.png", number)
    local = lamella.connect(tmp_path / "local.duckdb")
    local.ingest(tmp_path / "images")
    local.index()

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        workers = list(client.run(os.getpid).values())

        def kill_one(stage, done, total):
            if done == 2 and len(workers) == 2:
                os.kill(workers.pop(), signal.SIGKILL)

        remote = lamella.connect(tmp_path / "remote.duckdb", progress=kill_one)
        remote.ingest(tmp_path / "images", scheduler=cluster.scheduler_address)
        remote.index(scheduler=cluster.scheduler_address)
        assert len(workers) == 1
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0
    for table in TABLES:
        assert stock(tmp_path / "remote.duckdb", f"FROM {table}") == stock(
            tmp_path / "local.duckdb", f"FROM {table}"
        )


def test_a_scheduler_without_workers_is_an_error(empty, folder, monkeypatch):
    monkeypatch.setattr("lamella.scheduler.CONNECT_SECONDS", 3)
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster,
        pytest.raises(lamella.InputError, match="scheduler"),
    ):
        empty.ingest(folder, scheduler=cluster.scheduler_address)
