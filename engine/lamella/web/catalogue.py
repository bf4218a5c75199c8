"""What the page shows of one collection. Whatever is slow to work out is remembered until the next commit."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lamella.archive import Archive
from lamella.arrays import Ints, Mask
from lamella.errors import InputError, NotFoundError
from lamella.queries import Id, NewItem, Region
from lamella.web import facets
from lamella.web.sql_worker import SqlWorker

if TYPE_CHECKING:
    from lamella_ingest.batch import Column

SHOWN_COLUMNS = 40
"""A card carries this many values. An item's own view has them all."""
_MOST_COLUMNS = 200
_ASPECT_SAMPLE = 50
# A caption uses the user's own columns first.
_TELLING_ROLES = {"attribute": 0, "cluster": 1, "feature": 2}


class Catalogue:
    def __init__(self, archive: Archive, name: str, sql: SqlWorker, run: str) -> None:
        self.archive, self.name, self.kind = archive.collection(name), name, archive.collections[name]
        self.items, self._sql, self._run = self.archive.items(), sql, run
        self.table = self.items.to_arrow()
        self.columns = sorted(
            map(self.items.column, self.items.columns[1:]), key=lambda each: _TELLING_ROLES.get(each.role, 3)
        )
        # Besides saving time, this keeps a filter such as `random() < 0.1` steady from page to page.
        self.mask = lru_cache(32)(self._mask)
        self.ordered = lru_cache(8)(self._ordered)
        self.metric = cache(self.archive.metric)
        self.new_item = lru_cache(32)(self._new_item)

    def find(self, name: str) -> Column | None:
        with suppress(NotFoundError):
            return self.items.column(name)
        return None

    @cached_property
    def ids(self) -> list[str]:
        return self.archive.ids

    @cached_property
    def positions(self) -> dict[str, int]:
        return dict(zip(self.ids, range(len(self.ids)), strict=True))

    @cached_property
    def overview(self) -> dict[str, Any]:
        archive, count = self.archive, len(self.ids)
        frames = filter(None, (archive.frame(Id(each)) for each in self.ids[:: count // _ASPECT_SAMPLE + 1]))
        aspects = [frame.width / frame.height for frame in frames]
        return {
            "name": archive.file.name,
            "kind": self.kind,
            "version": archive.version,
            "count": count,
            "first": self.ids[0] if count else None,
            "aspect": float(np.median(aspects)) if aspects else None,
            "metrics": [{"name": name} for name in archive.metrics],
            "defaultMetric": archive.default_metric if archive.metrics else None,
            "columns": [facets.facet(each, self.table[each.name]) for each in self.columns[:_MOST_COLUMNS]],
        }

    def cards(self, ids: Iterable[str], *, in_full: bool = False) -> list[dict[str, Any]]:
        return self.cards_at([self.positions[each] for each in ids], in_full=in_full)

    def cards_at(self, positions: Iterable[int], *, in_full: bool = False) -> list[dict[str, Any]]:
        table = self.table.select([each.name for each in self.columns[: None if in_full else SHOWN_COLUMNS]])
        return [
            {
                "id": self.ids[at],
                "values": (table.slice(at, 1).to_pylist() or [{}])[0],  # `take` would first join the chunks.
                "frame": (frame := self.frame(Id(self.ids[at]))),
                # The version is part of the picture's address, so a browser may keep the picture for good.
                "version": f"{self._run}-{self.items.revisions[at]}-{frame and frame['databar']}",
            }
            for at in positions
        ]

    def frame(self, query: Id | NewItem) -> dict[str, Any] | None:
        frame = self.archive.frame(query) if self.kind == "image" else None
        return None if frame is None else frame._asdict() | {"scale": frame.scale._asdict()}

    def _mask(self, where: str) -> Mask | None:
        if not where.strip():
            return None
        found = self._sql.select(f"SELECT id FROM items WHERE ({where}\n)", 10**12)
        return np.asarray(pc.is_in(self.table["id"], found.column(0).combine_chunks().cast(pa.string())))

    def _ordered(self, where: str, search: str, sort: str, descending: bool) -> Ints:
        """The positions of the items that meet the filter and have the text in their id."""
        positions = np.arange(len(self.ids))
        if sort:
            order = "descending" if descending else "ascending"
            positions = pc.array_sort_indices(self._sort_keys(sort), order).to_numpy().astype(np.int64)
        elif descending:
            positions = positions[::-1]
        if (mask := self.mask(where)) is not None:
            positions = positions[mask[positions]]
        if search:
            found = pc.match_substring(self.table["id"], search, ignore_case=True).to_numpy()
            positions = positions[found[positions]]
        return positions

    def _sort_keys(self, name: str) -> pa.ChunkedArray:
        if name == "id":
            return self.table["id"]
        column = self.items.column(name)
        values = self.table[column.name]
        if column.scale in ("numeric", "time"):
            return values
        text = facets.as_text(values)
        return pc.index_in(text, pa.array(column.levels)) if column.levels else text

    def colours(self, name: str) -> dict[str, Any]:
        """For each item a number, or the index of its value in `names`; None if it has neither."""
        column = self.items.column(name)
        values = self.table[column.name]
        if facets.is_continuous(column, values):
            return {"numbers": pa.array(facets.as_numbers(values), from_pandas=True).to_pylist()}
        names = list(facets.value_counts(column, values))[: facets.LISTED_VALUES]
        codes = pc.index_in(facets.as_text(values), pa.array(names, pa.string()))
        return {"names": names, "codes": codes.to_pylist()}

    def _new_item(self, source: Id | Path, region: Region | None) -> Id | NewItem:
        """An uploaded file, or a region of that or of the stored image with this id."""
        try:
            return self.archive.prepare(source, region=region)
        except InputError as error:  # The server's path to the file means nothing in the page.
            message = re.sub(r"(?<=Cannot search by ).*?(?=: )", "this file", str(error)).rstrip(".")
            if isinstance(source, Path):
                message = message.replace(str(source), "this file").replace(source.name, "this file")
            raise InputError(f"{message[:1].upper()}{message[1:]}.") from None
