"""What is wrong with real tables, done to clean ones. The labels stay as they are."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from benchmarks.baselines import Distance, figures, print_header, print_row
from benchmarks.datasets import Dataset
from lamella_ingest.batch import FeatureGroup


def with_gaps(features: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return np.where(random.random(features.shape) < 0.2, np.nan, features)


def with_noise(features: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return np.hstack([features, random.normal(size=features.shape)])


def with_one_hot(features: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return np.hstack([features, np.eye(9)[random.integers(9, size=len(features))]])


def with_wild_cells(features: np.ndarray, random: np.random.Generator) -> np.ndarray:
    rows, wild = random.choice(len(features), len(features) // 100 or 1, replace=False), features.copy()
    columns = random.integers(features.shape[1], size=len(rows))
    wild[rows, columns] = np.where(np.arange(len(rows)) % 2, 10 * features[rows, columns], -999)
    return wild


DIRT: dict[str, Callable[[np.ndarray, np.random.Generator], np.ndarray]] = {
    "clean": lambda features, _: features,
    "a fifth of the cells missing": with_gaps,
    "as many columns of noise again": with_noise,
    "a random one-hot category of nine levels": with_one_hot,
    "1% of rows with a cell at -999 or times 10": with_wild_cells,
}


def dirtied(data: Dataset, dirt: str, seed: int = 0) -> Dataset:
    features = DIRT[dirt](data.features, np.random.default_rng([seed, 1]))
    return data._replace(features=features, groups=[FeatureGroup(data.name, features.shape[1])])


def with_all_dirt(data: Dataset) -> Dataset:
    for seed, dirt in enumerate(reversed(DIRT)):
        data = dirtied(data, dirt, seed)
    return data


def compare_dirty(
    title: str,
    collection: Iterable[Dataset],
    distances: Mapping[str, Distance],
    score: Callable[[Dataset, Distance], Sequence[float]],
    seed: int,
) -> None:
    """Print the means, a row for each kind of dirt, and the set on which the last distance loses most."""
    sets, clean = list(collection), None
    print_header(title, [*distances, "largest loss"])
    for dirt in DIRT:
        scores = np.array(
            [[score(dirtied(s, dirt, seed), each) for each in distances.values()] for s in sets]
        )
        clean = scores[:, -1, -1] if clean is None else clean
        losses = clean - scores[:, -1, -1]
        worst = f"{losses.max():.3f}, {sets[losses.argmax()].name}" * (dirt != "clean")
        print_row(dirt, [*map(figures, scores.mean(axis=0)), worst])
