"""The places that are like a box, and their pictures."""

from typing import Any

from starlette.responses import Response

from lamella.errors import InputError
from lamella.queries import Region
from lamella.web.catalogue import Catalogue
from lamella.web.gallery import Gallery
from lamella.web.parameters import Parameters
from lamella.web.searching import MOST_CARDS, as_response, query_of


def locate(gallery: Gallery, catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    k, allowed = given.whole("k", 12, 1, MOST_CARDS), catalogue.mask(given.text("where", ""))
    places = catalogue.archive.locate(query_of(gallery, catalogue, given), _box(given), k, where=allowed)
    return {
        "items": catalogue.cards(places.ids),
        "boxes": places.boxes.tolist(),
        "distances": places.distances.tolist(),
        "notes": list(places.notes),
    }


def crop(_: Gallery, catalogue: Catalogue, given: Parameters) -> Response:
    return as_response(catalogue.archive.crop(given.id(), _box(given), side=300), given)


def heat_map(gallery: Gallery, catalogue: Catalogue, given: Parameters) -> Response:
    query = query_of(gallery, catalogue, given)
    return as_response(catalogue.archive.heat_map(query, _box(given), given.id("over")), given)


def _box(given: Parameters) -> Region:
    if (region := given.region()) is None:
        raise InputError("The request needs a `region`.")
    return region
