"""Identifying spectra: the share of right top hits, beside derivative correlation.

bin/bench spectra [identify] [series] [reading] [speed] [--count N]

The peer is the Pearson correlation of Savitzky-Golay derivatives on one grid, as in spectral search programs.
It is run with twelve windows and ranges for each row, and each laser's Raman spectra apart.
"""

import argparse
import csv
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy.ndimage import gaussian_filter1d
from scipy.signal import savgol_filter

import lamella
from benchmarks import DATA
from lamella.groupings import encode
from lamella.validation.scores import retrieval_scores

DRAWS = 3
"""Of the random disturbances."""
Spectrum = np.ndarray
"""Two rows: x, ascending, and y."""


def read_set(folder: Path, below: str, **options: object) -> tuple[list[Spectrum], dict[str, np.ndarray]]:
    with (folder / "sheet.csv").open() as file:
        rows = list(csv.DictReader(file))
    spectra = [np.loadtxt(folder / below / row["file"], delimiter=",", **options).T for row in rows]
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    return [each[:, np.argsort(each[0])] for each in spectra], columns


def cut(spectrum: Spectrum, random: np.random.Generator) -> Spectrum:
    """Without up to 4% of its points at the start, and up to 40% at the end."""
    along = np.linspace(0, 1, spectrum.shape[1])
    return spectrum[:, (along >= random.uniform(0, 0.04)) & (along <= 1 - random.uniform(0, 0.4))]


def disturbed(spectrum: Spectrum, random: np.random.Generator) -> Spectrum:
    """A gain of 0.1 to 10, a quadratic baseline, 2% noise, a shift of up to 3 cm-1, and ends cut off."""
    (x, y), along = spectrum, np.linspace(-1, 1, spectrum.shape[1])
    added = 0.15 * np.polyval(random.uniform(-1, 1, 3), along) + random.normal(0, 0.02, len(x))
    y = (y + np.ptp(y) * added) * 10 ** random.uniform(-1, 1)
    return cut(np.stack([x + random.uniform(-3, 3), y]), random)


def remeasured(spectrum: Spectrum, random: np.random.Generator) -> Spectrum:
    """As another lab might save it: without ATR's skew, coarser, saturated, shifted, as % transmittance."""
    x, y = spectrum[:, 1:-1]
    y = y * (x / 1000) ** random.uniform(0, 1)
    passed = gaussian_filter1d(10 ** (-y / np.ptp(y) * random.uniform(0.1, 2)), random.uniform(0.3, 3))
    return np.stack([x + random.uniform(-4, 4), 100 * passed + random.normal(0, 0.1, len(x))])


def derivatives(spectra: Sequence[Spectrum], grid: np.ndarray, window: int) -> np.ndarray:
    rows = savgol_filter([np.interp(grid, *each) for each in spectra], window, 2, deriv=1, mode="nearest")
    rows -= rows.mean(axis=1, keepdims=True)
    return (rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-300)).astype(np.float32)


def peer_distances(queries: Sequence[Spectrum], library: Sequence[Spectrum]) -> list[np.ndarray]:
    """For each setting. The range is what most spectra share, less a margin that hides artefacts."""
    starts, ends = np.array([each[0, [0, -1]] for each in (*queries, *library)]).T
    step, found = np.median([np.median(np.diff(each[0])) for each in library]), []
    for share, margin, window in product((0.8, 0.95), (0, 0.1), (7, 11, 21)):
        low, high = np.quantile(starts, share), np.quantile(ends, 1 - share)
        grid = np.arange(low + margin * (high - low), high, step)
        grid = grid if len(grid) > window else np.arange(np.median(starts), np.median(ends), step)
        found.append(-derivatives(queries, grid, window) @ derivatives(library, grid, window).T)
    return found


def archive_of(library: Sequence[Spectrum], folder: str) -> lamella.Archive:
    archive = lamella.connect(tempfile.mktemp(".duckdb", dir=folder), progress=None)
    archive.ingest(
        pa.table({axis: [each[at] for each in library] for at, axis in enumerate("xy")}), curves=True
    )
    archive.index()
    return archive


def report(
    work: str, right: Callable[[np.ndarray], float], trials: Iterable[tuple[np.ndarray, list[np.ndarray]]]
) -> None:
    """Each trial has Lamella's distances, and the peer's for each setting."""
    *peers, ours = np.mean([[*map(right, peers), right(ours)] for ours, peers in trials], axis=0)
    print(f"| {work} | {np.median(peers):.3f} | {max(peers):.3f} | {ours:.3f} |", flush=True)


def identify(folder: str, _: int) -> None:
    print("| Work | Peer, median setting | Peer, best setting | Lamella |\n|---|---|---|---|")
    random = np.random.default_rng(0)
    minerals, known = read_set(DATA / "spectra" / "rruff", "files", encoding="latin-1")
    others = known["specimen"][:, None] != known["specimen"]
    alike = known["mineral"][:, None] == known["mineral"]
    asked = np.flatnonzero((others & alike).any(axis=1))

    def mineral_is_right(distances: np.ndarray) -> float:
        return alike[asked, np.where(others[asked], distances, np.inf).argmin(axis=1)].mean()

    def trial(
        library: list[Spectrum], queries: list[Spectrum] | None = None
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        chosen = [(queries or library)[at] for at in asked]
        # The peer's user would convert transmittance first.
        upright = [np.stack([x, -np.log10(y.clip(0.5))]) for x, y in chosen] if queries else chosen
        return archive_of(library, folder).distances(chosen), peer_distances(upright, library)

    draws = range(DRAWS)
    for work, trials in {
        "rruff, another specimen of the mineral": [trial(minerals)],
        "The same, all with a random range": (
            trial([cut(m[:, 1:-1], random) for m in minerals]) for _ in draws
        ),
        "The same, and gain, baseline, noise and shift": (
            trial([disturbed(m, random) for m in minerals]) for _ in draws
        ),
        "rruff, queries as another lab's transmittance": (
            trial(minerals, [remeasured(m, random) for m in minerals]) for _ in draws
        ),
    }.items():
        report(work, mineral_is_right, trials)

    polymers, known = read_set(DATA / "spectra" / "raman", "", skiprows=1)
    unknown = np.char.startswith(known["file"], "unknown")
    queries, library = ([polymers[at] for at in np.flatnonzero(side)] for side in (unknown, ~unknown))
    peers = np.full((12, len(queries), len(library)), np.inf)
    for is_red in (False, True):
        rows, columns = (
            [at for at, s in enumerate(side) if (s[0, 0] > 700) == is_red] for side in (queries, library)
        )
        found = peer_distances([queries[at] for at in rows], [library[at] for at in columns])
        peers[np.ix_(range(len(found)), rows, columns)] = found
    report(
        "raman, `unknown` in `library`",
        lambda distances: np.mean(
            known["polymer"][~unknown][distances.argmin(axis=1)] == known["polymer"][unknown]
        ),
        [(archive_of(library, folder).distances(queries), list(peers))],
    )


def series(folder: str, _: int) -> None:
    """The UCR sets through `ingest` and `index`, with no options. Every curve is a query."""
    print("| Set | Metric | P@10 | mAP |\n|---|---|---|---|")
    scores = []
    for path in sorted((DATA / "curves").glob("*.csv")):
        archive = lamella.connect(Path(folder, f"{path.stem}.duckdb"), progress=None)
        archive.ingest(path, curves=True, attributes="label")
        name, labels = archive.index(), dict(archive.sql("SELECT id, label FROM items").fetchall())
        codes = encode([labels[item] for item in archive.ids])
        scores.append(np.nanmean(retrieval_scores(archive.distances(), np.arange(len(codes)), codes), axis=1))
        print(f"| {path.stem} | {name} | {scores[-1][0]:.3f} | {scores[-1][1]:.3f} |", flush=True)
    print("| mean | | {:.3f} | {:.3f} |".format(*np.mean(scores, axis=0)))


def reading(_: str, __: int) -> None:
    """The CPU time to read 700 text spectra with their settings, beside `numpy.loadtxt`."""
    from lamella_ingest.curves.options import CurveOptions
    from lamella_ingest.curves.read import read_curves

    files = sorted((DATA / "spectra" / "rruff" / "files").iterdir())[:700]

    def seconds(work: Callable[[], object]) -> float:
        started = time.process_time()
        work()
        return time.process_time() - started

    peer = min(
        seconds(lambda: [np.loadtxt(f, delimiter=",", encoding="latin-1") for f in files]) for _ in range(3)
    )
    ours = min(seconds(lambda: read_curves(files, CurveOptions())) for _ in range(3))
    print(f"Reading {len(files)} spectra: {ours:.2f} s, {ours / peer:.1f} times numpy.loadtxt's {peer:.2f} s")


def speed(folder: str, count: int) -> None:
    """Mixtures of two minerals. Each side prepares the query and finds its ten best hits."""
    random, x = np.random.default_rng(0), np.arange(402, 3998, 1.93)
    minerals = read_set(DATA / "spectra" / "rruff", "files", encoding="latin-1")[0]
    pure = np.array([np.interp(x, *each) for each in minerals if each[0, -1] > 3990])

    def mixtures(number: int) -> np.ndarray:
        first, second = pure[random.integers(len(pure), size=(2, number))]
        return first + random.uniform(size=(number, 1)) * second + random.normal(0, 1e-3, first.shape)

    archive, prepared = (
        lamella.connect(Path(folder, "large.duckdb"), progress=None),
        np.empty((count, len(x)), "f4"),
    )
    started = time.perf_counter()
    for start in range(0, count, 5000):
        rows = mixtures(min(5000, count - start))
        archive.ingest(pa.table({"x": [x] * len(rows), "y": list(rows)}), curves=True)
        prepared[start : start + len(rows)] = derivatives([(x, y) for y in rows], x, 11)
    archive.index()
    print(
        f"{count:,} spectra of {len(x):,} points, made and stored in {time.perf_counter() - started:.0f} s."
    )

    def product_search(query: Spectrum) -> None:
        np.argpartition(-(prepared @ derivatives([query], x, 11)[0]), 10)

    queries = [np.stack([x, y]) for y in mixtures(61)]
    print("| Search | First, s | Later, ms | CPU, ms |\n|---|---|---|---|")
    for name, search in (("NumPy matrix product", product_search), ("Lamella", archive.nearest)):
        times = []
        for query in queries:
            before = time.perf_counter(), time.process_time()
            search(query)
            times.append((time.perf_counter() - before[0], time.process_time() - before[1]))
        print(
            "| {} | {:.2f} | {:.1f} | {:.1f} |".format(
                name, times[0][0], *1000 * np.median(times[1:], axis=0)
            )
        )


def main() -> None:
    parts = {"identify": identify, "series": series, "reading": reading, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; all by default")
    parser.add_argument("--count", type=int, default=100_000, help="spectra in the library of `speed`")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.parts or parts:
            parts[name](folder, arguments.count)


if __name__ == "__main__":
    main()
