"""What the page shows of one snapshot. Whatever is slow to work out is remembered until the next commit."""

import hashlib
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lamella.arrays import Ints, Mask
from lamella.errors import InputError
from lamella.pictures.album import Album, Frame, frame_of
from lamella.queries import Id, Origin, Region
from lamella.reading.origins import resolve
from lamella.reading.snapshot import Snapshot, lazy
from lamella.web import facets

SHOWN_COLUMNS = 40
"""A card carries this many values. An item's own view has them all."""
_MOST_COLUMNS = 200
_ASPECT_SAMPLE = 50


class Catalogue(Album):
    def __init__(self, snapshot: Snapshot, matching: Callable[[Snapshot, str], Mask]) -> None:
        super().__init__(snapshot)
        # Besides saving time, this keeps a filter such as `random() < 0.1` steady from page to page.
        self._masks = lru_cache(32)(lambda where: matching(snapshot, where))
        self.ordered = lru_cache(8)(self._ordered)
        self.new_item = lru_cache(8)(self._new_item)

    def mask(self, where: str) -> Mask | None:
        return self._masks(where) if where.strip() else None

    @lazy
    def overview(self) -> dict[str, Any]:
        snapshot, layout = self.snapshot, self.snapshot.layout
        sample = self.rows(range(0, snapshot.count, max(1, snapshot.count // _ASPECT_SAMPLE)))
        aspects = [frame.width / max(frame.height, 1) for frame in map(frame_of, sample) if frame]
        columns = {column.name: column for column in layout.columns}
        return {
            "name": snapshot.file.path.name,
            "kind": layout.kind,
            "version": str(snapshot.stamp),
            "count": snapshot.count,
            "first": snapshot.ids[0] if snapshot.count else None,
            "aspect": float(np.median(aspects)) if aspects else None,
            "metrics": [{"name": entry.name, "kind": entry.kind} for entry in snapshot.entries.values()],
            "defaultMetric": snapshot.entry(None).name if snapshot.entries else None,
            "columns": [
                facets.facet(columns[name], self.table[name]) for name in self.telling_columns[:_MOST_COLUMNS]
            ],
        }

    def cards(self, positions: Sequence[int], *, in_full: bool = False) -> list[dict[str, Any]]:
        names = self.telling_columns[: None if in_full else SHOWN_COLUMNS]
        return [
            {"id": row["id"], "values": {name: row[name] for name in names}, **self._picture_facts(row)}
            for row in self.rows(positions)
        ]

    def _picture_facts(self, row: dict[str, Any]) -> dict[str, Any]:
        if self.snapshot.layout.kind != "image":
            return {}
        frame, source = frame_of(row), self.snapshot.sources.get(row["id"])
        # The version is part of the picture's address, so a browser may keep the picture for good.
        version = hashlib.sha256(repr((source, frame)).encode()).hexdigest()[:12]
        return {"version": version, "frame": frame_facts(frame)}

    def _ordered(self, where: str, search: str, sort: str, descending: bool) -> Ints:
        """The positions of the items that meet the filter and have the text in their id."""
        positions = np.arange(self.snapshot.count)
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
        column = self.snapshot.layout.column(name)
        values = self.table[column.name]
        if column.scale in ("numeric", "time"):
            return values
        text = facets.as_text(values)
        return pc.index_in(text, pa.array(column.levels)) if column.levels else text

    def colours(self, name: str) -> dict[str, Any]:
        """For each item a number, or the index of its value in `names`; None if it has neither."""
        column = self.snapshot.layout.column(name)
        values = self.table[column.name]
        if facets.is_continuous(column, values):
            return {"numbers": pa.array(facets.as_numbers(values), from_pandas=True).to_pylist()}
        names = list(facets.value_counts(column, values))[: facets.LISTED_VALUES]
        codes = pc.index_in(facets.as_text(values), pa.array(names, pa.string()))
        return {"names": names, "codes": codes.to_pylist()}

    def _new_item(self, source: str | Path, region: Region | None) -> Origin:
        """An uploaded file, or a region of that or of the stored image with this id."""
        try:
            return resolve(self.snapshot, source if isinstance(source, Path) else Id(source), region)
        except InputError as error:  # The server's path to the file means nothing in the page.
            message = re.sub(r"(?<=Cannot search by ).*?(?=: )", "this file", str(error)).rstrip(".")
            if isinstance(source, Path):
                message = message.replace(str(source), "this file").replace(source.name, "this file")
            raise InputError(f"{message[:1].upper()}{message[1:]}.") from None


def frame_facts(frame: Frame | None) -> dict[str, Any] | None:
    return None if frame is None else frame._asdict() | {"scale": frame.scale._asdict()}
