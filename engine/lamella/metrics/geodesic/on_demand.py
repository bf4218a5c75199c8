"""A single small query that reads only the edges it needs, for a process that may ask no second one."""

import numpy as np

from lamella.arrays import Floats, Ints
from lamella.graph.csr import Edges, Graph
from lamella.graph.search import ALLOW_ALL, AT_SOURCE, GraphSearch
from lamella.reading.snapshot import Snapshot
from lamella.store import checksums, items, metrics
from lamella.store.schema import Connection

MOST_NODES = 3000
"""To read the edges of more, or of a hundredth of all, is no quicker than to read all at once."""
SMALLEST_ARCHIVE = 20_000
"""Below this, reading the whole graph is as quick."""


def nearest_on_demand(
    snapshot: Snapshot, item_id: str, k: int, where: str | None, metric: str | None
) -> tuple[list[str], Floats] | None:
    """The neighbours and their distances, or None where the whole graph must be read after all."""
    entry = snapshot.entry(metric)
    most = min(MOST_NODES, max(snapshot.count // 100, 200))
    if k > most or snapshot.count < SMALLEST_ARCHIVE or snapshot.state.edited:
        return None
    if not entry.traits.has_graph:
        return None
    with snapshot.reading() as connection:
        for table in ("metrics", "item_nodes", "edges"):
            checksums.verify(connection, table, entry.key)
        if (source := metrics.locate(connection, entry.key, item_id)) is None:
            return None
        allowed = None if where is None else items.matching_numbers(connection, where)
        expected = k + 1 if allowed is None else 2 * k * snapshot.count // max(len(allowed), 1)
        for node_count in (expected, 4 * expected):  # The second try allows for bad luck and removed items.
            if node_count > most:
                break
            nodes, lengths = _closest_nodes(connection, entry.key, source, node_count)
            length_of = dict(zip(nodes.tolist(), lengths, strict=True))
            residents = metrics.residents(connection, entry.key, nodes, allowed)
            hits = [(length_of[node], other) for node, other in residents if other != item_id]
            if len(hits) >= k:
                best, ids = zip(*sorted(hits, key=lambda hit: hit[0])[:k], strict=True)
                return list(ids), np.array(best) ** (1 / entry.power)
    return None


def _closest_nodes(connection: Connection, metric: str, source: int, count: int) -> tuple[Ints, Floats]:
    """Search the edges read so far, read those of the nodes found, and repeat until enough are final."""
    opened = np.array([source])
    edges = metrics.edges_from(connection, metric, opened)
    while True:
        nodes, local = np.unique(np.r_[source, edges.sources, edges.targets], return_inverse=True)
        sources, targets = local[1:].reshape(2, -1).astype(np.int32)
        graph = Graph.from_edges(Edges(sources, targets, edges.lengths), len(nodes))
        search = GraphSearch(graph, np.arange(len(nodes), dtype=np.int32))
        # Looking twice as far as needed saves rounds.
        found, lengths = search.nearest(
            local[:1].astype(np.int32), AT_SOURCE, min(2 * count, len(nodes)), ALLOW_ALL, -1, np.inf
        )
        unread = ~np.isin(nodes[found], opened, assume_unique=True)
        # A length is final if it is below that of every node whose edges have not been read.
        final = lengths < lengths[unread].min(initial=lengths[-1])
        if final.sum() >= count or not unread.any():
            return nodes[found[final]], lengths[final]
        more = metrics.edges_from(connection, metric, nodes[found[unread]])
        opened = np.concatenate([opened, nodes[found[unread]]])
        edges = edges.joined(more)
