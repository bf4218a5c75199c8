"""Work on a real Dask scheduler and two worker processes, all on loopback."""

import os
import signal
from functools import partial

import numpy as np
import pytest
from distributed import Client, LocalCluster

import lamella
from tests.archive.support import stock, write_stripes
from tests.curves.support import lines, substance

TABLES = ("items", "features", "nodes", "edges")


def cluster_of_two(folder):
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(folder)}
    return LocalCluster(n_workers=2, threads_per_worker=1, **options)


def executed(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_a_cluster_that_loses_a_worker_makes_the_same_archive(tmp_path):
    for number in range(40):
        write_stripes(tmp_path / "images" / f"{number}.png", number)
    local = lamella.connect(tmp_path / "local.duckdb")
    local.ingest(tmp_path / "images")
    local.index()

    with cluster_of_two(tmp_path) as cluster, Client(cluster) as client:
        workers = list(client.run(os.getpid).values())

        def kill_one(stage, done, total):
            if done == 2 and len(workers) == 2:
                os.kill(workers.pop(), signal.SIGKILL)

        remote = lamella.connect(tmp_path / "remote.duckdb", progress=kill_one)
        remote.ingest(tmp_path / "images", scheduler=cluster.scheduler_address)
        remote.index(scheduler=cluster.scheduler_address)
        assert len(workers) == 1
        assert executed(client) > 0
    for table in TABLES:
        assert stock(tmp_path / "remote.duckdb", f"FROM {table}") == stock(
            tmp_path / "local.duckdb", f"FROM {table}"
        )


def test_a_cluster_describes_spectra_and_parts_as_this_machine_does(networks, tmp_path):
    x = np.arange(450, 3200, 4)
    (tmp_path / "spectra").mkdir()
    for number in range(6):
        write_stripes(tmp_path / "images" / f"{number}.png", number)
        (tmp_path / "spectra" / f"{number}.csv").write_text(lines(x, substance(number)(x)))

    def answers(name, tasks_done, **where):
        with lamella.connect(tmp_path / name) as archive:
            archive.ingest(tmp_path / "images", collection="sem")
            archive.ingest(tmp_path / "spectra", curves=True, collection="ftir", **where)
            after_spectra = tasks_done()
            archive.index(collection="ftir")
            archive.index("euclidean", collection="sem", regions=True, **where)
            places = archive.locate("0.png", (8, 8, 32, 32))
            found = archive.nearest("0.csv").distances.tolist(), places.ids, places.boxes.tolist()
            return found, after_spectra, tasks_done()

    with cluster_of_two(tmp_path) as cluster, Client(cluster) as client:
        local = answers("local.duckdb", partial(executed, client))
        remote = answers("remote.duckdb", partial(executed, client), scheduler=cluster.scheduler_address)
    assert local[0] == remote[0]
    assert 0 == local[2] < remote[1] < remote[2]


def test_a_scheduler_without_workers_is_an_error(empty, folder, monkeypatch):
    monkeypatch.setattr("lamella.scheduler.CONNECT_SECONDS", 3)
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster,
        pytest.raises(lamella.InputError, match="scheduler"),
    ):
        empty.ingest(folder, scheduler=cluster.scheduler_address)
