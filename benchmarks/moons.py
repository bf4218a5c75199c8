"""Times `index --kind laminar` on 1,500 moons, beside the authors' package if it is installed.

That package pins NumPy 1, so add it without its pins:
    pip install --no-deps laminar-learn==1.0.0 tqdm
"""

import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from sklearn.datasets import make_moons

import lamella
from benchmarks.speed import LAMELLA, process


def standard_moons() -> np.ndarray:
    points = make_moons(1500, noise=0.07, random_state=0)[0]
    return (points - points.mean(axis=0)) / points.std(axis=0)


def time_lamella(points: np.ndarray) -> None:
    with tempfile.TemporaryDirectory() as scratch, lamella.connect(Path(scratch, "a.duckdb")) as archive:
        archive.ingest(points)
        whole = min(
            process(*LAMELLA, "index", Path(scratch, "a.duckdb"), "--kind", "laminar")[0] for _ in "ab"
        )
        archive.index("laminar")
        started = time.perf_counter()
        archive.index("laminar")
        warm = time.perf_counter() - started
        (nats,) = archive.sql("SELECT (settings ->> 'nats')::DOUBLE FROM metrics").fetchone()
    print(f"Lamella: {whole:.1f} s as a command, {warm:.1f} s without imports, {nats:.3f} nats")


def time_peer(points: np.ndarray) -> None:
    import torch
    from LAMINAR import LAMINAR

    started, cpu = time.perf_counter(), time.process_time()
    LAMINAR(torch.tensor(points, dtype=torch.float32))
    elapsed, cpu = time.perf_counter() - started, time.process_time() - cpu
    print(f"laminar-learn: {elapsed:.0f} s without imports ({cpu:.0f} s of CPU)")


if __name__ == "__main__":
    time_lamella(standard_moons())
    if find_spec("LAMINAR"):
        time_peer(standard_moons())
