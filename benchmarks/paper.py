"""The LAMINAR paper's experiments for `laminar` and `adaptive`: known tensors, distance maps, k-medoids."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from benchmarks.baselines import euclidean, figures, index_distances, print_header, print_row
from benchmarks.datasets import toys
from lamella.graph.medoids import k_medoids
from lamella.index.space import feature_jacobian
from lamella.metrics.build import build_index
from lamella.metrics.geodesic.tensors import unpack
from lamella.plot import panels
from lamella.plot.plane import Plane
from lamella.plot.wheel import tensor_colours
from lamella.validation.scores import mean_jaccard
from lamella_ingest.batch import FeatureGroup

KINDS = ("laminar", "adaptive")
DISC_POINTS = 2000


def _swirl(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    turn = 1.5 * (x**2 + y**2)
    return x * np.cos(turn) - y * np.sin(turn), x * np.sin(turn) + y * np.cos(turn)


TRANSFORMATIONS: dict[str, Callable] = {
    "stretch": lambda x, y: (3 * x, y),
    "shear": lambda x, y: (x + 1.5 * y, y),
    "bend": lambda x, y: (x, y / 2 + x**2),
    "swirl": lambda x, y: _swirl(x, y / 3),
}


def true_tensors(transform: Callable, disc: np.ndarray) -> np.ndarray:
    """Eq. 5 for the map back to the disc: A A^T, with A the transformation's Jacobian by a complex step."""
    columns = [np.column_stack(transform(*(disc + 1e-20j * axis).T)).imag / 1e-20 for axis in np.eye(2)]
    jacobians = np.stack(columns, axis=2)
    return jacobians @ jacobians.mT


def learned_tensors(points: np.ndarray, kind: str) -> np.ndarray:
    """In the coordinates of `points`."""
    index = build_index(points, [FeatureGroup("xy", 2)], kind)
    back = np.linalg.inv(feature_jacobian(index.model, points))
    return back @ unpack(index.nodes.tensors[index.node_of_row]) @ back.mT


def wasserstein(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """W2 between centred normals with these 2 x 2 covariances, each scaled to determinant 1 as Eq. 4 does."""
    first, second = (each / np.sqrt(np.linalg.det(each))[:, None, None] for each in (first, second))
    # For 2 x 2 matrices, tr (A^1/2 B A^1/2)^1/2 = (tr AB + 2 (det AB)^1/2)^1/2.
    cross = np.sqrt(np.einsum("nij,nji->n", first, second) + 2)
    return np.sqrt(np.maximum(np.einsum("nii->n", first + second) - 2 * cross, 0))


def sheet(rows: int, columns: int) -> tuple[Figure, np.ndarray]:
    figure = Figure(figsize=(2.1 * columns, 2.1 * rows), layout="constrained")
    return figure, figure.subplots(rows, columns)


def save(figure: Figure, path: Path) -> None:
    for axes in figure.axes:
        axes.set(xticks=[], yticks=[], xlabel="", ylabel="")
        axes.title.set_fontsize(10)
    figure.savefig(path, dpi=85)
    Image.open(path).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(path, optimize=True)


def tensor_experiment(folder: Path) -> None:
    radius, angle = np.random.default_rng(0).uniform(size=(2, DISC_POINTS))
    disc = np.sqrt(radius)[:, None] * np.column_stack([np.cos(2 * np.pi * angle), np.sin(2 * np.pi * angle)])
    figure, grid = sheet(len(TRANSFORMATIONS), 1 + 2 * len(KINDS))
    print_header("Wasserstein, mean / median", ["identity", *KINDS])
    for row, (name, transform) in zip(grid, TRANSFORMATIONS.items(), strict=True):
        points, truth = np.column_stack(transform(*disc.T)), true_tensors(transform, disc)
        learned = {kind: learned_tensors(points, kind) for kind in KINDS}
        tensors = {"identity": np.broadcast_to(np.eye(2), truth.shape)} | learned
        errors = {title: wasserstein(truth, each) for title, each in tensors.items()}
        print_row(name, [figures([error.mean(), np.median(error)]) for error in errors.values()])
        for axes, (title, each) in zip(row, ({f"{name}: true": truth} | learned).items(), strict=False):
            axes.scatter(*points.T, 4, tensor_colours(each), linewidths=0)
            axes.set(title=title, facecolor="0.25")
        for axes, kind in zip(row[-len(KINDS) :], KINDS, strict=True):
            axes.scatter(*points.T, 4, errors[kind], cmap="inferno_r", vmin=0, vmax=2, linewidths=0)
            axes.set(title=f"error of {kind}", facecolor="0.8")
        for axes in row:
            axes.set_aspect("equal", adjustable="datalim")
    save(figure, folder / "paper-tensors.png")


def toy_experiments(folder: Path) -> None:
    sets, names = list(toys()), ("Euclidean", *KINDS)
    maps, ratios, clusters = (sheet(rows, len(sets)) for rows in (len(names), len(KINDS), len(names)))
    print_header("k-medoids Jaccard", names)
    for column, data in enumerate(sets):
        everything, plane = np.arange(len(data.labels)), Plane(data.features, ("", ""), None)
        query = np.argsort(data.features[:, 0])[len(everything) // 4]
        matrices = {"Euclidean": euclidean(data, everything)} | {
            kind: index_distances(build_index(data.features, data.groups, kind), everything) for kind in KINDS
        }
        scores = []
        for row, (name, matrix) in enumerate(matrices.items()):
            medoids, found = k_medoids(matrix, data.labels.max() + 1)
            scores.append(mean_jaccard(data.labels, found))
            panels.clusters(clusters[1][row, column], plane, medoids, found)
            clusters[1][row, column].set_title(f"{name}: {scores[-1]:.2f}")
            panels.distance(maps[1][row, column], plane, matrix[query], plane.points[query], name)
            maps[1][row, column].set_title(name)
            if name in KINDS:
                axes = ratios[1][row - 1, column]
                panels.ratio(axes, plane, matrix[query], matrices["Euclidean"][query], plane.points[query])
                axes.set_title(name)
        print_row(data.name, [figures([score]) for score in scores])
    for name, (figure, grid) in {"distances": maps, "ratios": ratios, "clusters": clusters}.items():
        for bar in figure.axes[grid.size :]:  # each panel has its own scale, and only the order matters
            bar.remove()
        for axes in grid.flat:
            axes.collections[-1].set_sizes([4])
        save(figure, folder / f"paper-{name}.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=Path, default=Path("docs/images"), help="the folder to draw into")
    folder = parser.parse_args().pictures
    folder.mkdir(parents=True, exist_ok=True)
    tensor_experiment(folder)
    toy_experiments(folder)


if __name__ == "__main__":
    main()
