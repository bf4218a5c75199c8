"""The distance between samples: a weighted sum over what both have."""

from collections.abc import Sequence

import numpy as np

from lamella.arrays import Floats, Ints, Mask
from lamella.metrics.learned.components.base import Rows
from lamella.metrics.learned.metric import LearnedMetric
from lamella.metrics.metric import Metric
from lamella.queries import NewItem, Query

NOTHING_SHARED = 10.0
"""Samples with nothing to compare are this many times as far apart as two are on average."""
_BLOCK_CELLS = 1 << 20


class SampleMetric(LearnedMetric):
    """The weight of a component that either sample lacks goes to the others, in proportion.

    Attributes do not stand in for measurements, though: samples that share none are far apart.
    """

    def nearest(self, query: Query, k: int, allowed: Mask | None, within: float) -> tuple[Ints, Floats]:
        targets = np.arange(self.item_count) if allowed is None else np.flatnonzero(allowed)
        targets = targets if isinstance(query, NewItem) else targets[targets != query]
        distances = self.distances([query], targets)[0]
        order = np.argsort(distances, kind="stable")[:k]
        order = order[distances[order] <= within]
        return targets[order], distances[order]

    def distances(self, queries: Sequence[Query], targets: Ints) -> Floats:
        matrix, step = np.zeros((len(queries), len(targets))), max(1, _BLOCK_CELLS // max(len(targets), 1))
        ends = [rows[targets] for rows in self._rows]
        for first in range(0, len(queries), step):
            block = queries[first : first + step]
            sources = [np.concatenate(rows) for rows in zip(*map(self._described, block), strict=True)]
            itself = (
                np.array([-1 if isinstance(each, NewItem) else each for each in block])[:, None] == targets
            )
            matrix[first : first + step] = self._shares(sources, ends).sum(axis=0) * ~itself
        return matrix

    def distance(self, query: Query, target: Query) -> float:
        return (
            0.0
            if query == target
            else float(self._shares(self._described(query), self._described(target)).sum())
        )

    def explain(self, query: Query, targets: Ints) -> dict[str, Floats]:
        shares = self._shares(self._described(query), [rows[targets] for rows in self._rows])[:, 0]
        other = 1.0 if isinstance(query, NewItem) else targets != query
        return {term.component.name: share * other for term, share in zip(self.terms, shares, strict=True)}

    summarise = Metric.summarise

    def _shares(self, sources: list[Rows], targets: list[Rows]) -> Floats:
        """A matrix for each component."""
        pairs = zip(self.terms, sources, targets, strict=True)
        scaled = np.array([term.component.between(ours, theirs) / term.scale for term, ours, theirs in pairs])
        required = [at for at, term in enumerate(self.terms) if getattr(term.component, "required", False)]
        if required:
            # A new query that names only attributes asks for no measurement.
            asks = [
                not isinstance(each, NewItem) or bool(each.measurements)
                for each in sources[required[0]][:, 0]
            ]
            unshared = np.isnan(scaled[required]).all(axis=0) & np.array(asks)[:, None]
            scaled[required] = np.where(unshared, NOTHING_SHARED, scaled[required])
        weights = np.array([term.weight for term in self.terms])[:, None, None]
        known = (weights * ~np.isnan(scaled)).sum(axis=0)
        spread = np.nan_to_num(scaled) * (weights.sum() / np.where(known > 0, known, 1))
        return np.asarray(weights * np.where(known > 0, spread, NOTHING_SHARED))
