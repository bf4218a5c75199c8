"""Splits distances into what a scientist can name: columns, feature groups and ranges of a curve's x.

A component that reads one column or group is its own part. One that mixes many is shared out among them.
Weights by hand keep the components that their user chose.
"""

from collections.abc import Callable, Iterator

import numpy as np

from lamella.arrays import Floats, Ints, Mask
from lamella.index.space import centred, fills_gaps, project
from lamella.metrics.learned.components import curves
from lamella.metrics.learned.components.base import Component
from lamella.metrics.learned.components.features import Geodesic, Group
from lamella.metrics.learned.components.inputs import Items, new_items, stored_items
from lamella.metrics.learned.components.projections import Linear
from lamella.metrics.metric import Metric
from lamella.queries import NewItem, Query
from lamella.reading.snapshot import Snapshot
from lamella.store.collections import Collection
from lamella_ingest.curves.scheme import Scheme

_RANGES = 12
Causes = dict[str, Floats]
"""For each feature group or column: a row a target, and a column for each of its numbers."""


def explain(
    snapshot: Snapshot, metric: Metric, origin: Query, targets: Ints, cells: slice
) -> dict[str, Floats]:
    """The parts sum to the distances, and the largest comes first. Only these `cells` of a curve count."""
    collection, whole = snapshot.collection, metric.explain(origin, targets)
    if not len(targets) or metric.by_hand:
        return whole
    components = {term.component.name: term.component for term in metric.terms}
    columns = [name for each in components.values() if isinstance(each, Linear) for name in each.columns]
    query = (
        new_items(collection, columns, origin)
        if isinstance(origin, NewItem)
        else _few(snapshot, columns, np.array([origin]))
    )
    others, parts = _few(snapshot, columns, targets), dict[str, Floats]()
    for name, distances in whole.items():
        causes = _causes(snapshot, components.get(name, name), query, others)
        named = dict(_named(collection, causes, cells))
        total = sum(named.values(), np.zeros(len(targets)))
        shares = {part: amounts / np.where(total > 0, total, 1) for part, amounts in named.items()}
        if not named or distances[total == 0].any():
            shares["missing values" if named else name] = (total == 0).astype(float)
        for part, share in shares.items():
            parts[part] = parts.get(part, 0) + share * distances
    return dict(sorted(parts.items(), key=lambda part: -part[1].sum()))


def _few(snapshot: Snapshot, columns: list[str], positions: Ints) -> Items:
    """Without reading everybody's features, unless a learned metric has them at hand anyway."""
    if columns or not snapshot.collection.width:
        return stored_items(snapshot, columns, positions)
    return Items(snapshot.collection, positions.tolist(), snapshot.features_of(positions), {}, None)


def _causes(snapshot: Snapshot, component: Component | str, query: Items, targets: Items) -> Causes:
    """Nothing for a component that needs no sharing out. Text is the name of an index."""
    collection = snapshot.collection
    if isinstance(component, Linear):
        return component.causes(query, targets)
    if isinstance(component, Group):
        squares = np.square(component.describe(targets) - component.describe(query))
        ends = np.cumsum([query.group(name).shape[1] for name in component.groups])
        return dict(zip(component.groups, np.split(squares, ends[:-1], axis=1), strict=True))
    if isinstance(component, Geodesic | str):
        index = component if isinstance(component, str) else component.index
        squares = _under_an_index(snapshot, index, query.features, targets.features)
        return {name: squares[:, part] for name, part in collection.group_slices.items()}
    if type(component) in curves.WHOLE_CURVE.values():
        name = next(group.name for group in reversed(collection.groups) if group.width > 2)
        return {name: np.nan_to_num(np.square(targets.group(name) - query.group(name)))}
    return {}


def _under_an_index(snapshot: Snapshot, name: str, query: Floats, targets: Floats) -> Floats:
    """Each feature's part in the squared straight line between the index's points.

    Whitening mixes the features. Its rotation is undone, which leaves each coordinate as close to one feature
    as can be (the corr-max partition of Garthwaite and Koch, 2016).
    """
    model = snapshot.model(name) if name in snapshot.entries else None
    if model is None or snapshot.entries[name].traits.compares_ranges:
        return _along_curves(snapshot.collection, query, targets, {} if model is None else model.parameters)
    steps = (project(model, targets) - project(model, query)).astype(np.float64)
    if (axes := model.parameters.get("axes")) is not None:
        features, _, coordinates = np.linalg.svd(axes, full_matrices=False)
        whole = centred(model, targets) - centred(model, query)
        steps = (
            steps @ coordinates.T - whole @ features
        ) @ features.T + whole  # With what the axes leave out.
    # What the index took for constant counts too, and far more than a step of the usual size.
    blind = (model.parameters["gain"] == 0) & (np.abs(targets - query) > 1e-9 * np.abs(query))
    asked = ~np.isnan(query) if fills_gaps(model) else True  # A query is compared on what it gives.
    return np.where(blind, model.constants.blind_step**2, np.square(steps) * asked)


def _along_curves(
    collection: Collection, query: Floats, targets: Floats, parameters: dict[str, Floats]
) -> Floats:
    """Where both were measured. Patterns of peaks are brought to one size there, as a correlation does."""
    scheme = Scheme.from_settings(collection.settings)
    assert scheme is not None
    shared = ~np.isnan(targets - query)
    ours, theirs = (np.where(shared, each, 0) for each in (query, targets))
    if scheme.compare == "peaks":
        ours, theirs = (each * parameters.get("weights", 1) for each in (ours, theirs))
        ours, theirs = (
            each / (np.linalg.norm(each, axis=1, keepdims=True) + 1e-300) for each in (ours, theirs)
        )
        return np.asarray(np.square(ours - theirs))
    gains = np.zeros(collection.width)
    gains[: scheme.channels * scheme.sampling.cells] = np.resize(
        parameters.get("gain", 1), scheme.channels
    ).repeat(scheme.sampling.cells)
    return np.asarray(np.square((ours - theirs) * gains))


def _named(collection: Collection, causes: Causes, cells: slice) -> Iterator[tuple[str, Floats]]:
    along = [amounts for amounts in causes.values() if collection.traits.has_points and amounts.shape[1] > 2]
    for name, amounts in causes.items():
        if not any(amounts is each for each in along):
            yield name, amounts.sum(axis=1)
    if along:
        amounts = np.sum(along, axis=0)[:, cells]
        places, wording = curve_places(collection, along[0].shape[1])
        yield from (
            (wording(low, high), amounts[:, inside].sum(axis=1))
            for low, high, inside in round_ranges(places[cells])
        )


def curve_places(collection: Collection, count: int) -> tuple[Floats, Callable[[float, float], str]]:
    """Where each cell of a curve lies, and how to name a range of them."""
    if (
        scheme := Scheme.from_settings(collection.settings)
    ) is None:  # Format 1 lays each over its own range.
        return np.linspace(0, 100, count), "{:g} to {:g}% of x".format
    if scheme.compare == "loop":
        return scheme.sampling.places, "sweep {:g} to {:g}".format
    unit, logarithmic = collection.settings.get("x_unit"), scheme.sampling.logarithmic

    def wording(*ends: float) -> str:
        text = " to ".join(f"{10**end:.3g}" if logarithmic else f"{end:.10g}" for end in ends)
        return f"{text} {unit}" if unit else f"x {text}"

    return scheme.sampling.places, wording


def round_ranges(places: Floats, count: int = _RANGES) -> Iterator[tuple[float, float, Mask]]:
    """About so many of them, between round numbers."""
    least = np.ptp(places) / count
    step = next(
        each for each in 10 ** np.floor(np.log10(least)) * np.array([1, 2, 2.5, 5, 10]) if each >= 0.8 * least
    )
    numbers = np.minimum(np.floor(places / step + 1e-9), np.ceil(places[-1] / step - 1e-9) - 1)
    return ((number * step, (number + 1) * step, numbers == number) for number in np.unique(numbers))
