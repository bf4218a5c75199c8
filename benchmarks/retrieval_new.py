"""P@10 / mAP for rows that an index was not built on, beside a rebuild that includes them."""

import argparse
from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import dijkstra

from benchmarks.baselines import adjacency, figures, index_distances, print_header, print_row
from benchmarks.datasets import COLLECTIONS, Dataset
from benchmarks.retrieval import QUERIES
from lamella.graph.csr import Graph
from lamella.index.nodes import join
from lamella.index.records import Index
from lamella.metric_kinds import KINDS
from lamella.metrics.build import build_index
from lamella.metrics.geodesic.placement.placer import Placer
from lamella.validation.scores import retrieval_scores


def placer(index: Index, stored: np.ndarray) -> Placer:
    return KINDS[index.model.kind].load("placer")(
        index.model, index.nodes, index.graph, lambda: (stored, index.node_of_row)
    )


def extended(index: Index, stored: np.ndarray, features: np.ndarray) -> Index:
    added = placer(index, stored).extend(features)
    nodes = join(index.nodes, added.nodes)
    edges = index.graph.edges().joined(added.edges)
    graph = Graph.from_edges(edges, len(nodes.points))
    return replace(index, nodes=nodes, graph=graph, node_of_row=np.r_[index.node_of_row, added.node_of_row])


def linked_lengths(index: Index, stored: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Path lengths from outside points to the index's rows."""
    links, count = placer(index, stored).link(features), index.graph.node_count
    # Each point becomes a node with edges that only lead out, so that no path passes through it.
    graph = Graph(
        np.r_[index.graph.starts, index.graph.starts[-1] + np.cumsum([len(row.targets) for row in links])],
        np.concatenate([index.graph.targets, *(row.targets for row in links)]),
        np.concatenate([index.graph.lengths, *(row.lengths for row in links)]),
    )
    return dijkstra(adjacency(graph), indices=np.arange(count, graph.node_count))[:, index.node_of_row]


def scores(data: Dataset) -> dict[str, np.ndarray]:
    """The last sixth of the rows is new. As queries from outside, they can find only the other rows."""
    stored = len(data.labels) * 5 // 6
    queries = np.arange(stored, len(data.labels))[:QUERIES]
    early = build_index(data.features[:stored], data.groups, "adaptive")
    rebuilt = index_distances(build_index(data.features, data.groups, "adaptive"), queries)
    added = index_distances(extended(early, data.features[:stored], data.features[stored:]), queries)
    outside = rebuilt.copy()
    outside[:, :stored] = linked_lengths(early, data.features[:stored], data.features[queries])
    new_as_one = np.minimum(np.arange(len(data.labels)), stored)
    trials = {
        "added": (added, None),
        "rebuilt": (rebuilt, None),
        "outside query": (outside, new_as_one),
        "rebuilt, old rows only": (rebuilt, new_as_one),
    }
    return {
        name: np.nanmean(retrieval_scores(distances, queries, data.labels, groups=groups), axis=1)
        for name, (distances, groups) in trials.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=COLLECTIONS, default="tables")
    collection = parser.parse_args().only
    rows = {data.name: scores(data) for data in COLLECTIONS[collection](0)}
    print_header(collection, list(next(iter(rows.values()))))
    for name, row in rows.items():
        print_row(name, map(figures, row.values()))
    print_row("**mean**", map(figures, np.mean([list(row.values()) for row in rows.values()], axis=0)))


if __name__ == "__main__":
    main()
