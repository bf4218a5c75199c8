"""Lamella's distance for people with just an array."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from lamella.arrays import Floats, Ints
from lamella.errors import InputError
from lamella.metrics.build import build_index
from lamella.metrics.loading import metric_of
from lamella.queries import NewItem, Query
from lamella_ingest.batch import FeatureGroup


class NeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Like `sklearn.neighbors.KNeighborsTransformer`, under a distance learned from `X`.

    `transform` gives a sparse graph that DBSCAN, TSNE and others take with `metric="precomputed"`. `kind` is
    as in `Archive.index`. NaN marks a missing value.
    """

    def __init__(self, n_neighbors: int = 10, *, kind: str = "adaptive", random_state: Any = 0) -> None:
        self.n_neighbors = n_neighbors
        self.kind = kind
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        if not isinstance(self.n_neighbors, int | np.integer) or self.n_neighbors < 1:
            raise InputError(f"n_neighbors is a whole number of 1 or more, not {self.n_neighbors!r}.")
        features, seed = self._validated(X, reset=True), self.random_state
        seed = seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31)
        groups = [FeatureGroup(f"x{column}") for column in range(features.shape[1])]
        self.index_ = build_index(features, groups, self.kind, int(seed))
        self.n_samples_fit_ = self._n_features_out = len(features)
        self._features = features.copy()
        self._metric = metric_of(self.index_, self._features)
        return self

    def kneighbors(
        self, X: ArrayLike | None = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[Floats, Ints] | Ints:
        """Distances and row numbers, nearest first. Without `X`, each fitted row's neighbours but itself."""
        check_is_fitted(self)
        k, most = self.n_neighbors if n_neighbors is None else n_neighbors, self.n_samples_fit_ - (X is None)
        if not isinstance(k, Integral) or not 1 <= k <= most:
            raise InputError(
                f"n_neighbors must be from 1 to {most}, with n_samples = {self.n_samples_fit_}; not {k!r}."
            )
        queries: list[Query] = list(range(self.n_samples_fit_))
        if X is not None:
            queries = [NewItem(row) for row in self._validated(X, reset=False)]
        rows, distances, _ = self._metric.nearest_many(queries, int(k), None, np.inf)
        return (distances, rows) if return_distance else rows

    def transform(self, X: ArrayLike) -> Any:
        """A row holds `n_neighbors` + 1 distances, since a fitted row is its own first neighbour."""
        check_is_fitted(self)
        k = min(self.n_neighbors + 1, self.n_samples_fit_)
        distances, rows = self.kneighbors(X, k)
        starts = np.arange(0, rows.size + 1, k)
        return csr_matrix((distances.ravel(), rows.ravel(), starts), (len(rows), self.n_samples_fit_))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "_metric"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "index_" in state:
            self._metric = metric_of(self.index_, self._features)

    def _validated(self, X: ArrayLike, reset: bool) -> Floats:
        return np.asarray(
            validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")
        )
