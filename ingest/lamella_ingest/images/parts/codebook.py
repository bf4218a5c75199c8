"""Turns what the network sees in a cell into a vector that suits a collection, and that into 65 bytes.

The projection is a discriminant analysis whose classes are places, each seen as it is and turned or mirrored:
it keeps the directions that tell places apart and that turning leaves alone (after Mikolajczyk and Matas
2007). They are whitened, so what is common in the collection counts little, and a rare thing is long.
A vector's direction is product-quantised (Jegou, Douze and Schmid 2011), and its length kept apart.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lamella_ingest.cores import one_faiss_thread
from lamella_ingest.images.weights import RESNET_50

Vectors = NDArray[np.float32]
Codes = NDArray[np.uint8]
"""A plane for each subspace and then one of lengths, each with the shape of the cells."""

GREY_VERSION = f"1 {RESNET_50.sha256[:16]}"
"""Raise it whenever the same image and codebook would give other codes."""
COLOUR_VERSION = f"{GREY_VERSION} colour"
STAGE_WIDTHS = (512, 1024)
"""Each stage of the network gets half of a vector."""
WIDTH, SUBSPACES, WORDS = 256, 64, 256
PLANES = SUBSPACES + 1
LENGTHS = np.geomspace(1 / 32, 32, 256, dtype=np.float32)
"""What a byte of the last plane stands for. The usual length is 1."""
RIDGE = 0.01
FAINTEST_DIRECTION = 1e-3
"""A few small images span few directions. The others are stretched no more than one of this variance."""


class Codebook(NamedTuple):
    mean: Vectors
    projection: Vectors
    """The stages' matrices, one above the other."""
    words: Vectors
    """By subspace and word."""

    def to_bytes(self) -> bytes:
        return b"".join(part.astype("<f4").tobytes() for part in self)

    @classmethod
    def from_bytes(cls, content: bytes) -> Codebook:
        """Raises `ValueError` if it has the wrong length."""
        channels = sum(STAGE_WIDTHS)
        numbers = np.frombuffer(content, "<f4")
        mean, projection, words = np.split(numbers, [channels, channels * (1 + WIDTH // 2)])
        words = words.reshape(SUBSPACES, WORDS, WIDTH // SUBSPACES)
        return cls(mean, projection.reshape(channels, WIDTH // 2), words)

    def project(self, cells: Vectors) -> Vectors:
        stages = zip(_stages(cells - self.mean, -1), _stages(self.projection, 0), strict=True)
        return np.concatenate([np.tensordot(values, matrix, 1) for values, matrix in stages], axis=-1)

    def encode(self, vectors: Vectors) -> Codes:
        import faiss

        quantiser = faiss.ProductQuantizer(WIDTH, SUBSPACES, 8)
        faiss.copy_array_to_vector(self.words.ravel(), quantiser.centroids)
        rows = vectors.reshape(-1, WIDTH)
        with one_faiss_thread():
            chosen = quantiser.compute_codes(_directions(rows)).T
        # The length that restores a vector's product with itself; the nearest words alone fall short.
        lengths = (rows * rows).sum(axis=1) / np.maximum((rows * self._joined(chosen)).sum(axis=1), 1e-9)
        levels = np.rint(np.interp(lengths, LENGTHS, np.arange(len(LENGTHS))))
        return np.vstack([chosen, levels.astype(np.uint8)]).reshape(PLANES, *vectors.shape[:-1])

    def decode(self, codes: Codes) -> Vectors:
        return np.asarray(self._joined(codes[:-1]) * LENGTHS[codes[-1]][..., None])

    def products(self, vector: Vectors) -> Vectors:
        """With each word: summed over a cell's words and times its length, they give that with the cell."""
        return np.asarray((self.words @ vector.reshape(SUBSPACES, -1, 1))[..., 0])

    def _joined(self, chosen: Codes) -> Vectors:
        rows = np.moveaxis(chosen, 0, -1) + np.arange(SUBSPACES) * WORDS
        return self.words.reshape(SUBSPACES * WORDS, -1).take(rows, axis=0).reshape(*chosen.shape[1:], WIDTH)


def fit_codebook(cells: Vectors, turned: Vectors, seed: int = 0) -> Codebook:
    """A row of `turned` is the same place as that of `cells`, in a turned or mirrored picture."""
    import faiss

    mean = (cells.mean(axis=0) + turned.mean(axis=0)) / 2
    pairs = zip(_stages(cells - mean, 1), _stages(turned - mean, 1), strict=True)
    untrained = Codebook(mean, np.vstack([_discriminant(*pair) for pair in pairs]), np.empty(0, np.float32))

    directions = _directions(np.vstack([untrained.project(each) for each in (cells, turned)]))
    # Some random directions leave words for what later images may show, however few the cells are.
    unseen = np.random.default_rng(seed).standard_normal((4 * WORDS, WIDTH), np.float32)
    quantiser = faiss.ProductQuantizer(WIDTH, SUBSPACES, 8)
    quantiser.cp.niter, quantiser.cp.seed = 8, seed % 2**31
    quantiser.cp.min_points_per_centroid, quantiser.cp.max_points_per_centroid = 1, 64
    with one_faiss_thread():
        quantiser.train(np.vstack([directions, _directions(unseen)]))
    return untrained._replace(words=faiss.vector_to_array(quantiser.centroids).reshape(SUBSPACES, WORDS, -1))


def _discriminant(first: Vectors, second: Vectors) -> Vectors:
    from scipy.linalg import eigh

    common, change = (first + second) / 2, (first - second) / 2
    within = (change.T @ change).astype(np.float64) / len(first)
    total = (common.T @ common).astype(np.float64) / len(first) + within
    # The ridge grows with channels / cells, as the error of a covariance does.
    ridge = (RIDGE + len(total) / len(first)) * np.trace(within) / len(within) + 1e-9
    kept = (len(total) - WIDTH // 2, len(total) - 1)
    variances, directions = eigh(total, within + ridge * np.eye(len(total)), subset_by_index=kept)
    held = np.maximum(variances, FAINTEST_DIRECTION * max(variances[-1], 1))
    return np.asarray(directions / np.sqrt(held * WIDTH), np.float32)


def _stages(values: Vectors, axis: int) -> Sequence[Vectors]:
    return np.split(values, STAGE_WIDTHS[:1], axis)


def _directions(rows: Vectors) -> Vectors:
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9), np.float32)
