"""P@10 / mAP on tables whose levels and categories are given with `--feature`, beside Gower's distance."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import lamella
from benchmarks import DATA
from benchmarks.baselines import figures, print_header, print_row
from benchmarks.datasets import MOST_ROWS
from benchmarks.retrieval import QUERIES
from lamella.progress import silent
from lamella.validation.scores import retrieval_scores


def gower(table: pd.DataFrame, schema: dict, queries: np.ndarray) -> np.ndarray:
    """The mean, over the columns that both rows have, of a mismatch or of a difference over the range."""
    total, counts = np.zeros((2, len(queries), len(table)))
    for name, column in table.items():
        kind, levels = schema[name]["type"], schema[name].get("levels") or column.dropna().unique()
        values = column if kind == "numeric" else column.map({level: at for at, level in enumerate(levels)})
        values = values.to_numpy(float)
        apart = np.abs(values[queries, None] - values)
        apart = np.minimum(apart, 1) if kind == "categorical" else apart / np.ptp(values[~np.isnan(values)])
        total, counts = total + np.nan_to_num(apart), counts + ~np.isnan(apart)
    return total / counts


def adaptive(table: pd.DataFrame, schema: dict, queries: np.ndarray) -> np.ndarray:
    with tempfile.TemporaryDirectory() as scratch:
        table.to_csv(Path(scratch) / "table.csv", index=False)
        with lamella.connect(Path(scratch) / "a.duckdb", progress=silent) as archive:
            archive.ingest(
                Path(scratch) / "table.csv",
                features=[name for name in table if schema[name]["type"] != "numeric"],
                text=[name for name in table if schema[name]["type"] == "categorical"],
                ordinal={name: schema[name]["levels"] for name in table if "levels" in schema[name]},
            )
            archive.index()
            return archive.distances(list(map(str, queries)))


def main() -> None:
    print_header("mixed", ["Gower", "adaptive"])
    rows = []
    for name, schema in json.loads((DATA / "mixed" / "schema.json").read_text()).items():
        table = pd.read_csv(DATA / "mixed" / f"{name}.csv").drop(columns="id")
        table = table.drop_duplicates(table.columns.drop("label")).sample(frac=1, random_state=0)[:MOST_ROWS]
        labels, queries = table.pop("label"), np.arange(min(QUERIES, len(table)))
        found = (
            retrieval_scores(each(table, schema, queries), queries, labels) for each in (gower, adaptive)
        )
        rows.append([np.nanmean(scores, axis=1) for scores in found])
        print_row(name, map(figures, rows[-1]))
    print_row("**mean**", map(figures, np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
