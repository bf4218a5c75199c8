"""Finds out whether a metric has seen the labels that are to test it, and gives one that has not."""

from contextlib import suppress

from lamella.arrays import Ints
from lamella.errors import InputError, LamellaError, some_of
from lamella.groupings import association, restates
from lamella.metrics.learned.components.projections import Linear
from lamella.metrics.learned.labels import taught_labels
from lamella.metrics.loading import load_metric
from lamella.metrics.metric import Metric
from lamella.reading.snapshot import Snapshot
from lamella.validation.labels import Labels

_RELATED = 0.12
"""The association of two columns of two labels that agree on two items in three."""


def leak_in(snapshot: Snapshot, name: str, labels: str, members: Ints, codes: Ints) -> str | None:
    """Why these items' labels are no fair test of a stored metric, if they are not."""
    metric = load_metric(snapshot, name)
    for column in metric.attributes:
        if snapshot.collection.find(column) is snapshot.collection.find(labels):
            return f"{name!r} reads the column {labels!r} itself, so its scores mean nothing."
        if restates(snapshot.labels(column)[0][members], codes):
            return f"{name!r} reads {column!r}, which restates {labels!r}, so its scores mean nothing."
    if (source := snapshot.entries[name].learning.labels) is None:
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


def fair_metric(
    snapshot: Snapshot, metric: Metric, is_default: bool, labels: str, found: Labels
) -> tuple[Metric, list[str]]:
    """The metric less all that knows these labels, and a note on what that took away.

    With that left in, every labelled item would seem to be predicted rightly, a wrong label too.
    The default gives way to its index, whereas one that the user named is kept as far as it can be.
    """
    members, codes = found.members, found.strata
    if not metric.terms or not leak_in(snapshot, metric.name, labels, members, codes):
        return metric, list(metric.notes)
    settings, indexes = snapshot.entries[metric.name].learning, snapshot.indexes
    if is_default and settings.labels and indexes:
        index = (settings.uses or indexes)[-1]
        return load_metric(snapshot, index), [
            f"Compared by {index!r}, since {metric.name!r} knows the labels."
        ]

    if rest := blinded(snapshot, metric, labels, found):
        return rest
    if not indexes:
        raise InputError(f"All of {metric.name!r} rests on {labels!r}, so it cannot be tested. Run `index`.")
    return load_metric(snapshot, indexes[-1]), [
        f"Compared by {indexes[-1]!r}, since {metric.name!r} knows the labels."
    ]


def blinded(
    snapshot: Snapshot, metric: Metric, labels: str, found: Labels
) -> tuple[Metric, list[str]] | None:
    """Without its projections and what reads or restates the labels, and a note. None if nothing is left."""

    def tells(column: str) -> bool:
        same = snapshot.collection.find(column) is snapshot.collection.find(labels)
        return same or restates(snapshot.labels(column)[0][found.members], found.codes)

    known = [
        term.component.name
        for term in metric.terms
        if isinstance(term.component, Linear)
        or any(map(tells, term.component.attributes(snapshot.collection)))
    ]
    note = f"{metric.name!r} is used without {some_of(known)}, which would give the labels away."
    return (metric.without(known), [note] * bool(known)) if len(known) < len(metric.terms) else None
