from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lamella

LEVELS = ["none", "light", "heavy"]


def _samples(count: int = 120, seed: int = 0) -> pd.DataFrame:
    """Three kinds that differ in `signal` alone, among columns of every sort that say nothing."""
    random = np.random.default_rng(seed)
    kind = np.arange(count) % 3
    return pd.DataFrame(
        {
            "id": [f"s{seed}-{row}" for row in range(count)],
            "signal": kind + random.normal(0, 0.15, count),
            **{f"noise{column}": random.normal(0, 100, count) for column in range(3)},
            "etching": random.choice(LEVELS, count),
            "alloy": random.choice(["steel", "brass", "tin", "lead"], count),
            "coated": random.random(count) < 0.5,
            "hours": np.where(random.random(count) < 0.2, np.nan, random.uniform(1, 9, count)),
            "kind": np.array(["a", "b", "c"])[kind],
        }
    )


@pytest.fixture(scope="session")
def samples():
    return _samples


@pytest.fixture(scope="session")
def make(tmp_path_factory):
    """Makes an archive of a data frame in which `kind` and `hours` are attributes."""

    def build(frame: pd.DataFrame | None = None, index: str | None = "euclidean", path: Path | None = None):
        frame = _samples() if frame is None else frame
        archive = lamella.connect(path or tmp_path_factory.mktemp("learn") / "archive.duckdb")
        ordinal = {"etching": LEVELS} if "etching" in frame else None
        archive.ingest(
            frame,
            attributes=[name for name in ("kind", "hours") if name in frame],
            features=[name for name in ("run", "row", "code") if name in frame.select_dtypes("number")],
            ordinal=ordinal,
        )
        if index:
            archive.index(index)
        return archive

    return build
