"""A query that gives too little to have a place among the nodes is compared on what it gives."""

import numpy as np

from lamella.arrays import Floats, Ints32
from lamella.index.nodes import VARIANCE, are_empty
from lamella.index.records import GraphModel, Links, Nodes
from lamella.index.space import blocks, transformed_columns
from lamella.metrics.geodesic import edges


def is_vague(model: GraphModel, nodes: Nodes, features: Floats, variance: float) -> bool:
    """Whether it gives few of the columns that vary, or could lie in any of many neighbourhoods."""
    given, constants = ~np.isnan(features[model.parameters["gain"] > 0]), model.constants
    reach = edges.usual(nodes, "scale") ** 2 - 2 * edges.usual(nodes, VARIANCE)
    return bool(
        given.sum() <= constants.vague_share * len(given) or variance > constants.vague_variance * reach
    )


def partial_links(
    model: GraphModel, nodes: Nodes, query: Floats, stored: Floats, node_of_item: Ints32
) -> Links:
    """To the items that are nearest in the given columns, each of which has its full weight.

    Where an item lacks one, it counts the mean square of the differences to the column's values.
    """
    given = np.flatnonzero(~np.isnan(query))
    own = transformed_columns(model, query[None], given)[0]
    unknown, squares = np.square(own) + np.square(model.parameters["spreads"][given]), np.empty(len(stored))
    # A column with one value tells the items that have it from the rest.
    unknown[model.parameters["gain"][given] == 0] = 1
    for part in blocks(stored):
        differences = np.square(transformed_columns(model, stored[part], given) - own)
        squares[part] = np.where(np.isnan(differences), unknown, differences).sum(axis=1)
    by_node = np.full(len(nodes.points), np.inf)
    by_node[node_of_item] = squares
    by_node[are_empty(model, nodes)] = np.inf
    count = min(model.constants.partial_links, int(np.isfinite(by_node).sum())) or 1
    targets = np.argpartition(by_node, count - 1)[:count].astype(np.int32)
    lengths = edges.residual_lengths(model, nodes, np.sqrt(by_node[targets]))
    return Links(targets, lengths.clip(model.constants.least_distance**model.power, model.constants.longest))


def with_agreeing(
    model: GraphModel, links: Links, query: Floats, stored: Floats, node_of_item: Ints32
) -> Links:
    """A row that has every value that the query gives comes first, whatever its gaps were filled with."""
    first, *others = np.flatnonzero(~np.isnan(query))
    rows = np.flatnonzero(stored[:, first] == query[first])
    nodes = np.unique(node_of_item[rows[(stored[np.ix_(rows, others)] == query[others]).all(axis=1)]])
    rest = ~np.isin(links.targets, nodes)
    least = np.full(len(nodes), model.constants.least_distance**model.power)
    return Links(np.concatenate([nodes, links.targets[rest]]), np.concatenate([least, links.lengths[rest]]))
