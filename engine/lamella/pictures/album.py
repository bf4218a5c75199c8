"""The stored items of one snapshot as things to look at: their values, files and curves."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from lamella.errors import NotFoundError, not_found
from lamella.pictures.scale import ScaleBar, scale_bar
from lamella.pictures.sparkline import Curve
from lamella.query.snapshot import Snapshot, lazy
from lamella.store import items
from lamella.store.items import Source
from lamella_ingest.images.digest import content_digest
from lamella_ingest.images.folder import find_images, is_image

if TYPE_CHECKING:
    import pyarrow as pa


class Frame(NamedTuple):
    """A picture's size in the file's pixels, without its data bar."""

    width: int
    height: int
    databar: int
    scale: ScaleBar


def frame_of(values: Mapping[str, Any]) -> Frame | None:
    """From an image's instrument columns; None if they were dropped or spoiled."""
    width, height, databar, pixel_size = (
        value if isinstance(value := values.get(name), int | float) and 0 < value < 1e15 else None
        for name in ("width_px", "height_px", "databar_px", "pixel_size_nm")
    )
    if width is None or height is None:
        return None
    return Frame(int(width), int(height), int(databar or 0), scale_bar(width, pixel_size))


class Album:
    """Reads the file once for each kind of thing, so that paging through it takes no lock."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot

    @lazy
    def table(self) -> pa.Table:
        """`items`, in item order."""
        return self.snapshot.columns([column.name for column in self.snapshot.layout.columns])

    @lazy
    def sources(self) -> dict[str, Source]:
        with self.snapshot.reading() as connection:
            return {row.id: row for row in items.sources(connection) if None not in row}

    @lazy
    def telling_columns(self) -> list[str]:
        """The columns in the order in which a caption should use them: the user's own first."""
        rank = {"attribute": 0, "cluster": 1, "feature": 2}
        columns = sorted(self.snapshot.layout.columns, key=lambda column: rank.get(column.role, 3))
        return [column.name for column in columns]

    def position(self, item_id: str) -> int:
        """Only a stored id will do: unlike a query, this text is never taken for a file's name."""
        if (position := self.snapshot.positions.get(item_id)) is None:
            raise not_found("item", item_id, self.snapshot.ids)
        return position

    def rows(self, positions: Sequence[int]) -> list[dict[str, Any]]:
        # Slices, because `take` first joins a large table's chunks.
        return [self.table.slice(position, 1).to_pylist()[0] for position in positions]

    def curve(self, item_id: str) -> Curve:
        position, curves = self.position(item_id), self.snapshot.curves
        return curves["x"][position].values.to_numpy(), curves["y"][position].values.to_numpy()

    def image_file(self, item_id: str) -> tuple[Path, int | None]:
        """An item's file and the height of its data bar.

        The archive may be somebody else's and name any path, so the file must be the one that was ingested.
        """
        frame, source = frame_of(self.rows([self.position(item_id)])[0]), self.sources.get(item_id)
        if source is None or not _is_unchanged(source):
            raise NotFoundError(
                f"The image of {item_id!r} has moved or changed since it was ingested. "
                "Ingest its folder again from where it is now."
            )
        return source.path, frame.databar if frame else None


def _is_unchanged(source: Source) -> bool:
    try:
        if not (is_image(source.path) and source.path.is_file()):
            return False
        stamps = [(file.size, file.modified_ns) for file in find_images([source.path]).files]
        return stamps == [(source.size, source.modified_ns)] or content_digest(source.path) == source.digest
    except (OSError, ValueError):
        return False
