"""Synthetic SEM images of porous anodic alumina, seen from above, with known pore size and etching."""

from __future__ import annotations

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage
from scipy.spatial import KDTree

SIDE_PX = 384
PIXEL_SIZE_NM = 3.0
SPECIMENS = 36
"""The kinds of membrane recur every 18 images, so all images of a specimen are of one kind."""
# Etching widens the pores within their cells: pore diameter over pore spacing.
PORE_SHARE = {"none": (0.33, 0.40), "light": (0.49, 0.56), "heavy": (0.66, 0.74)}
# The electrolyte and its voltage set the spacing.
SPACING_NM = {"sulfuric": (66.0, 78.0), "oxalic": (95.0, 112.0), "phosphoric": (140.0, 165.0)}

Points = NDArray[np.float64]
Picture = NDArray[np.float32]


@dataclass(frozen=True)
class Membrane:
    """What one image shows."""

    etching: str
    electrolyte: str
    ordered: bool
    spacing_px: float
    pore_diameter_px: float

    @property
    def group(self) -> str:
        """A scientist's grouping: by etching and by how regular the pores are, whatever their size."""
        return (
            f"{'open' if self.etching == 'heavy' else 'narrow'} {'ordered' if self.ordered else 'disordered'}"
        )


def write_alumina(folder: Path, count: int = 90, seed: int = 0) -> Path:
    """Write `count` images into `folder`/images and return the path of the sheet that describes them."""
    (folder / "images").mkdir(parents=True, exist_ok=True)
    sheet = folder / "sheet.csv"
    with sheet.open("w", newline="", encoding="utf-8") as stream:
        rows = csv.writer(stream)
        rows.writerow(
            ["file", "etching", "pore_diameter_nm", "pixel_size_nm", "electrolyte", "group", "specimen"]
        )
        for number in range(count):
            random = np.random.default_rng([seed, number])
            membrane = choose_membrane(number, random)
            name = f"alumina_{number:03d}.png"
            Image.fromarray(render(membrane, random)).save(folder / "images" / name, compress_level=1)
            diameter_nm = round(membrane.pore_diameter_px * PIXEL_SIZE_NM, 1)
            rows.writerow(
                [
                    name,
                    membrane.etching,
                    diameter_nm,
                    PIXEL_SIZE_NM,
                    membrane.electrolyte,
                    membrane.group,
                    specimen_name(number),
                ]
            )
    return sheet


def specimen_name(number: int) -> str:
    """Of the membrane that an image shows."""
    return f"M{number % SPECIMENS + 1:02d}"


def render(membrane: Membrane, random: np.random.Generator) -> NDArray[np.uint8]:
    """An 8-bit image whose pores have a median diameter of `membrane.pore_diameter_px`."""
    centres = _pore_centres(membrane, random)
    radii = (
        membrane.pore_diameter_px / 2 * random.lognormal(0, 0.03 if membrane.ordered else 0.09, len(centres))
    )
    stretch = random.normal(0, 0.03 if membrane.ordered else 0.09, (2, len(centres)))

    margin = _margin(membrane)
    empty = np.ones((SIDE_PX + 2 * margin,) * 2, bool)
    owner = np.zeros(empty.shape, np.intp)
    seeds = tuple((centres + margin).astype(int).T)
    empty[seeds], owner[seeds] = False, np.arange(len(centres))
    nearest = ndimage.distance_transform_edt(empty, return_distances=False, return_indices=True)
    pore = owner[tuple(nearest[:, margin:-margin, margin:-margin])]

    dy, dx = np.indices(pore.shape, np.float32) - centres.T.astype(np.float32)[:, pore]
    # A map of determinant 1 makes ellipses that keep the area of the circle.
    squeeze, shear = np.exp(stretch[0]).astype(np.float32)[pore], stretch[1].astype(np.float32)[pore]
    from_edge = np.hypot(dx * squeeze + dy * shear, dy / squeeze) - radii.astype(np.float32)[pore]

    # Secondary electrons escape more easily near an edge, so rims glow, most on the detector's side.
    angle = random.uniform(0, 2 * np.pi)
    facing = (dx * np.cos(angle) + dy * np.sin(angle)) / (np.hypot(dx, dy) + 1)
    glow = np.exp(-((from_edge / (0.09 * membrane.spacing_px) - 0.5) ** 2)) * (1 + 0.45 * facing)
    wall = 0.45 + random.uniform(0.24, 0.38) * glow + 0.025 * _clouds(random, 96)
    floor = 0.08 + 0.015 * _clouds(random, 48)
    solid = np.clip(from_edge + 0.5, 0, 1)
    return _expose((floor + (wall - floor) * solid).astype(np.float32), random)


def choose_membrane(number: int, random: np.random.Generator) -> Membrane:
    """Cycle through all combinations, so that even a small set is balanced."""
    etching = list(PORE_SHARE)[number % 3]
    electrolyte = list(SPACING_NM)[(number + number // 6) % 3]
    spacing_px = random.uniform(*SPACING_NM[electrolyte]) / PIXEL_SIZE_NM
    diameter_px = spacing_px * random.uniform(*PORE_SHARE[etching])
    return Membrane(etching, electrolyte, number // 3 % 2 == 0, spacing_px, diameter_px)


def _margin(membrane: Membrane) -> int:
    return int(1.5 * membrane.spacing_px)


def _pore_centres(membrane: Membrane, random: np.random.Generator) -> Points:
    """Hexagonal domains of random orientation, with defects where they meet."""
    spacing, margin = membrane.spacing_px, _margin(membrane)
    low, high = -margin, SIDE_PX + margin - 1
    domain_px = spacing * (9.0 if membrane.ordered else 2.5)
    nuclei = random.uniform(low, high, (max(2, round(((high - low) / domain_px) ** 2)), 2))
    domains = KDTree(nuclei)
    reach = int(2 * domain_px / spacing)
    steps = np.arange(-reach, reach + 1)
    lattice = (spacing * (steps[:, None] + steps * np.exp(1j * np.pi / 3))).ravel()
    turned = np.exp(1j * random.uniform(0, np.pi, (len(nuclei), 1))) * lattice
    points = (nuclei[:, None] + np.stack([turned.real, turned.imag], axis=-1)).reshape(-1, 2)
    at_home = domains.query(points)[1] == np.repeat(np.arange(len(nuclei)), len(lattice))
    points = points[at_home & ((points > low) & (points < high)).all(axis=1)]
    points += random.normal(0, spacing * (0.015 if membrane.ordered else 0.12), points.shape)
    crowded = KDTree(points).query_pairs(0.55 * spacing, output_type="ndarray")
    points = np.delete(points, crowded[:, 1], axis=0)
    for _ in range(6):
        points = _push_apart(points, spacing * (1.0 if membrane.ordered else 0.92))
    return np.asarray(np.clip(points, low, high))


def _push_apart(points: Points, spacing: float) -> Points:
    first, second = KDTree(points).query_pairs(spacing, output_type="ndarray").T
    offset = points[first] - points[second]
    push = 0.35 * offset * (spacing / np.linalg.norm(offset, axis=1, keepdims=True) - 1)
    moved = points.copy()
    np.add.at(moved, first, push)
    np.add.at(moved, second, -push)
    return moved


def _clouds(random: np.random.Generator, cells: int) -> Picture:
    """Smooth noise with about `cells` blobs across the image."""
    coarse = Image.fromarray(random.standard_normal((cells, cells), np.float32))
    return np.asarray(coarse.resize((SIDE_PX, SIDE_PX), Image.Resampling.BICUBIC))


def _expose(yield_map: Picture, random: np.random.Generator) -> NDArray[np.uint8]:
    """Beam blur, uneven charging, shot noise, and the operator's brightness and contrast."""
    signal = ndimage.gaussian_filter(yield_map, random.uniform(0.6, 1.0)) * (1 + 0.04 * _clouds(random, 4))
    electrons = random.uniform(120, 400)
    signal += np.sqrt(np.maximum(signal, 0) / electrons) * random.standard_normal(signal.shape, np.float32)
    grey = random.uniform(0.0, 0.1) + random.uniform(0.8, 1.2) * signal
    return np.asarray(np.clip(grey * 255, 0, 255).round(), np.uint8)
