"""Do the steel specimens that were cooled alike find one another, by their micrographs alone?"""

import tempfile
from pathlib import Path

import numpy as np

import lamella
from benchmarks import DATA
from lamella.validation.scores import retrieval_scores

PEERS = {
    "mean of all pairs": np.mean,
    "closest pair": np.min,
    "Hausdorff": lambda pairs: max(pairs.min(axis=0).max(), pairs.min(axis=1).max()),
}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, lamella.connect(Path(folder, "steel.duckdb")) as archive:
        archive.ingest(DATA / "uhcs" / "images", sheet=DATA / "uhcs" / "sheet.csv", sample="specimen")
        archive.index()
        archive.learn(weights={"images": 1}, collection="samples")
        listed = "SELECT sample, list(id), mode(cool_method), mode(label) FROM items WHERE sample NOTNULL"
        names, images, *labels = zip(*archive.sql(f"{listed} GROUP BY 1 ORDER BY 1").rows(), strict=True)
        matrices = {"Lamella (Chamfer)": archive.distances(names, names)}
        for name, join in PEERS.items():
            matrices[name] = np.array([[join(archive.distances(a, b)) for b in images] for a in images])
    matrices["chance"] = np.random.default_rng(0).random((200 * len(names), len(names)))
    print(f"{len(names)} specimens. P@1 / mAP by cooling method, and by commonest microconstituent:")
    for name, matrix in matrices.items():
        scores = (retrieval_scores(matrix, np.arange(len(matrix)) % len(names), each, 1) for each in labels)
        print(
            f"{name:20}", *("{:.2f} / {:.2f}".format(*np.nanmean(pair, axis=1)) for pair in scores), sep="   "
        )


if __name__ == "__main__":
    main()
