"""Learns a metric from groups, and tells what was learned."""

from typing import Any

from lamella.errors import InputError
from lamella.web.catalogue import Catalogue
from lamella.web.gallery import Gallery
from lamella.web.journal import Step
from lamella.web.parameters import Parameters

_MEANINGS = {
    "geodesic": "the index's distance",
    "linear projection": "what parts the groups",
    "kernel projection": "the likely group",
    "kernel regression": "the predicted value",
}
"""For the kinds of component whose names a scientist would not know."""


def lesson(_: Gallery, catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    metric = catalogue.metric(given.text("metric"))
    if metric.learned is None:
        raise InputError(
            f"{metric.name!r} was not learned from groups. Press Learn to make a metric that is."
        )
    options = {key: metric.options.get(key) for key in ("labels", "group", "without", "where")}
    weights = [(name, weight, _MEANINGS.get(kind)) for name, kind, weight in metric.rows()]
    # The last note said whether it became the default, which may no longer hold.
    notes = metric.held_out.get("notes", [])[:-1]
    return {"weights": weights, **options, **metric.held_out, "notes": notes}


def learn(gallery: Gallery, catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    """Groups can be edited meanwhile, so this holds the journal only to record the step."""
    archive, column = catalogue.archive, given.text("column").strip()
    if (known := catalogue.find(column)) is None:
        raise InputError(f"There are no groups in {column!r} yet. Select some items, and name their group.")
    name = f"taught_{known.name}"

    def state() -> tuple[Any, str | None]:
        metrics = archive.metrics
        return archive.metric(name) if name in metrics else None, archive.default_metric if metrics else None

    def swap(old: tuple[Any, str | None], new: tuple[Any, str | None]) -> str:
        now, default = state()
        if _fingerprint(catalogue, now) != _fingerprint(catalogue, old[0]):
            return "The metric was changed elsewhere since, so it stays as it is."
        archive.remove_metric(name) if new[0] is None else archive.restore_metric(new[0])
        if default == old[1] and new[1] is not None and new[1] in archive.metrics:
            archive.default_metric = new[1]
        return ""

    if name in archive.metrics and _fingerprint(catalogue, archive.metric(name)) not in gallery.taught:
        given.require_consent(
            f"The archive has a metric {name!r} that was made elsewhere. This replaces it.", "Replace"
        )
    if not gallery.learning.acquire(blocking=False):
        raise InputError("The server is still learning. Wait until it has finished.")
    try:
        before = state()
        report = archive.learn(
            known.name, name=name, group=given.optional("apart"), without=given.texts("without")
        )
        after = state()
        gallery.taught.add(_fingerprint(catalogue, after[0]))
        gallery.journal.record(
            Step(
                f"Learned {name!r}",
                given.text("view", ""),
                lambda: swap(after, before),
                lambda: swap(before, after),
            )
        )
    finally:
        gallery.learning.release()
    return {"metric": name, "message": gallery.reworded(report.notes[-1])}


def _fingerprint(catalogue: Catalogue, metric: Any) -> str:
    """Changes when a metric is made again in another way, or from other labels."""
    if metric is None:
        return ""
    return repr(
        (catalogue.name, metric.name, metric.kind, metric.fetchall(), metric.options, metric.held_out)
    )
