"""How much each column counts in an index."""

from collections.abc import Sequence

import numpy as np

from lamella.index.records import Model
from lamella_ingest.batch import FeatureGroup


def influences(model: Model, groups: Sequence[FeatureGroup]) -> dict[str, float]:
    """How far a change of one standard deviation in each group moves a row, as a share of the farthest.

    One-hot columns have one entry together. Only an index that learns its columns' weights has any.
    """
    if "slopes" not in model.parameters:
        return {}
    names = [group.name for group in groups for _ in range(group.width)]
    for start, stop in model.settings.categories:
        if names[start] != names[stop - 1]:
            names[start:stop] = [f"{names[start]} to {names[stop - 1]}"] * (stop - start)
    squares = dict.fromkeys(names, 0.0)
    for name, step in zip(names, model.parameters["slopes"] * model.parameters["spreads"], strict=True):
        squares[name] += step**2
    most = max(squares.values()) or 1.0
    return {name: float(np.sqrt(square / most)) for name, square in squares.items()}
