"""What queries return. Each result turns into Arrow, pandas or an HTML table in a notebook."""

from __future__ import annotations

import html
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, islice
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, overload

import numpy as np
from numpy.typing import NDArray

from lamella.arrays import Floats, Ints
from lamella.errors import InputError
from lamella.printing import as_table, cell_text, unique_names

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_SHOWN_ROWS, _SHOWN_PARTS = 30, 20


class Result:
    """Named columns of equal length."""

    __slots__ = ()

    def to_dict(self) -> Mapping[str, Sequence[Any] | NDArray[Any]]:
        raise NotImplementedError

    @property
    def columns(self) -> list[str]:
        return list(self.to_dict())

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """The rows, as plain Python values."""
        columns = self.to_dict().values()
        return zip(*(c.tolist() if isinstance(c, np.ndarray) else c for c in columns), strict=True)

    def fetchall(self) -> list[tuple[Any, ...]]:
        return list(self.rows())

    def to_arrow(self) -> pa.Table:
        import pyarrow as pa

        table = pa.table(dict(self.to_dict()))
        # An empty column of ids has no type of its own.
        return table.cast(
            pa.schema((f.name, pa.string()) if f.type == pa.null() else f for f in table.schema)
        )

    def to_pandas(self) -> pd.DataFrame:
        return self.to_arrow().to_pandas()

    def __repr__(self) -> str:
        rows = list(islice(self.rows(), _SHOWN_ROWS + 1))
        return as_table(self.columns, rows[:_SHOWN_ROWS]) + ("\n..." if len(rows) > _SHOWN_ROWS else "")

    def _repr_html_(self) -> str:
        rows = list(islice(self.rows(), _SHOWN_ROWS + 1))
        head = "".join(f"<th>{html.escape(name)}</th>" for name in self.columns)
        body = "".join(
            "<tr>" + "".join(f"<td>{html.escape(cell_text(value))}</td>" for value in row) + "</tr>"
            for row in rows[:_SHOWN_ROWS]
        )
        more = f"<p>The first {_SHOWN_ROWS} rows.</p>" if len(rows) > _SHOWN_ROWS else ""
        return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{more}"


class Fit(Protocol):
    """How well a query fits the collection."""

    @property
    def match(self) -> float | None: ...

    @property
    def notes(self) -> Sequence[str]: ...


class Hits(Result):
    """Neighbours, nearest first."""

    __slots__ = ("_fit", "_notes", "components", "differences", "distances", "ids", "illustrate")

    def __init__(
        self,
        ids: list[str],
        distances: Floats,
        components: Mapping[str, Floats] | None = None,
        notes: Sequence[str] = (),
        fit: Callable[[], Fit] | None = None,
        differences: list[str] | None = None,
    ) -> None:
        self.ids = ids
        self.differences = differences
        """With `explain=True`, for images and samples: how each hit's measurements differ."""
        self.distances = distances
        self.components = components
        """With `explain=True`: the part of the distances due to each column, group or range of x."""
        self._notes, self._fit = notes, fit
        self.illustrate: Callable[[Hits], str] | None = None
        """Draws the items as thumbnails."""

    @property
    def match(self) -> float | None:
        """The share of stored items that fit the rest no better than the query fits them.

        Under 0.05, nothing stored is like the query. It is worked out when it is read.
        """
        return None if self._fit is None else self._fit().match

    @property
    def offsets(self) -> Floats | None:
        """Among spectra: by how much the query lies above each hit in x. The distances allow for it."""
        return getattr(self._fit and self._fit(), "offsets", None)

    @property
    def notes(self) -> Sequence[str]:
        """Reasons to doubt the answer."""
        return (*self._notes, *(() if self._fit is None else self._fit().notes))

    @notes.setter
    def notes(self, notes: Sequence[str]) -> None:
        self._notes = notes

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles the hits without their link to the archive."""
        fit = self._fit and partial(
            SimpleNamespace, match=self.match, notes=self._fit().notes, offsets=self.offsets
        )
        return type(self), (self.ids, self.distances, self.components, self._notes, fit, self.differences)

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *self.notes])

    def _repr_html_(self) -> str:
        shown = super()._repr_html_() if self.illustrate is None else self.illustrate(self)
        return shown + "".join(f"<p>{html.escape(note)}</p>" for note in self.notes)

    def to_dict(self) -> Mapping[str, Sequence[Any] | NDArray[Any]]:
        columns: dict[str, Any] = {
            "rank": np.arange(1, len(self) + 1),
            "id": self.ids,
            "distance": self.distances,
        }
        parts = list((self.components or {}).items())
        if len(parts) > _SHOWN_PARTS:
            parts[_SHOWN_PARTS - 1 :] = [
                ("(others)", np.sum([s for _, s in parts[_SHOWN_PARTS - 1 :]], axis=0))
            ]
        for name, share in parts:
            columns[f"{name} (component)" if name in columns else name] = share
        return columns if self.differences is None else columns | {"differences": self.differences}

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[tuple[str, float]]:
        return zip(self.ids, self.distances.tolist(), strict=True)


class Route(Hits):
    """The items on a shortest path, each with its distance from the start."""

    __slots__ = ()

    def to_dict(self) -> Mapping[str, Sequence[Any] | NDArray[Any]]:
        return {"step": np.arange(len(self)), "id": self.ids, "distance": self.distances}


class Places(Hits):
    """Boxes in images, nearest first. A row of `boxes` is x, y, width and height in the file's pixels."""

    __slots__ = ("boxes",)

    def __init__(self, ids: list[str], distances: Floats, boxes: Ints) -> None:
        super().__init__(ids, distances)
        self.boxes = boxes

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.ids, self.distances, self.boxes)

    def to_dict(self) -> Mapping[str, Sequence[Any] | NDArray[Any]]:
        sides = dict(zip(("x", "y", "width", "height"), self.boxes.T, strict=True))
        return {"rank": np.arange(1, len(self) + 1), "id": self.ids, **sides, "distance": self.distances}


class ManyHits(Result, Sequence[Hits]):
    """One `Hits` a query, in the order of the queries."""

    def __init__(
        self,
        queries: list[str],
        ids: NDArray[np.object_],
        distances: Floats,
        counts: Ints,
        fit: Callable[[int], Fit] | None = None,
    ) -> None:
        """`fit` takes a query's index."""
        self.queries, self._fit = queries, fit
        self._ids, self._distances, self._counts = ids, distances, counts

    @classmethod
    def merged(cls, parts: Sequence[ManyHits], order: Ints) -> ManyHits:
        """Joins several results into one, with the queries in the given order."""
        width = max((part._ids.shape[1] for part in parts), default=0)
        ids, distances = np.zeros((len(order), width), object), np.zeros((len(order), width))
        every = [(query, hits) for part in parts for query, hits in zip(part.queries, part, strict=True)]
        for row, (_, hits) in enumerate(every[at] for at in order):
            ids[row, : len(hits)], distances[row, : len(hits)] = hits.ids, hits.distances
        counts, fits = np.array([len(every[at][1]) for at in order], int), [every[at][1]._fit for at in order]
        return cls([every[at][0] for at in order], ids, distances, counts, lambda row: fits[row]())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.queries, self._ids, self._distances, self._counts)

    @property
    def ids(self) -> list[list[str]]:
        return [row[:count] for row, count in zip(self._ids.tolist(), self._counts.tolist(), strict=True)]

    @property
    def distances(self) -> list[Floats]:
        return [row[:count] for row, count in zip(self._distances, self._counts.tolist(), strict=True)]

    def to_dict(self) -> Mapping[str, Sequence[Any] | NDArray[Any]]:
        rows, ranks = np.nonzero(np.arange(self._ids.shape[1]) < self._counts[:, None])
        return {
            "query": np.array(self.queries, object)[rows],
            "rank": ranks + 1,
            "id": self._ids[rows, ranks],
            "distance": self._distances[rows, ranks],
        }

    def __len__(self) -> int:
        return len(self.queries)

    @overload
    def __getitem__(self, index: int) -> Hits: ...
    @overload
    def __getitem__(self, index: slice) -> list[Hits]: ...
    def __getitem__(self, index: int | slice) -> Hits | list[Hits]:
        if isinstance(index, slice):
            return [self[row] for row in range(len(self))[index]]
        count = self._counts[index]
        fit = self._fit and partial(self._fit, index)
        return Hits(self._ids[index, :count].tolist(), self._distances[index, :count], fit=fit)


class Clusters(Result):
    """`labels[i]` is the cluster of `ids[i]`, and `medoids[label]` the id of that cluster's centre."""

    def __init__(self, ids: list[str], labels: Ints, medoids: list[str]) -> None:
        self.ids, self.labels, self.medoids = ids, labels, medoids

    def to_dict(self) -> Mapping[str, Sequence[Any] | NDArray[Any]]:
        return {"id": self.ids, "cluster": self.labels, "medoid": np.array(self.medoids, object)[self.labels]}


class Records(Result):
    """A small report."""

    def __init__(
        self, columns: Sequence[str], rows: Sequence[Sequence[Any]], notes: Sequence[str] = ()
    ) -> None:
        self._columns = {name: [row[index] for row in rows] for index, name in enumerate(columns)}
        self.notes = list(notes)

    def to_dict(self) -> Mapping[str, Sequence[Any] | NDArray[Any]]:
        return self._columns


class Findings(Result):
    """Items, with a column for each thing that was found out about them."""

    def __init__(
        self, columns: Mapping[str, Sequence[Any] | NDArray[Any]], notes: Sequence[str] = ()
    ) -> None:
        self._columns, self.notes = columns, list(notes)
        self.ids: list[str] = list(columns["id"])

    def to_dict(self) -> Mapping[str, Sequence[Any] | NDArray[Any]]:
        return self._columns

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *self.notes])

    def _repr_html_(self) -> str:
        return super()._repr_html_() + "".join(f"<pre>{html.escape(note)}</pre>" for note in self.notes)


class Outliers(Findings):
    """The oddest items, or those with the likeliest wrong labels, highest score first."""

    scale: str | None = None
    """What the labels were taken for, as in `Predictions`."""

    @property
    def scores(self) -> Floats:
        return np.asarray(self._columns["score"])


class Duplicates(Findings):
    """Groups of copies. Each begins with its `original`, the one to keep."""

    @property
    def groups(self) -> list[list[str]]:
        return [[row[1] for row in rows] for _, rows in groupby(self.rows(), lambda row: row[0])]

    @property
    def copies(self) -> list[str]:
        """The items that are copies of another. Items that are only near one another are not listed."""
        return [item_id for _, item_id, _, original in self.rows() if item_id != original]


class Verdict(NamedTuple):
    """On a whole batch: `like`, `unlike` or `unknown`."""

    verdict: str
    p_value: float | None
    reason: str


class Evidence(NamedTuple):
    """What a report shows of a screened item."""

    item: Any = None
    nearest: str | None = None
    """The id of the reference that is most like it."""
    heat: Floats | None = None
    """For an image, a grid over it: 0 where it is usual, and from 1 where it is unlike the reference."""


class Screening(Findings):
    """A verdict for each item, in the order given, and one for the `batch`."""

    def __init__(
        self,
        columns: Mapping[str, Sequence[Any]],
        notes: Sequence[str],
        batch: Verdict | None,
        evidence: list[Evidence],
        collection: str,
    ) -> None:
        super().__init__(columns, notes)
        self.verdicts, self.reasons = list(columns["verdict"]), list(columns["reason"])
        self.p_values, self.scores = (np.array(columns[name], np.float64) for name in ("p_value", "score"))
        self.batch = batch
        """None if each item was judged against all the others."""
        self.evidence, self.collection = evidence, collection


class Predictions(Findings):
    """A label for each query, with its confidence and the labelled `neighbours` that are nearest."""

    def __init__(
        self,
        columns: Mapping[str, Sequence[Any] | NDArray[Any]],
        notes: Sequence[str],
        scale: str,
        levels: tuple[str, ...],
        held_out: dict[str, float],
        confusion: Records | None,
    ) -> None:
        super().__init__(columns, notes)
        self.predictions, self.confidences = list(columns["prediction"]), list(columns["confidence"])
        self.scale, self.levels = scale, levels
        """What the labels were taken for: classes, numbers, or these levels."""
        self.held_out = held_out
        """Scores by name, from labelled items that were predicted without their group's labels."""
        self.confusion = confusion
        """How often each label was predicted as each other, when held out. None for numbers."""


class MixtureCurves(NamedTuple):
    """Above the baseline, over the query's x, and with peaks that point up."""

    x: Floats
    query: Floats
    components: Floats
    """A row for each."""
    x_label: str

    @property
    def fit(self) -> Floats:
        return np.asarray(self.components.sum(axis=0))

    @property
    def residual(self) -> Floats:
        return self.query - self.fit


@dataclass(repr=False, eq=False)
class Mixture(Result):
    """The library entries that together explain a spectrum, one a substance and the largest first."""

    query: str
    ids: list[str]
    shares: Floats
    """Of the signal, which is no mass fraction. With `unexplained` they sum to 1."""
    unexplained: float
    labels: list[Any] | None
    """Each component's value in the column that names the substances."""
    evidence: Floats
    """For each component. 1 is the least for which one is named, unless it is pinned."""
    alternatives: list[list[str]]
    """For each component, entries of other substances that would fit about as well."""
    offset: float
    """By so much the query lies above the library in x."""
    peaks: Records
    """The query's peaks: `x`, `height`, and the `id` of the component that explains each, or None."""
    curves: MixtureCurves
    notes: list[str]

    def to_dict(self) -> Mapping[str, Sequence[Any] | NDArray[Any]]:
        columns: dict[str, Any] = {"rank": np.arange(1, len(self) + 1), "id": self.ids, "share": self.shares}
        return columns if self.labels is None else {**columns, "label": self.labels}

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *self.notes])

    def _repr_html_(self) -> str:
        return super()._repr_html_() + "".join(f"<p>{html.escape(note)}</p>" for note in self.notes)


class SqlResult(Result):
    """The whole result of a statement. It holds no lock."""

    def __init__(self, table: pa.Table) -> None:
        self._table = table
        self._unread = self.rows()

    @property
    def columns(self) -> list[str]:
        return list(self._table.column_names)

    def to_dict(self) -> Mapping[str, Sequence[Any] | NDArray[Any]]:
        return dict(self._table.rename_columns(unique_names(self.columns)).to_pydict())

    def rows(self) -> Iterator[tuple[Any, ...]]:
        for batch in self._table.to_batches(4096):
            try:
                columns = [column.to_pylist() for column in batch.columns]
            except (OverflowError, ValueError) as error:
                raise InputError(f"A value has no form in Python ({error}). Cast it to VARCHAR.") from None
            yield from zip(*columns, strict=True)

    def fetchone(self) -> tuple[Any, ...] | None:
        return next(self._unread, None)

    def to_arrow(self) -> pa.Table:
        return self._table

    def df(self) -> pd.DataFrame:
        """`to_pandas`, by the name that DuckDB gives it."""
        return self.to_pandas()


class Built(str):
    """The name of a new metric, with notes on what else `index` did."""

    notes: Sequence[str]
    is_default: bool

    def __new__(cls, name: str, notes: Sequence[str] = (), is_default: bool = True) -> Built:
        built = super().__new__(cls, name)
        built.notes, built.is_default = notes, is_default
        return built
