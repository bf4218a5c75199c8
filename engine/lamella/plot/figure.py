"""Gathers what a picture needs from an archive, and arranges the panels."""

import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lamella.arrays import Floats
from lamella.errors import InputError, LamellaError, not_found, some_of
from lamella.files import replacing
from lamella.index.space import apply_scaling, fit_scaling
from lamella.metrics.loading import load_metric
from lamella.plot import panels
from lamella.plot.plane import plane_of
from lamella.queries import NewItem, Query
from lamella.reading.resolution import name_of, resolve
from lamella.reading.snapshot import Snapshot
from lamella.verbs.cluster import cluster

PICTURES = ("all", "tensors", "distance", "ratio", "clusters", "path", "particles")
Panel = Callable[[Axes], None]


class _NotebookFigure(Figure):
    """A figure that shows itself in a notebook. A plain one does so only after pyplot has been used."""

    def _repr_png_(self) -> bytes:
        self.savefig(stream := io.BytesIO(), format="png", bbox_inches="tight")
        return stream.getvalue()


def draw(snapshot: Snapshot, picture: str, query: Any, to: Any, k: int, metric: str | None) -> Figure:
    if picture not in PICTURES:
        raise InputError(f"There is no picture {picture!r}. Choose {some_of(PICTURES, 9)}.")
    if not snapshot.count:
        raise InputError("The archive has no items to draw. Add some with `ingest`.")
    available = {} if picture == "particles" else _metric_panels(snapshot, query, to, k, metric)
    if snapshot.kind.has_pixels and picture in ("all", "particles"):
        available |= _particle_panel(snapshot, query, required=picture == "particles")
    if picture != "all" and picture not in available:
        need = (
            "an archive of images"
            if picture == "particles"
            else "an adaptive or laminar metric on two or more features"
        )
        raise InputError(f"The picture {picture!r} needs {need}.")
    chosen = list(available.values()) if picture == "all" else [available[picture]]
    columns = min(3, len(chosen))
    rows = -(-len(chosen) // columns)
    with mpl.rc_context({"text.parse_math": False, "axes.titlesize": 11}):  # An id may hold dollar signs.
        figure = _NotebookFigure(
            figsize=(6.2 * columns, 4.8 * rows) if len(chosen) > 1 else (8, 6.6), layout="constrained"
        )
        for number, panel in enumerate(chosen, 1):
            panel(figure.add_subplot(rows, columns, number))
    return figure


def save(figure: Figure, path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf", ".jpg"):
        raise InputError(f"A picture's file ends in .png, .svg, .pdf or .jpg, unlike {path}.")
    with replacing(path, overwrite) as draft:
        figure.savefig(draft, format=path.suffix[1:].lower(), dpi=110, bbox_inches="tight")


def _metric_panels(snapshot: Snapshot, query: Any, to: Any, k: int, name: str | None) -> dict[str, Panel]:
    metric, everyone = load_metric(snapshot, name), np.arange(snapshot.count)
    plane = plane_of(snapshot, metric)
    origin = 0 if query is None else resolve(snapshot, query)
    distances = metric.distances([origin], everyone)[0]
    target = int(distances.argmax()) if to is None else resolve(snapshot, to)

    def features(item: Query) -> Floats:
        return item.features if isinstance(item, NewItem) else snapshot.features[item]

    def place(item: Query) -> Floats:
        """A new item is drawn where it is or, in a projection, on its nearest neighbour."""
        if isinstance(item, NewItem):
            return (
                item.features
                if len(item.features) == 2
                else place(int(metric.nearest(item, 1, None, np.inf)[0][0]))
            )
        return np.asarray(plane.points[item])

    def ratio(axes: Axes) -> None:
        scaling = fit_scaling(snapshot.features, snapshot.collection.groups)
        gaps = apply_scaling(scaling, snapshot.features) - apply_scaling(scaling, features(origin)[None])
        panels.ratio(axes, plane, distances, np.linalg.norm(gaps, axis=1), place(origin))

    def path(axes: Axes) -> None:
        stops = np.array([place(stop) for stop in metric.path(origin, target)[0]])
        panels.path(axes, plane, stops, _title(snapshot, origin), _title(snapshot, target))

    available: dict[str, Panel] = (
        {} if plane.tensors is None else {"tensors": lambda axes: panels.tensors(axes, plane)}
    )
    return available | {
        "distance": lambda axes: panels.distance(
            axes, plane, distances, place(origin), _title(snapshot, origin)
        ),
        "ratio": ratio,
        "clusters": lambda axes: panels.clusters(
            axes, plane, *cluster(metric, everyone, min(k, snapshot.count))
        ),
        "path": path,
    }


def _particle_panel(snapshot: Snapshot, query: Any, required: bool) -> dict[str, Panel]:
    from lamella.pictures.album import Album, read_picture
    from lamella.pictures.overlay import overlay

    name = str(snapshot.ids[0] if query is None else query)
    try:
        if name in snapshot.positions:
            pixels = overlay(Album(snapshot).micrograph(name))
        elif os.path.lexists(name):
            pixels = overlay(read_picture(name, None))
        else:
            raise not_found("item or file", name, snapshot.ids)
    except LamellaError:
        if required:
            raise
        return {}  # The other panels need no source file.

    def panel(axes: Axes) -> None:
        axes.imshow(pixels)
        axes.set_title(f"Particles (yellow) and crop (red) in {Path(name).name}")

    return {"particles": panel}


def _title(snapshot: Snapshot, item: Query) -> str:
    name = name_of(snapshot, item)
    return name if len(name) <= 24 else "…" + name[-23:]
