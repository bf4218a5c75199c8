"""The Python side of SQL's `nearest`, `distance` and `path`. Each takes a chunk of rows as Arrow arrays."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa

from lamella.arrays import Floats, Ints, Mask
from lamella.errors import LamellaError, not_found
from lamella.query import answers
from lamella.query.loading import load_metric
from lamella.query.metric import Origin
from lamella.query.origins import parse_vector, resolve
from lamella.query.snapshot import Snapshot
from lamella.results import Hits
from lamella.store.file import ArchiveFile

_REMEMBERED_DISTANCES = 20_000_000


class SqlFunctions:
    """Serves one statement at a time; `begin` clears what it remembered of the last.

    Without `read_files`, a query is a stored id or a vector, and the file system is never asked about it.
    """

    def __init__(
        self, file: ArchiveFile, snapshot: Callable[[], Snapshot], *, read_files: bool = True
    ) -> None:
        self._file, self._snapshot, self._read_files = file, snapshot, read_files
        self._tokens, self._searching = count(), threading.Lock()
        self.begin()

    def begin(self) -> None:
        self.failure: LamellaError | None = None
        """DuckDB buries a function's error in its own; this is the original."""
        self._filters: dict[int, np.typing.NDArray[np.uint8]] = {}
        self._new_items: dict[str, Origin] = {}
        self._searches: dict[tuple[str | None, str], Floats] = {}

    def by_name(self) -> dict[str, Callable[..., pa.Array]]:
        functions = (self._filter, self._nearest, self._distance, self._path)
        return {f"lamella{function.__name__}": self._guarded(function) for function in functions}

    def _guarded(self, function: Callable[..., pa.Array]) -> Callable[..., pa.Array]:
        @wraps(function)
        def call(*columns: pa.ChunkedArray) -> pa.Array:
            try:
                with self._file.joined():
                    return function(*columns)
            except LamellaError as error:
                self.failure = error
                raise

        return call

    def _filter(self, rejected: pa.ChunkedArray) -> pa.Array:
        """Keep each list of rejected rows under a number, so that it is not copied for every query row."""
        tokens: list[int | None] = []
        for rows in rejected:
            tokens.append(token := next(self._tokens) if rows.is_valid else None)
            if token is not None:
                self._filters[token] = np.packbits(~self._snapshot().mask_of_rows(rows.values.to_numpy()))
        return pa.array(tokens, pa.int64())

    def _nearest(
        self, query: pa.ChunkedArray, k: pa.ChunkedArray, token: pa.ChunkedArray, within: pa.ChunkedArray,
        metric: pa.ChunkedArray,
    ) -> pa.Array:  # fmt: skip
        snapshot = self._snapshot()
        queries = self._screened(snapshot, query.to_pylist())
        found: list[Hits | None] = [None] * len(queries)
        for (k_value, token_value, radius, name), rows in _grouped(query, k, token, within, metric).items():
            allowed: Mask | None = None
            if token_value is not None:
                allowed = np.unpackbits(self._filters[token_value], count=snapshot.count).view(np.bool_)
            if len(rows) == 1:
                found[rows[0]] = answers.nearest(snapshot, queries[rows[0]], k_value, allowed, radius, name)
                continue
            many = answers.nearest_many(
                snapshot, [queries[row] for row in rows], k_value, allowed, radius, name
            )
            for row, hits in zip(rows, many, strict=True):
                found[row] = hits
        return _as_lists(found)

    def _distance(self, a: pa.ChunkedArray, b: pa.ChunkedArray, metric: pa.ChunkedArray) -> pa.Array:
        snapshot = self._snapshot()
        result, sides = np.full(len(a), np.nan), (_Encoded(a), _Encoded(b))
        for name, rows in _Encoded(metric).groups(np.flatnonzero(sides[0].known & sides[1].known)):
            swap = load_metric(snapshot, name).symmetric and len(sides[1].values) < len(sides[0].values)
            sources, targets = sides[::-1] if swap else sides
            for source, chosen in sources.groups(rows):
                ends = targets.values[targets.codes[chosen]].tolist()
                result[chosen] = self._from_source(snapshot, name, source, ends)
        return pa.array(result, mask=np.isnan(result))

    def _from_source(self, snapshot: Snapshot, name: str | None, source: str, targets: list[str]) -> Floats:
        metric, positions = load_metric(snapshot, name), snapshot.positions
        origin, known = self._origin(snapshot, source), self._searches.get((name, source))
        ends = list(map(positions.get, targets))
        if None in ends or (known is None and len(ends) < answers.WHOLE_SEARCH_FROM):
            return np.array([metric.distance(origin, self._origin(snapshot, target)) for target in targets])
        with self._searching:  # DuckDB's threads all come for the same search.
            if (name, source) not in self._searches:
                if len(self._searches) * snapshot.count > _REMEMBERED_DISTANCES:
                    self._searches = {}
                self._searches[name, source] = metric.distances([origin], np.arange(snapshot.count))[0]
            known = self._searches[name, source]
        return np.asarray(known[np.array(ends)])

    def _origin(self, snapshot: Snapshot, text: str) -> Origin:
        if (position := snapshot.positions.get(text)) is not None:
            return position
        if text not in self._new_items:
            self._new_items[text] = resolve(snapshot, *self._screened(snapshot, [text]))
        return self._new_items[text]

    def _screened(self, snapshot: Snapshot, texts: list[Any]) -> list[Any]:
        """Unless files may be read, leave no text that could be taken for a file's name."""
        if self._read_files:
            return texts

        def as_vector(text: str) -> list[float]:
            if (vector := parse_vector(text)) is None:
                raise not_found("item", text, snapshot.ids)
            return vector

        return [text if text is None or text in snapshot.positions else as_vector(text) for text in texts]

    def _path(self, a: pa.ChunkedArray, b: pa.ChunkedArray, metric: pa.ChunkedArray) -> pa.Array:
        snapshot = self._snapshot()
        starts, ends = (self._screened(snapshot, side.to_pylist()) for side in (a, b))
        rows = zip(starts, ends, metric.to_pylist(), strict=True)
        return _as_lists([None if None in row[:2] else answers.path(snapshot, *row) for row in rows])


class _Encoded:
    """A column as its distinct values, NULL among them, and each row's index into those."""

    def __init__(self, column: pa.ChunkedArray) -> None:
        encoded = column.combine_chunks().dictionary_encode(null_encoding="encode")
        self.values = encoded.dictionary.to_numpy(zero_copy_only=False)
        self.codes, self.known = encoded.indices.to_numpy(), column.is_valid().to_numpy()

    def groups(self, rows: Ints) -> Iterator[tuple[Any, Ints]]:
        """Each value among these rows, with the rows that have it."""
        codes = self.codes[rows]
        for code in np.flatnonzero(np.bincount(codes)):
            yield self.values[code], rows[codes == code]


def _grouped(subject: pa.ChunkedArray, *options: pa.ChunkedArray) -> dict[tuple[Any, ...], list[int]]:
    """The rows whose subject is not NULL, by their options."""
    groups = defaultdict(list)
    for row, (valid, *key) in enumerate(
        zip(*(c.to_pylist() for c in (subject.is_valid(), *options)), strict=True)
    ):
        if valid:
            groups[tuple(key)].append(row)
    return groups


def _as_lists(results: Sequence[Hits | None]) -> pa.Array:
    found = [hits for hits in results if hits is not None]
    ids = pa.array([item_id for hits in found for item_id in hits.ids], pa.string())
    distances = pa.array(np.concatenate([np.zeros(0), *(hits.distances for hits in found)]))
    offsets = np.cumsum([0, *(len(hits or ()) for hits in results)], dtype=np.int32)
    return pa.ListArray.from_arrays(offsets, pa.StructArray.from_arrays([ids, distances], ["id", "distance"]))
