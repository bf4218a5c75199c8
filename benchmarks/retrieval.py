"""P@10 / mAP of the unsupervised distances, beside Euclidean and diffusion ranking."""

import argparse

import numpy as np

from benchmarks.baselines import Distance, compare, diffusion, euclidean, geodesic, imputed_euclidean
from benchmarks.datasets import COLLECTIONS, MOST_ROWS, Dataset, cut
from benchmarks.dirt import compare_dirty
from lamella.validation.scores import retrieval_scores

QUERIES = 300
DISTANCES = {
    "Euclidean": euclidean,
    "diffusion": diffusion,
    "laminar": geodesic("laminar"),
    "adaptive": geodesic("adaptive"),
}
WITH_DIRT = {"imputed Euclidean": imputed_euclidean, "adaptive": geodesic("adaptive")}


def score(data: Dataset, distance: Distance) -> list[float]:
    queries = np.arange(min(QUERIES, len(data.labels)))  # the rows are shuffled
    return [np.nanmean(part) for part in retrieval_scores(distance(data, queries), queries, data.labels)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=COLLECTIONS, default=list(COLLECTIONS))
    parser.add_argument("--seed", type=int, default=0, help="draws other rows and queries")
    parser.add_argument("--dirty", action="store_true", help="with gaps, noise, a category and wild cells")
    parser.add_argument("--rows", type=int, default=MOST_ROWS, help="the most items of a set")
    arguments = parser.parse_args()
    for name in arguments.only:
        sets = (cut(data, arguments.rows) for data in COLLECTIONS[name](arguments.seed))
        if not arguments.dirty:
            compare(name, sets, DISTANCES, score)
        elif name in ("tables", "held-out"):
            compare_dirty(name, sets, WITH_DIRT, score, arguments.seed)


if __name__ == "__main__":
    main()
