"""The items that a column of labels can test or teach a metric with."""

import json
from contextlib import suppress

import numpy as np

from lamella.arrays import Ints
from lamella.errors import InputError, LamellaError
from lamella.metrics.learned.labels import taught_labels
from lamella.metrics.learned.metric import LearnedMetric
from lamella.metrics.loading import load_metric
from lamella.quality import association, encode, restates
from lamella.reading.snapshot import Snapshot
from lamella.store import samples

_RELATED = 0.12
"""The association of two columns of two labels that agree on two items in three."""


def held_out_by(snapshot: Snapshot, labels: str, group: str | None) -> str | None:
    """The column whose groups stay together: the user's, or else the items' sample."""
    by = snapshot.state.ties.by.get(snapshot.layout.name)
    if group is not None or by is None or labels.strip().casefold() in (samples.COLUMN, by.casefold()):
        return group
    return samples.COLUMN if snapshot.layout.find(samples.COLUMN) else None


def labelled_items(
    snapshot: Snapshot, labels: str, group: str | None, where: str | None
) -> tuple[Ints, Ints, Ints]:
    """The positions of the items that have a label, their labels, and their groups, both numbered from 0.

    An item with no group is a group of its own.
    """
    if (column := snapshot.layout.find(labels)) and column.role == "feature":
        raise InputError(
            f"{column.name!r} is a feature, so every distance has seen it and any score would flatter. "
            f"Ingest the table again with --attribute {column.name} (and --replace), then index."
        )
    codes = snapshot.labels(labels)[0]
    members = np.flatnonzero((codes >= 0) & (snapshot.matching(where) if where else True))
    sizes = np.bincount(codes[members])
    if np.count_nonzero(sizes) < 2 or sizes.max() < 2:
        raise InputError(
            f"{labels!r} must put the items into at least two groups, one of them with two members; "
            f"it gives {len(members):,} items {np.count_nonzero(sizes):,} different labels."
        )
    group = held_out_by(snapshot, labels, group)
    groups = np.full(len(members), -1) if group is None else snapshot.labels(group)[0][members]
    return members, encode(codes[members]), encode(np.where(groups < 0, -1 - np.arange(len(members)), groups))


def flattery(snapshot: Snapshot, name: str, labels: str, members: Ints, codes: Ints) -> str | None:
    """Why these items' labels are no fair test of a stored metric, if they are not."""
    metric = load_metric(snapshot, name)
    if not isinstance(metric, LearnedMetric):
        return None
    for column in metric.attributes:
        if snapshot.layout.find(column) is snapshot.layout.find(labels):
            return f"{name!r} reads the column {labels!r} itself, so its scores mean nothing."
        if restates(snapshot.labels(column)[0][members], codes):
            return f"{name!r} reads {column!r}, which restates {labels!r}, so its scores mean nothing."
    if (source := json.loads(snapshot.entries[name].settings).get("labels")) is None:
        return None
    remedy = "Only items that it has not seen test it."
    if source.casefold() == labels.strip().casefold():
        return f"{name!r} was learned from these labels. {remedy}"
    if (taught := taught_labels(snapshot, name)) is None or (taught < 0).all():
        with suppress(LamellaError):
            taught = snapshot.labels(source)[0]
    if taught is not None and association(taught[members], codes) >= _RELATED:
        return (
            f"{name!r} was learned from {source!r}, which groups the items much as {labels!r} does. {remedy}"
        )
    return None
