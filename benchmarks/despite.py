"""`index --despite`: the magnification of steel micrographs, and batches added to tables."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import lamella
from benchmarks import DATA, datasets
from benchmarks.baselines import figures, print_header, print_row
from lamella.validation.scores import retrieval_scores


def _scores(archive: lamella.Archive, rows: pd.DataFrame, column: str, group: str | None) -> list[str]:
    distances, everyone = archive.distances(list(rows.index), list(rows.index)), np.arange(len(rows))
    groups = None if group is None else rows[group].to_numpy(str)
    scores = np.nanmean(
        retrieval_scores(distances, everyone, rows["label"].to_numpy(str), groups=groups), axis=1
    )
    np.fill_diagonal(distances, np.inf)
    values = rows[column].to_numpy()
    return [figures(scores), f"{np.mean(values[distances.argmin(axis=1)] == values):.2f}"]


def steel(archive: lamella.Archive) -> None:
    sheet = DATA / "uhcs" / "sheet.csv"
    archive.ingest(DATA / "uhcs" / "images", sheet=sheet)
    print_header(
        "uhcs, despite", ["P@10 / mAP without the query's specimen", "Nearest has its magnification"]
    )
    for column in ("", "um_per_px", "magnification", "detector"):
        archive.index(despite=column)
        print_row(
            column or "nothing",
            _scores(archive, pd.read_csv(sheet, index_col="file"), "um_per_px", "specimen"),
        )


def batches(archive: lamella.Archive) -> None:
    """Four batches, each shifted by about a standard deviation in every column."""
    print_header("Table", ["mAP, clean", "With batches", "Despite them"])
    for data in datasets.tables():
        if data.name in ("dry_bean", "pendigits", "segment"):
            random, clean = np.random.default_rng(0), data.features[:800]
            batch = random.integers(4, size=len(clean))
            shifted = clean + (random.normal(size=(4, clean.shape[1])) * clean.std(axis=0))[batch]
            cells = []
            for at, (features, despite) in enumerate([(clean, ""), (shifted, ""), (shifted, "batch")]):
                rows = pd.DataFrame(features).add_prefix("f").assign(batch=[f"b{n}" for n in batch])
                rows.index = [f"{data.name} {at} {n}" for n in range(len(rows))]
                archive.ingest(rows.reset_index(names="id"), collection=f"{data.name} {at}")
                archive.index(despite=despite, collection=f"{data.name} {at}")
                scores = _scores(archive, rows.assign(label=data.labels[:800]), "batch", None)
                cells.append(scores[0].split(" / ")[1])
            print_row(data.name, cells)


if __name__ == "__main__":
    for part in (steel, batches):
        with tempfile.TemporaryDirectory() as scratch, lamella.connect(Path(scratch) / "a.duckdb") as opened:
            part(opened)
