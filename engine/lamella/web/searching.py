"""The answers behind the grid, the neighbours, the path and the map."""

from typing import Any

import numpy as np

from lamella.errors import InputError
from lamella.pictures.album import frame_of
from lamella.queries import NewItem, Origin, Region
from lamella.verbs import nearest as answers
from lamella.verbs import path as routes
from lamella.web.catalogue import Catalogue, frame_facts
from lamella.web.gallery import Gallery
from lamella.web.parameters import Parameters

MOST_CARDS = 500


def overview(_: Gallery, catalogue: Catalogue, __: Parameters) -> dict[str, Any]:
    return catalogue.overview


def items(_: Gallery, catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    positions = catalogue.ordered(
        given.text("where", ""), given.text("search", ""), given.text("sort", ""), given.flag("descending")
    )
    offset, limit = given.whole("offset", 0, 0, 10**12), given.whole("limit", 100, 0, MOST_CARDS)
    return {"total": len(positions), "items": catalogue.cards(positions[offset : offset + limit].tolist())}


def item(gallery: Gallery, catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    """All that is known of a stored item or an upload."""
    if (token := given.optional("upload")) is None:
        origin: Origin = catalogue.position(given.text("id"))
    else:
        origin = uploaded_item(gallery, catalogue, token)
    card: dict[str, Any]
    if isinstance(origin, NewItem):
        card = {"upload": token, "values": dict(origin.values), "frame": frame_facts(frame_of(origin.values))}
    else:
        card = catalogue.cards([origin], in_full=True)[0]
    if catalogue.snapshot.layout.kind == "curve":
        curve = origin.curve if isinstance(origin, NewItem) else catalogue.curve(given.text("id"))
        card["extent"] = curve and [[float(axis.min()), float(axis.max())] for axis in curve]
    return card


def uploaded_item(gallery: Gallery, catalogue: Catalogue, token: str, region: Region | None = None) -> Origin:
    if catalogue.snapshot.layout.kind not in ("image", "curve"):
        raise InputError("This archive holds table rows, so a file cannot be a query. Click a row instead.")
    return catalogue.new_item(gallery.uploads.path(token), region)


def nearest(gallery: Gallery, catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    snapshot, token, region = catalogue.snapshot, given.optional("upload"), given.region()
    if token:
        origin = uploaded_item(gallery, catalogue, token, region)
    elif region:
        origin = catalogue.new_item(given.text("id"), region)
    else:
        origin = catalogue.position(given.text("id"))
    query = origin if isinstance(origin, NewItem) else given.text("id")
    k, allowed = given.whole("k", 12, 1, MOST_CARDS), catalogue.mask(given.text("where", ""))
    metric = snapshot.entry(given.optional("metric"))
    learned = metric.kind == "learned"
    hits = answers.nearest(snapshot, query, k, allowed, None, metric.name, explain=learned)
    positions = [snapshot.positions[item_id] for item_id in hits.ids]
    # An index's distance has no split of its own. Where the features differ is the next best thing.
    if learned:
        parts, split = hits.components or {}, "components"
    else:
        parts, split = gallery.geometry.feature_shares(snapshot, metric.name, origin, positions), "features"
    return {
        "items": catalogue.cards(positions),
        "distances": hits.distances.tolist(),
        "split": split,
        "parts": [{"name": name, "values": values.tolist()} for name, values in parts.items()],
    }


def path(_: Gallery, catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    ends = given.text("a"), given.text("b")
    for end in ends:
        catalogue.position(end)
    route = routes.path(catalogue.snapshot, *ends, given.optional("metric"))
    # A very long path is thinned evenly, and keeps its ends.
    steps = np.unique(np.linspace(0, len(route) - 1, MOST_CARDS).round().astype(int)).tolist()
    return {
        "items": catalogue.cards([catalogue.position(route.ids[step]) for step in steps]),
        "steps": steps,
        "distances": route.distances[steps].tolist(),
    }


def map_points(gallery: Gallery, catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    x, y = gallery.geometry.map(catalogue.snapshot, given.optional("metric")).round(6).T.tolist()
    return {"ids": catalogue.snapshot.ids.tolist(), "x": x, "y": y}


def map_colours(_: Gallery, catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    """In the order of the map's points."""
    column, mask = given.optional("column"), catalogue.mask(given.text("where", ""))
    colours = catalogue.colours(column) if column else {}
    return colours | {"matches": None if mask is None else mask.astype(int).tolist()}
