"""Places as things to look at: a crop, an outline on the whole picture, and a heat map."""

from __future__ import annotations

import io
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from lamella.arrays import Floats32
from lamella.errors import InputError, NotFoundError, reading_input
from lamella.pictures.album import Album, Picture, frame_of, read_picture, require_side
from lamella.queries import NewItem, Region
from lamella.reading.image_queries import calibration, require_region
from lamella.reading.resolution import resolve
from lamella.reading.snapshot import Snapshot
from lamella_ingest.images.boxes import require_inside
from lamella_ingest.images.display import as_jpeg, for_display
from lamella_ingest.images.micrograph import Micrograph
from lamella_ingest.images.parts.grid import STRIDE

SURROUND = 1.5
"""A crop's side over the box's longer one."""
LARGEST_SIDE = 4096
_MARK = (255, 176, 0)
_HEAT, _OPAQUEST = (255, 48, 0), 0.7


class View(NamedTuple):
    """A picture, perhaps reduced, and its size in the file's pixels."""

    image: Image.Image
    width: int
    height: int

    @classmethod
    def of(cls, micrograph: Micrograph) -> View:
        shown = Image.fromarray(for_display(micrograph)[: micrograph.height_px])
        return cls(shown, *shown.size)

    def cropped(self, box: Region, side: int) -> Picture:
        x, y, width, height = box
        spans = [min(SURROUND * max(width, height), whole) for whole in (self.width, self.height)]
        left = min(max(x + (width - spans[0]) / 2, 0), self.width - spans[0])
        top = min(max(y + (height - spans[1]) / 2, 0), self.height - spans[1])
        return self._marked(box, left, top, spans[0], spans[1], side)

    def outlined(self, box: Region, side: int) -> Picture:
        return self._marked(box, 0, 0, self.width, self.height, side)

    def heated(self, cells: Floats32, zoom: float, side: int) -> Picture:
        """The tint is clear at 0, and fullest at 1 or the highest cell."""
        shown, _ = self._window(0, 0, self.width, self.height, side)
        # Pillow takes a cell's centre for 0.5, and needs values beyond the last one.
        padded = Image.fromarray(np.pad(cells / max(cells.max(), 1), (0, 2), "edge"))
        extent = (0.5, 0.5, 0.5 + self.width * zoom / STRIDE, 0.5 + self.height * zoom / STRIDE)
        tint = np.asarray(padded.resize(shown.size, Image.Resampling.BICUBIC, extent)).clip(0, 1)
        shown.paste(_HEAT, mask=Image.fromarray((255 * _OPAQUEST * tint).astype(np.uint8)))
        return _jpeg(shown)

    def _marked(self, box: Region, left: float, top: float, across: float, down: float, side: int) -> Picture:
        (shown, scale), (x, y, width, height) = self._window(left, top, across, down, side), box
        corners = [edge * scale for edge in (x - left, y - top, x + width - left, y + height - top)]
        ImageDraw.Draw(shown).rectangle(corners, outline=_MARK, width=2)
        return _jpeg(shown)

    def _window(
        self, left: float, top: float, across: float, down: float, side: int
    ) -> tuple[Image.Image, float]:
        """In colour, `side` pixels long, and how many of those a pixel of the file has become."""
        scale = min(side, LARGEST_SIDE) / max(across, down)
        size = max(1, round(across * scale)), max(1, round(down * scale))
        shares = np.divide((left, top, left + across, top + down), (self.width, self.height) * 2).clip(0, 1)
        edges = tuple(shares * (self.image.size * 2))
        return self.image.resize(size, Image.Resampling.LANCZOS, edges).convert("RGB"), scale


def view(album: Album, position: int) -> View:
    """From the original file if it is at hand, else from the stored preview."""
    item_id = album.snapshot.ids[position]
    try:
        return View.of(album.micrograph(item_id))
    except (NotFoundError, InputError):
        if (frame := frame_of(album.rows([position])[0])) is None:
            raise
        return View(Image.open(io.BytesIO(album.jpeg(item_id, LARGEST_SIDE))), frame.width, frame.height)


def crop(snapshot: Snapshot, image: Any, region: Region, side: int) -> Picture:
    require_side(side)
    require_region(region)
    query = resolve(snapshot, image)
    if not snapshot.kind.has_pixels or (isinstance(query, NewItem) and query.name == NewItem.name):
        raise NotFoundError("Only images have places.")
    if isinstance(query, NewItem):
        shown = View.of(read_picture(query.name, calibration(query.values)[0]))
    else:
        shown = view(Album(snapshot), query)
    with reading_input():
        require_inside(region, shown.height, shown.width)
    return shown.cropped(region, side)


def heat_map(
    snapshot: Snapshot, image: Any, region: Region, over: str, side: int, attributes: Mapping[str, Any] | None
) -> Picture:
    from lamella.reading.box_query import BoxQuery

    require_side(side)
    album, query = Album(snapshot), BoxQuery.read(snapshot, image, region, attributes)
    position = album.position(over)
    return view(album, position).heated(query.heat(position), query.atlas.zoom, side)


def _jpeg(shown: Image.Image) -> Picture:
    return Picture("image/jpeg", as_jpeg(np.asarray(shown), max(shown.size)))
