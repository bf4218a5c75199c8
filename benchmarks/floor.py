"""Whether `adaptive` is ever worse than Euclidean distance, and whether its first hits are repeatable."""

import argparse

import numpy as np

from benchmarks.baselines import euclidean, figures, index_distances, print_header, print_row
from benchmarks.datasets import COLLECTIONS, MOST_ROWS, Dataset, cut
from benchmarks.retrieval import QUERIES, score
from lamella.index.records import Index
from lamella.metrics.build import build_index

SIZES = {"whole": MOST_ROWS, "200 items": 200, "60 items": 60}
MARGIN = 0.02


def first_hits(index: Index, queries: np.ndarray) -> np.ndarray:
    distances = index_distances(index, queries)
    distances[np.arange(len(queries)), queries] = np.inf
    return distances.argmin(axis=1)


def same_first_hits(data: Dataset, index: Index) -> list[float]:
    """The share of the queries that keep their first hit: under another seed, and in another order."""
    queries = np.arange(min(QUERIES, len(data.labels)))
    order = np.random.default_rng(1).permutation(len(data.labels))
    reseeded = first_hits(build_index(data.features, data.groups, "adaptive", seed=1), queries)
    shuffled = first_hits(
        build_index(data.features[order], data.groups, "adaptive"), order.argsort()[queries]
    )
    return [np.mean(first_hits(index, queries) == other) for other in (reseeded, order[shuffled])]


def measure(data: Dataset, repeated: int) -> np.ndarray:
    """For each size, P@10 and mAP of Euclidean distance and of `adaptive`. Last, `same_first_hits`."""
    scores, kept = {}, []
    counts = [min(rows, len(data.labels)) for rows in SIZES.values()]
    for count in {*counts, repeated := min(repeated, len(data.labels))}:
        part = cut(data, count)
        index = build_index(part.features, part.groups, "adaptive")
        scores[count] = [score(part, euclidean), score(part, lambda _, q, i=index: index_distances(i, q))]
        kept = same_first_hits(part, index) if count == repeated else kept
    return np.vstack([*(scores[count] for count in counts), kept])


def cells(row: np.ndarray) -> list[str]:
    gains = row[1:-1:2] - row[:-1:2]
    signed = (" / ".join(f"{gain:+.3f}" for gain in pair) for pair in gains)
    return [figures(row[0]), figures(row[1]), *signed, figures(row[-1])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=COLLECTIONS, default=list(COLLECTIONS))
    parser.add_argument("--seed", type=int, default=0, help="draws other rows and queries")
    parser.add_argument("--repeated", type=int, default=200, help="items in the builds that are repeated")
    arguments, below = parser.parse_args(), []
    for name in arguments.only:
        print_header(name, ["Euclidean", "adaptive", *(f"gain, {size}" for size in SIZES), "same first hit"])
        rows = []
        for data in COLLECTIONS[name](arguments.seed):
            rows.append(row := measure(data, arguments.repeated))
            print_row(data.name, cells(row))
            losses = zip(SIZES, (row[:-1:2] - row[1:-1:2]).max(axis=1), strict=True)
            below += [f"{data.name} ({size})" for size, loss in losses if loss > MARGIN]
        print_row("**mean**", cells(np.mean(rows, axis=0)))
    print(f"\nMore than {MARGIN} below Euclidean: {', '.join(below) or 'none'}.")


if __name__ == "__main__":
    main()
