"""The stored items of one snapshot as things to look at: their values, files and curves."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from lamella.errors import InputError, NotFoundError, not_found
from lamella.pictures.overlay import overlay
from lamella.pictures.scale import ScaleBar, scale_bar
from lamella.pictures.sparkline import sparkline
from lamella.queries import NewItem, Query, XRange
from lamella.reading.originals import original
from lamella.reading.resolution import resolve
from lamella.reading.snapshot import Snapshot, lazy
from lamella.store import items
from lamella_ingest.curves.curve import Curve, labels_of
from lamella_ingest.curves.scheme import Scheme
from lamella_ingest.errors import IngestError
from lamella_ingest.images.display import as_jpeg, thumbnail
from lamella_ingest.images.micrograph import Micrograph, read_micrograph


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


class Picture(NamedTuple):
    """Drawn afresh from decoded pixels or numbers, so that no file's own bytes reach a browser."""

    media_type: str
    content: bytes

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        return {self.media_type: self.content if self.media_type == "image/jpeg" else self.content.decode()}


class Drawing(NamedTuple):
    """How to draw an item. Each kind takes what applies to it."""

    side: int
    marked: bool = False
    behind: Query | None = None
    x_range: XRange | None = None


class Album:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot

    @lazy
    def telling_columns(self) -> list[str]:
        """The columns in the order in which a caption should use them: the user's own first."""
        rank = {"attribute": 0, "cluster": 1, "feature": 2}
        columns = sorted(self.snapshot.collection.columns, key=lambda column: rank.get(column.role, 3))
        return [column.name for column in columns]

    def position(self, item_id: str) -> int:
        """Only a stored id will do: unlike a query, this text is never taken for a file's name."""
        if (position := self.snapshot.positions.get(item_id)) is None:
            raise not_found("item", item_id, self.snapshot.ids)
        return position

    def rows(self, positions: Sequence[int]) -> list[dict[str, Any]]:
        # Slices, because `take` first joins a large table's chunks.
        return [self.snapshot.table.slice(position, 1).to_pylist()[0] for position in positions]

    def curve(self, query: Query) -> Curve:
        if isinstance(query, NewItem):
            assert query.curve is not None
            return Curve(*query.curve, *labels_of(query.values))
        number, labels = int(self.snapshot.numbers[query]), labels_of(self.rows([query])[0])
        with self.snapshot.reading() as connection:
            return Curve(*items.curve(connection, number), *labels)

    def plot(self, query: Query, behind: Query | None = None, x_range: XRange | None = None) -> bytes:
        """A curve as SVG, with axes and units, and with a query behind it."""
        scheme = Scheme.from_settings(self.snapshot.collection.settings)
        return sparkline(self.curve(query), None if behind is None else self.curve(behind), scheme, x_range)

    def micrograph(self, item_id: str) -> Micrograph:
        """From the original file."""
        frame = frame_of(self.rows([self.position(item_id)])[0])
        path = original(self.snapshot.file.path, item_id, self.snapshot.sources.get(item_id))
        return read_picture(path, frame.databar if frame else None)

    def photograph(self, query: Query, drawing: Drawing) -> Picture:
        if isinstance(query, NewItem):
            if query.name == NewItem.name:
                raise NotFoundError("A vector has no picture.")
            micrograph = read_picture(query.name, (known := frame_of(query.values)) and known.databar)
        elif drawing.marked:
            micrograph = self.micrograph(self.snapshot.ids[query])
        else:
            return Picture("image/jpeg", self.jpeg(self.snapshot.ids[query], drawing.side))
        if drawing.marked:
            return Picture("image/jpeg", as_jpeg(overlay(micrograph), drawing.side))
        return Picture("image/jpeg", thumbnail(micrograph, drawing.side))

    def jpeg(self, item_id: str, longest_side: int) -> bytes:
        """From the original file if it is at hand, else from the stored preview."""
        try:
            return thumbnail(self.micrograph(item_id), longest_side)
        except (NotFoundError, InputError) as error:
            with self.snapshot.reading() as connection:
                preview = io.BytesIO(items.preview(connection, item_id) or b"")
            try:
                return as_jpeg(np.asarray(Image.open(preview, formats=["JPEG"])), longest_side)
            except (OSError, ValueError, TypeError, Image.DecompressionBombError):
                raise error from None


def frame(snapshot: Snapshot, query: Any) -> Frame | None:
    if not snapshot.kind.has_pixels:
        return None
    origin = resolve(snapshot, query)
    return frame_of(origin.values if isinstance(origin, NewItem) else Album(snapshot).rows([origin])[0])


def picture(
    snapshot: Snapshot, query: Any, side: int, marked: bool, behind: Any, x_range: XRange | None
) -> Picture:
    origin, other = resolve(snapshot, query), None if behind is None else resolve(snapshot, behind)
    require_side(side)
    return snapshot.kind.picture(Album(snapshot), origin, Drawing(side, marked, other, x_range))


def require_side(side: object) -> None:
    if not isinstance(side, int) or side < 1:
        raise InputError(f"A picture's side is a whole number of pixels, not {side!r}.")


def read_picture(path: str | Path, databar_px: int | None) -> Micrograph:
    try:
        return read_micrograph(path, databar_px=databar_px)
    except IngestError as error:
        raise InputError(f"{Path(path).name}: {error}.") from None
