"""The answers behind the grid, the neighbours, the path and the map."""

from typing import Any

import numpy as np
from starlette.responses import Response

from lamella.errors import InputError
from lamella.queries import Id, NewItem, Region
from lamella.web.catalogue import Catalogue
from lamella.web.gallery import Gallery
from lamella.web.parameters import Parameters

MOST_CARDS = 500
SMALL_SIDE, LARGE_SIDE = 400, 1400
_FOR_GOOD = {"Cache-Control": "private, max-age=31536000, immutable"}


def overview(_: Gallery, catalogue: Catalogue, __: Parameters) -> dict[str, Any]:
    return catalogue.overview


def items(_: Gallery, catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    positions = catalogue.ordered(
        given.text("where", ""), given.text("search", ""), given.text("sort", ""), given.flag("descending")
    )
    offset, limit = given.whole("offset", 0, 0, 10**12), given.whole("limit", 100, 0, MOST_CARDS)
    return {"total": len(positions), "items": catalogue.cards_at(positions[offset : offset + limit])}


def _query(
    gallery: Gallery, catalogue: Catalogue, given: Parameters, region: Region | None = None
) -> Id | NewItem:
    if token := given.optional("upload"):
        if catalogue.kind not in ("image", "curve"):
            raise InputError("These items are table rows, so a file cannot be a query. Click a row instead.")
        return catalogue.new_item(gallery.uploads.path(token), region)
    return catalogue.new_item(given.id(), region)


def item(gallery: Gallery, catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    """All that is known of a stored item or an upload."""
    if isinstance(query := _query(gallery, catalogue, given), Id):
        return catalogue.cards([query], in_full=True)[0]
    return {"upload": given.optional("upload"), "values": dict(query.values), "frame": catalogue.frame(query)}


def picture(gallery: Gallery, catalogue: Catalogue, given: Parameters) -> Response:
    other = Parameters({"id": given.optional("behind"), "upload": given.optional("behindUpload")})
    media_type, content = catalogue.archive.picture(
        _query(gallery, catalogue, given) if given.optional("upload") else given.id(),
        side=LARGE_SIDE if given.flag("large") else SMALL_SIDE,
        overlay=given.flag("overlay"),
        behind=_query(gallery, catalogue, other)
        if other.optional("id") or other.optional("upload")
        else None,
    )
    lasts = catalogue.kind == "image" and given.optional("version")
    return Response(content, media_type=media_type, headers=_FOR_GOOD if lasts else None)


def nearest(gallery: Gallery, catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    archive, query = catalogue.archive, _query(gallery, catalogue, given, given.region())
    k, allowed = given.whole("k", 12, 1, MOST_CARDS), catalogue.mask(given.text("where", ""))
    metric = catalogue.metric(given.optional("metric"))
    learned = metric.kind == "learned"
    hits = archive.nearest(query, k, where=allowed, metric=metric.name, explain=learned)
    parts = hits.components or {} if learned else archive.differences(query, hits.ids, metric=metric.name)
    return {
        "items": catalogue.cards(hits.ids),
        "distances": hits.distances.tolist(),
        "split": "components" if learned else "features",
        "parts": [{"name": name, "values": values.tolist()} for name, values in parts.items()],
    }


def path(_: Gallery, catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    route = catalogue.archive.path(given.id("a"), given.id("b"), metric=given.optional("metric"))
    # A very long path is thinned evenly, and keeps its ends.
    steps = np.unique(np.linspace(0, len(route) - 1, MOST_CARDS).round().astype(int)).tolist()
    steps = [step for step in steps if route.ids[step] in catalogue.positions]  # An end may be a vector.
    return {
        "items": catalogue.cards(route.ids[step] for step in steps),
        "steps": steps,
        "distances": route.distances[steps].tolist(),
    }


def map_points(_: Gallery, catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    points = catalogue.archive.map(metric=given.optional("metric")).to_arrow()
    return {"ids": catalogue.ids} | {axis: points[axis].to_numpy().round(6).tolist() for axis in "xy"}


def map_colours(_: Gallery, catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    """In the order of the map's points."""
    column, mask = given.optional("column"), catalogue.mask(given.text("where", ""))
    colours = catalogue.colours(column) if column else {}
    return colours | {"matches": None if mask is None else mask.astype(int).tolist()}
