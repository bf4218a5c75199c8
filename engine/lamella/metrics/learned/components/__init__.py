"""The distances that a learned metric adds up, and how they are stored."""

from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np

from lamella.arrays import Floats
from lamella.errors import ArchiveError
from lamella.index.records import Model
from lamella.index.settings import LearnedSettings
from lamella.metric_kinds import LEARNED
from lamella.metrics.learned.components import columns, curves, custom, features, measurements, projections
from lamella.metrics.learned.components.base import UNKNOWN, Component

KINDS: dict[str, type[Component]] = {
    "number": columns.Number,
    "ordinal": columns.Ordinal,
    "category": columns.Category,
    "dissimilarity": columns.Dissimilarity,
    "feature group": features.Group,
    "geodesic": features.Geodesic,
    **{f"curve {name}": kind for name, kind in curves.WHOLE_CURVE.items()},
    "curve summary": curves.Summary,
    "linear projection": projections.Linear,
    "kernel projection": projections.Kernel,
    "kernel regression": projections.Regression,
    "measurements": measurements.Measurements,
    "custom": custom.Custom,
}
"""Every kind of component, by the name under which it is stored. Nothing else can be loaded."""
_DONORS = 10
"""So many items fill the gaps of a query that names columns."""


class Term(NamedTuple):
    """Adds weight x distance / scale to the total, or weight x unknown where a value is missing."""

    component: Component
    weight: float
    scale: float
    unknown: float = UNKNOWN


def kind_of(component: Component) -> str:
    return next(name for name, kind in KINDS.items() if type(component) is kind)


def to_model(terms: list[Term], settings: LearnedSettings, taught: dict[str, Floats]) -> Model:
    listed: list[dict[str, Any]] = []
    parameters = dict(taught)
    for number, (component, weight, scale, unknown) in enumerate(terms):
        stored = {
            f.name: getattr(component, f.name) for f in fields(component) if f.metadata.get("stored", True)
        }
        arrays = {key: value for key, value in stored.items() if isinstance(value, np.ndarray)}
        parameters |= {f"{number}.{key}": value for key, value in arrays.items()}
        plain = {key: value for key, value in stored.items() if key not in arrays}
        numbers = {"weight": weight, "scale": scale, "unknown": unknown}
        listed.append({"kind": kind_of(component), **numbers, "fields": plain})
    return Model(LEARNED.name, 1.0, replace(settings, terms=listed, donors=_DONORS), parameters)


def from_model(model: Model[LearnedSettings]) -> list[Term]:
    terms = []
    try:
        for number, term in enumerate(model.settings.terms):
            prefix = f"{number}."
            arrays: dict[str, Any] = {
                k.removeprefix(prefix): v for k, v in model.parameters.items() if k.startswith(prefix)
            }
            component = KINDS[term["kind"]](**term["fields"], **arrays)
            terms.append(Term(component, term["weight"], term["scale"], term.get("unknown", 1.0)))
    except (KeyError, TypeError):
        raise ArchiveError(
            "This version of Lamella does not know one of the metric's components. Upgrade, or learn again."
        ) from None
    return terms
