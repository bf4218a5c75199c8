"""Lays an archive's items, and their tensors, in the plane of a picture."""

from dataclasses import dataclass

import numpy as np

from lamella.arrays import Floats
from lamella.errors import InputError
from lamella.index.nodes import take
from lamella.index.records import Nodes
from lamella.index.space import feature_jacobian, standardise
from lamella.metrics.geodesic.tensors import unpack
from lamella.metrics.metric import Metric
from lamella.reading.snapshot import Snapshot


@dataclass(frozen=True)
class Plane:
    points: Floats
    axis_names: tuple[str, str]
    tensors: Floats | None
    """2 x 2, in the units of `points`; None where the metric has none."""


def plane_of(snapshot: Snapshot, metric: Metric) -> Plane:
    """Two features are drawn as they are. More are projected on two leading axes; one, against item order."""
    groups, features = snapshot.collection.groups, snapshot.features
    if not snapshot.collection.width:
        raise InputError("The archive has no numeric features, so there is nothing to draw.")
    name, nodes = metric.name, None
    if snapshot.entry(name).traits.has_graph:
        nodes = take(snapshot.nodes(name), snapshot.node_of_item(name))
    if snapshot.collection.width > 2:
        return _projected(snapshot, nodes)
    filled = np.where(np.isnan(features), np.ma.masked_invalid(features).mean(axis=0).filled(0), features)
    if snapshot.collection.width == 1:
        return Plane(np.c_[filled, np.arange(len(filled))], (groups[0].name, "item"), None)
    tensors = None
    if nodes and nodes.tensors.shape[1] == 3:
        back = np.linalg.pinv(feature_jacobian(snapshot.model(name), filled)[:, :2])
        tensors = back @ unpack(nodes.tensors) @ back.transpose(0, 2, 1)
    return Plane(filled, (groups[0].name, groups[-1].name), tensors)


def _projected(snapshot: Snapshot, nodes: Nodes | None) -> Plane:
    names = "first axis", "second axis"
    if nodes and nodes.tensors.shape[1] >= 3:
        # A tensor is like a covariance, so its shadow on the first two axes is its top left corner.
        return Plane(nodes.points[:, :2].astype(float), names, unpack(nodes.tensors[:, :3]))
    points = standardise(snapshot.features, snapshot.collection.groups)
    return Plane(points @ np.linalg.eigh(points.T @ points)[1][:, [-1, -2]], names, None)
