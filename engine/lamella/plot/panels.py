"""The LAMINAR paper's pictures, each drawn on one set of axes."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from scipy.spatial import KDTree

from lamella.arrays import Floats, Ints
from lamella.plot.plane import Plane
from lamella.plot.wheel import tensor_colours, wheel_colours

CONTOUR_NEIGHBOURS = 25
"""Beyond the data, the distance is the mean over this many items, as in the paper's Figure 4."""
MOST_DOTS = 30_000


def tensors(axes: Axes, plane: Plane) -> None:
    assert plane.tensors is not None
    # Directions are judged as the eye sees them, where each axis fills its side of the picture.
    spans = _spans(plane)
    axes.set_facecolor("0.25")
    _dots(axes, plane, tensor_colours(plane.tensors / np.outer(spans, spans)))
    axes.set_title("Metric tensors: the direction of easy travel")
    x, y = np.meshgrid(*[np.linspace(-1, 1, 121)] * 2)
    radius = np.hypot(x, y)
    key = axes.inset_axes((1.02, 0.8, 0.2, 0.2))
    key.imshow(np.dstack([wheel_colours(np.arctan2(y, x), radius.clip(0, 1)), radius <= 1]), origin="lower")
    key.set_axis_off()
    key.text(0.5, -0.08, "pale: round\nvivid: long", size=7, ha="center", va="top", transform=key.transAxes)


def distance(axes: Axes, plane: Plane, distances: Floats, query: Floats, name: str) -> None:
    spans, low = _spans(plane), plane.points.min(axis=0)
    grid = np.stack(np.meshgrid(*[np.linspace(-0.12, 1.12, 90)] * 2), axis=-1)
    count = min(CONTOUR_NEIGHBOURS, max(1, len(distances) // 4))
    nearest = KDTree((plane.points - low) / spans).query(grid, range(1, count + 1))[1]
    x, y = (grid * spans + low).transpose(2, 0, 1)
    axes.contourf(x, y, distances[nearest].mean(axis=-1), 12, cmap="Greys", alpha=0.45)
    dots = _dots(axes, plane, distances, cmap="viridis_r", vmax=np.quantile(distances, 0.99))
    axes.figure.colorbar(dots, label="distance")
    axes.plot(*query, "X", color="red", markeredgecolor="white", markersize=11)
    axes.set_title(f"Distance from {name}")


def ratio(axes: Axes, plane: Plane, learned: Floats, euclidean: Floats, query: Floats) -> None:
    """The difference of the standardised logarithms, as in the paper's Figure 5."""
    apart = (learned > 0) & (euclidean > 0)
    values = np.zeros(len(learned))
    for sign, distances in ((1, learned), (-1, euclidean)) if apart.any() else ():
        logs = np.log(distances[apart])
        values[apart] += sign * (logs - logs.mean()) / (logs.std() or 1)
    limit = np.quantile(np.abs(values), 0.98) or 1
    dots = _dots(axes, plane, values, cmap="coolwarm", vmin=-limit, vmax=limit)
    axes.figure.colorbar(dots, label="log ratio (blue: nearer than Euclidean)")
    axes.plot(*query, "X", color="limegreen", markeredgecolor="black", markersize=11)
    axes.set_title("Learned against Euclidean distance")


def clusters(axes: Axes, plane: Plane, medoids: Ints, labels: Ints) -> None:
    palette = colormaps["tab10" if len(medoids) <= 10 else "tab20"]
    _dots(axes, plane, palette(labels % palette.N))
    axes.plot(*plane.points[medoids].T, "*", color="black", markeredgecolor="white", markersize=14)
    axes.set_title(f"{len(medoids)} clusters and their medoids")


def path(axes: Axes, plane: Plane, stops: Floats, start: str, end: str) -> None:
    _dots(axes, plane, np.full((len(plane.points), 3), 0.78))
    axes.plot(*stops.T, "o-", color="crimson", markersize=3.5)
    axes.plot(*stops[0], "X", color="crimson", markeredgecolor="white", markersize=11)
    axes.set_title(f"Path from {start} to {end}")


def _spans(plane: Plane) -> Floats:
    spans = np.ptp(plane.points, axis=0)
    return np.where(spans > 0, spans, 1)


def _dots(axes: Axes, plane: Plane, colours: Any, **style: Any) -> Any:
    """Draws a random sample of the items in random order, so that no group hides another."""
    shown = np.random.default_rng(0).permutation(len(plane.points))[:MOST_DOTS]
    axes.set(xlabel=plane.axis_names[0], ylabel=plane.axis_names[1], box_aspect=1)
    size = float(np.clip(14_000 / len(shown), 2, 30))
    x, y = plane.points[shown].T
    return axes.scatter(x, y, size, colours[shown], linewidths=0, rasterized=True, **style)
