"""A single small query that reads only the edges it needs, for a process that may ask no second one."""

import numpy as np

from lamella.graph.csr import Edges, Graph
from lamella.graph.search import ALLOW_ALL, AT_SOURCE, GraphSearch
from lamella.query.snapshot import Snapshot
from lamella.results import Hits
from lamella.store import checksums, metrics

LARGEST_K = 100
SMALLEST_ARCHIVE = 20_000
"""Below this, reading the whole graph is as quick."""


def nearest_on_demand(snapshot: Snapshot, item_id: str, k: int, metric: str | None) -> Hits | None:
    """The neighbours, or None where the whole graph must be read after all."""
    entry = snapshot.entry(metric)
    if k > LARGEST_K or snapshot.count < SMALLEST_ARCHIVE or snapshot.edited:
        return None
    if entry.kind not in ("adaptive", "laminar"):
        return None
    with snapshot.reading() as connection:
        for table in ("metrics", "item_nodes", "edges"):
            checksums.verify(connection, table, entry.name)
        if (source := metrics.locate(connection, entry.name, item_id)) is None:
            return None
        opened = np.array([source])
        edges = metrics.edges(connection, entry.name, opened)
        while True:
            nodes, local = np.unique(
                [[source, *edges.sources], [source, *edges.targets]], return_inverse=True
            )
            sources, targets = local.reshape(2, -1).astype(np.int32)
            graph = Graph.from_edges(Edges(sources[1:], targets[1:], edges.lengths), len(nodes))
            search = GraphSearch(graph, np.arange(len(nodes), dtype=np.int32))
            # Looking beyond the k-th node saves rounds, and leaves room for ties and for removed items.
            found, lengths = search.nearest(
                sources[:1], AT_SOURCE, min(2 * k + 2, len(nodes)), ALLOW_ALL, -1, np.inf
            )
            closed = ~np.isin(nodes[found], opened)
            # Lengths are final up to the first node whose edges have not been read.
            final_below = lengths[closed].min(initial=lengths[-1])
            if (lengths < final_below).sum() > k or not closed.any():
                break
            more = metrics.edges(connection, entry.name, nodes[found[closed]])
            opened = np.concatenate([opened, nodes[found[closed]]])
            edges = Edges(*map(np.concatenate, zip(edges, more, strict=True)))
        length_of = {
            node: length for node, length in zip(nodes[found], lengths, strict=True) if length < final_below
        }
        residents = metrics.residents(connection, entry.name, nodes[found])
    hits = [(length_of[node], other) for node, other in residents if node in length_of and other != item_id]
    if len(hits) < k:
        return None
    best, ids = zip(*sorted(hits, key=lambda hit: hit[0])[:k], strict=True)
    return Hits(list(ids), np.array(best) ** (1 / entry.power))
