"""What each part of the adaptive metric adds: mean scores with that part switched off."""

import numpy as np

from benchmarks import clustering, retrieval
from benchmarks.baselines import figures, geodesic, print_header, print_row
from benchmarks.datasets import cut, point_sets, tables
from benchmarks.dirt import with_all_dirt
from lamella.index.settings import ALL_STEPS

ROWS = 600


def main() -> None:
    sets = [cut(data, ROWS) for data in tables()]
    trials = {
        "tables, P@10 / mAP": (sets, retrieval.score),
        "with all dirt": ([with_all_dirt(data) for data in sets], retrieval.score),
        "points, Jaccard": (list(point_sets()), clustering.score),
    }
    recipes = {f"without {part}": ALL_STEPS._replace(**{part: False}) for part in ALL_STEPS._fields}
    print_header("adaptive", list(trials))
    for title, recipe in ({"whole": ALL_STEPS} | recipes).items():
        distance = geodesic("adaptive", recipe)
        means = [np.mean([score(data, distance) for data in each], axis=0) for each, score in trials.values()]
        print_row(title, map(figures, means))


if __name__ == "__main__":
    main()
