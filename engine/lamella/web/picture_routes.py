"""Serves pictures. Each is drawn afresh from decoded pixels or numbers: no file's own bytes go out."""

from functools import lru_cache
from pathlib import Path

from starlette.responses import Response

from lamella.errors import NotFoundError
from lamella.pictures.overlay import overlay
from lamella.pictures.sparkline import Curve, sparkline
from lamella.pictures.thumbnail import as_jpeg, read_picture, thumbnail
from lamella.query.metric import NewItem
from lamella.web.catalogue import Catalogue
from lamella.web.gallery import Gallery
from lamella.web.parameters import Parameters
from lamella.web.searching import uploaded_item

SMALL_SIDE, LARGE_SIDE = 400, 1400
_FOR_GOOD = {"Cache-Control": "private, max-age=31536000, immutable"}


def picture(gallery: Gallery, catalogue: Catalogue, given: Parameters) -> Response:
    kind, token = catalogue.snapshot.layout.kind, given.optional("upload")
    if kind == "curve":
        curve = _curve(gallery, catalogue, None, token) or catalogue.curve(given.text("id"))
        behind = _curve(gallery, catalogue, given.optional("behind"), given.optional("behindUpload"))
        return Response(sparkline(curve, behind), media_type="image/svg+xml")
    if kind != "image":
        raise NotFoundError("This archive holds table rows, which have no pictures.")
    path, databar = (gallery.uploads.path(token), None) if token else catalogue.image_file(given.text("id"))
    if given.flag("overlay"):
        content = as_jpeg(overlay(path, databar), LARGE_SIDE)
    elif given.flag("large"):
        content = thumbnail(read_picture(path, databar), LARGE_SIDE)
    else:
        content = _small(path, databar, token or catalogue.sources[given.text("id")].digest)
    return Response(
        content, media_type="image/jpeg", headers=_FOR_GOOD if given.optional("version") else None
    )


@lru_cache(2048)
def _small(path: Path, databar_px: int | None, digest: str) -> bytes:
    """The digest is here to be part of the cache's key."""
    return thumbnail(read_picture(path, databar_px), SMALL_SIDE)


def _curve(gallery: Gallery, catalogue: Catalogue, item_id: str | None, token: str | None) -> Curve | None:
    if token is None:
        return None if item_id is None else catalogue.curve(item_id)
    new = uploaded_item(gallery, catalogue, token)
    return new.curve if isinstance(new, NewItem) else None
