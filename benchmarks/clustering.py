"""`cluster` with the true number of groups: on shaped point sets, or on tables with and without dirt."""

import argparse

import numpy as np

from benchmarks.baselines import Distance, compare, euclidean, geodesic, imputed_euclidean
from benchmarks.datasets import COLLECTIONS, Dataset, point_sets
from benchmarks.dirt import compare_dirty
from lamella.graph.medoids import k_medoids, robust_medoids
from lamella.metrics.geodesic.adaptive import CLUSTER_EXPONENT
from lamella.validation.scores import mean_jaccard, pair_counts

ADAPTIVE = geodesic("adaptive")
DISTANCES = {"Euclidean": euclidean, "laminar": geodesic("laminar"), "adaptive": ADAPTIVE}


def clusters(data: Dataset, distance: Distance) -> np.ndarray:
    """The peers get plain k-medoids."""
    matrix, k = distance(data, np.arange(len(data.labels))), data.labels.max() + 1
    if distance in (euclidean, imputed_euclidean):
        return k_medoids(matrix, k)[1]
    return robust_medoids(matrix, k, 1.0 if distance is DISTANCES["laminar"] else CLUSTER_EXPONENT)[1]


def score(data: Dataset, distance: Distance) -> list[float]:
    """The mean Jaccard index of each true group with its best cluster."""
    return [mean_jaccard(data.labels, clusters(data, distance))]


def adjusted_rand(data: Dataset, distance: Distance) -> list[float]:
    return [pair_counts(data.labels, clusters(data, distance)).adjusted_rand]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="draws other toys, and another order of the rows")
    parser.add_argument("--dirty", action="store_true", help="ARI on tables, with each kind of dirt")
    arguments = parser.parse_args()
    if not arguments.dirty:
        compare("points", point_sets(arguments.seed), DISTANCES, score)
    for name in ("tables", "held-out") * arguments.dirty:
        distances = {"imputed Euclidean": imputed_euclidean, "adaptive": ADAPTIVE}
        compare_dirty(name, COLLECTIONS[name](arguments.seed), distances, adjusted_rand, arguments.seed)


if __name__ == "__main__":
    main()
