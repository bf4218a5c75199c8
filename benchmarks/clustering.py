"""k-medoids on shaped point sets: the mean Jaccard index of each true group with its best cluster."""

import argparse

import numpy as np

from benchmarks.baselines import Distance, compare, euclidean, geodesic
from benchmarks.datasets import Dataset, point_sets
from lamella.graph.medoids import k_medoids
from lamella.quality import mean_jaccard

DISTANCES = {"Euclidean": euclidean, "laminar": geodesic("laminar"), "adaptive": geodesic("adaptive")}


def score(data: Dataset, distance: Distance) -> list[float]:
    _, clusters = k_medoids(distance(data, np.arange(len(data.labels))), data.labels.max() + 1)
    return [mean_jaccard(data.labels, clusters)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="draws other toys, and another order of the rows")
    compare("points", point_sets(parser.parse_args().seed), DISTANCES, score)


if __name__ == "__main__":
    main()
