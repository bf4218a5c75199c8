"""What each part of the adaptive metric adds: mean scores with that part switched off."""

import numpy as np

from benchmarks import clustering, retrieval
from benchmarks.baselines import figures, geodesic, print_header, print_row
from benchmarks.datasets import images, point_sets, tables
from benchmarks.dirt import with_all_dirt
from lamella.index.settings import ALL_STEPS


def main() -> None:
    trials = {
        "tables, P@10 / mAP": (list(tables()), retrieval.score),
        "with all dirt": ([with_all_dirt(data) for data in tables()], retrieval.score),
        "images, P@10 / mAP": (list(images()), retrieval.score),
        "points, Jaccard": (list(point_sets()), clustering.score),
    }
    recipes = {f"without {part}": ALL_STEPS._replace(**{part: False}) for part in ALL_STEPS._fields}
    print_header("adaptive", list(trials))
    for title, recipe in ({"whole": ALL_STEPS} | recipes).items():
        distance = geodesic("adaptive", recipe)
        means = [np.mean([score(data, distance) for data in sets], axis=0) for sets, score in trials.values()]
        print_row(title, map(figures, means))


if __name__ == "__main__":
    main()
