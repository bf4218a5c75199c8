"""Serves pictures. Each is drawn afresh from decoded pixels or numbers: no file's own bytes go out."""

from starlette.responses import Response

from lamella.errors import NotFoundError
from lamella.pictures.album import read_picture
from lamella.pictures.overlay import overlay
from lamella.pictures.sparkline import Curve, sparkline
from lamella.queries import NewItem
from lamella.web.catalogue import Catalogue
from lamella.web.gallery import Gallery
from lamella.web.parameters import Parameters
from lamella.web.searching import uploaded_item
from lamella_ingest.images.display import as_jpeg, thumbnail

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
    side, item_id = LARGE_SIDE if given.flag("large") else SMALL_SIDE, "" if token else given.text("id")
    if token or given.flag("overlay"):
        micrograph = (
            read_picture(gallery.uploads.path(token), None) if token else catalogue.micrograph(item_id)
        )
        content = (
            as_jpeg(overlay(micrograph), LARGE_SIDE) if given.flag("overlay") else thumbnail(micrograph, side)
        )
    else:
        content = catalogue.jpeg(item_id, side)
    return Response(
        content, media_type="image/jpeg", headers=_FOR_GOOD if given.optional("version") else None
    )


def _curve(gallery: Gallery, catalogue: Catalogue, item_id: str | None, token: str | None) -> Curve | None:
    if token is None:
        return None if item_id is None else catalogue.curve(item_id)
    new = uploaded_item(gallery, catalogue, token)
    return new.curve if isinstance(new, NewItem) else None
