"""Lists groups of copies, and removes the copies that the user has seen."""

from itertools import groupby
from typing import Any

from lamella.errors import InputError
from lamella.web.catalogue import Catalogue
from lamella.web.findings import records_of, scope
from lamella.web.gallery import Gallery
from lamella.web.parameters import Parameters
from lamella.web.searching import MOST_CARDS
from lamella.web.wording import counted


def duplicates(_: Gallery, catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    found = catalogue.archive.duplicates(
        within=given.number("within", "A distance"), **scope(catalogue, given)
    )
    records = records_of(found)
    shown = records[:MOST_CARDS]
    return {
        "items": catalogue.cards(each["id"] for each in shown),
        "records": shown,
        "total": len(records),
        "notes": found.notes,
    }


def remove(gallery: Gallery, catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    """`keepers` names, for each of the `ids`, the item that stays in its place.

    A copy whose labels contradict that item's is removed only if the user has `chosen` that item.
    """
    ids, keepers = given.texts("ids"), given.texts("keepers")
    if not ids or len(ids) != len(keepers):
        raise InputError("Each id needs the item that stays in its place.")
    if given.text("version") != gallery.archive.version:
        raise InputError("The archive has changed, so nothing was removed. Look at the copies again.")
    pairs = groupby(sorted(zip(keepers, ids, strict=True)), lambda pair: pair[0])
    groups = [[keeper, *(copy for _, copy in own)] for keeper, own in pairs]
    named = ", ".join(ids[:5]) + f" and {len(ids) - 5:,} more" * (len(ids) > 5)
    given.require_consent(
        f"Remove {counted(len(ids), 'item')} from the archive: {named}? Labels that only a copy has move to "
        "the item that stays. No file on your disk is deleted.",
        "Remove",
        final=True,
    )
    report = records_of(catalogue.archive.remove_copies(groups, keep=given.texts("chosen")))
    left = [each for each in report if each["status"] != "removed"]
    message = f"Removed {counted(len(report) - len(left), 'item')}."
    if left:
        message += (
            f" Left {len(left):,} whose labels disagree, such as {left[0]['id']}: {left[0]['reason']}. "
            "Press “Keep this” on the one that is right."
        )
    return {"message": message}
