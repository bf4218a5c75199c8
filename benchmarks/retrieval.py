"""P@10 / mAP of the unsupervised distances, beside Euclidean and diffusion ranking."""

import argparse

import numpy as np

from benchmarks.baselines import Distance, compare, diffusion, euclidean, geodesic
from benchmarks.datasets import COLLECTIONS, Dataset
from lamella.quality import retrieval_scores

QUERIES = 300
DISTANCES = {
    "Euclidean": euclidean,
    "diffusion": diffusion,
    "laminar": geodesic("laminar"),
    "adaptive": geodesic("adaptive"),
}


def score(data: Dataset, distance: Distance) -> list[float]:
    queries = np.arange(min(QUERIES, len(data.labels)))  # the rows are shuffled
    return [np.nanmean(part) for part in retrieval_scores(distance(data, queries), queries, data.labels)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=COLLECTIONS, default=list(COLLECTIONS))
    parser.add_argument("--seed", type=int, default=0, help="draws other rows and queries")
    arguments = parser.parse_args()
    for name in arguments.only:
        compare(name, COLLECTIONS[name](arguments.seed), DISTANCES, score)


if __name__ == "__main__":
    main()
