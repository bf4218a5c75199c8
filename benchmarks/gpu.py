"""Times the flow and `index` on the CPU and on CUDA, and shows how far their results differ."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import lamella
from benchmarks.moons import standard_moons
from benchmarks.speed import LAMELLA, generated, process
from lamella.flow.train import train_flow
from lamella.index.constants import CURRENT
from lamella.index.records import Model
from lamella.index.settings import GraphSettings
from lamella.metrics.geodesic import adaptive, laminar
from lamella.metrics.geodesic.geometry import describe_all

DEVICES = ("cpu", "cuda")
SCHEDULES = {"adaptive": adaptive.SCHEDULE, "laminar": laminar.SCHEDULE}


def compare_flows(kind: str, points: np.ndarray, count: int) -> None:
    many = np.resize(points, (count, points.shape[1])).astype(np.float32)
    flows, tensors = [], []
    for device in DEVICES:
        for _ in ("warm-up", "timed"):
            started = time.perf_counter()
            flow = train_flow(
                points, 0, SCHEDULES[kind], CURRENT.solver, np.random.default_rng(0), device=device
            )
            training = time.perf_counter() - started
        flows.append(flow)
        model = Model(
            kind, 1, GraphSettings(solver_steps=flows[0].steps, constants=CURRENT), flows[0].weights
        )
        describe_all(model, many[:1000], device, None, in_ball=kind == "laminar")
        started = time.perf_counter()
        tensors.append(describe_all(model, many, device, None, in_ball=kind == "laminar").tensors)
        print(
            f"{kind}, {points.shape[1]} axes, {device}: training {training:.2f} s to {flow.nats:.4f} nats; "
            f"{count:,} tensors {time.perf_counter() - started:.2f} s"
        )
    gaps = np.abs(tensors[0] - tensors[1]).max(axis=1) / np.abs(tensors[0]).max(axis=1)
    print(f"  One flow's tensors differ by at most {gaps.max():.1g} of their size.")


def compare_indexes(count: int) -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        lamella.connect(path := Path(scratch, "a.duckdb")) as archive,
    ):
        archive.ingest(generated(count, 16))
        archive.index(device="cpu")  # Compiles the kernels.
        for device in DEVICES:
            took, _ = process(*LAMELLA, "index", path, "--device", device, "--name", device)
            print(f"`lamella index`, {count:,} x 16, {device}: {took:.1f} s")
        ours, theirs = (archive.nearest_many(archive.ids[:1000], metric=device).ids for device in DEVICES)
        shared = np.mean([len(set(a) & set(b)) / len(a) for a, b in zip(ours, theirs, strict=True)])
        print(f"  {shared:.2%} of the ten nearest neighbours are the same.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1_000_000)
    items = parser.parse_args().items
    compare_flows("laminar", standard_moons(), items)
    sheets = generated(20_000, 8)
    compare_flows("adaptive", sheets - sheets.mean(axis=0), items)
    compare_indexes(items)
