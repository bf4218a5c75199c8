"""A small labelled archive for each kind of item, and the ways to ask about one of its items.

A new kind adds a class to `WORLDS`, and every law then runs on it.
"""

import shutil
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

import lamella

COUNT, CLASSES = 36, 3
NOISE = 1000
"""Seeds from here on give a measurement that is like no class."""


class Ask(NamedTuple):
    query: Any
    options: dict[str, Any]


class World:
    """Item n is made from the seed n, and has the label n % CLASSES."""

    suffix, forms, collection, ingest_options = "", ("file", "vector", "filter"), "main", {}

    def __init__(self, root):
        self.root, self.source, self.path = root, root / "source", root / "archive.duckdb"
        self.ids = [self.name(seed) for seed in range(COUNT)]
        for seed in range(COUNT):
            self.file(seed, self.source)
        rows = "".join(f"{name},class{seed % CLASSES}\n" for seed, name in enumerate(self.ids))
        (root / "sheet.csv").write_text("id,label\n" + rows)
        with lamella.connect(self.path) as archive:
            self.ingest(archive, self.source)
            archive.index()
            self.metrics = {"index": archive.collection(self.collection).default_metric, "learned": "learned"}
            archive.learn("label", collection=self.collection)
            archive.collection(self.collection).default_metric = self.metrics["index"]

    def ingest(self, archive, *sources):
        return archive.ingest(
            *map(self.whole, sources), sheet=self.root / "sheet.csv", collection="main", **self.ingest_options
        )

    def opened(self, folder):
        """A copy that may be changed."""
        return lamella.connect(shutil.copy2(self.path, folder)).collection(self.collection)

    def name(self, seed):
        return f"n{seed:02}{self.suffix}"

    def file(self, seed, folder=None, name=None):
        path = (folder or self.root / "queries") / (name or f"n{seed:02}{self.suffix}")
        path.parent.mkdir(exist_ok=True)
        self.write(path, seed, np.random.default_rng(seed))
        return path

    def add_copies(self, archive, seeds, prefix):
        """Returns their ids."""
        folder = archive.file.parent / prefix
        for seed in seeds:
            self.file(seed, folder, f"{prefix}{seed:02}{self.suffix}")
        before = len(archive.ids)
        archive.ingest(self.whole(folder), collection="main", **self.ingest_options)
        return archive.ids[before:]

    def whole(self, source):
        return source

    def ask(self, archive, form, seed):
        """For a measurement that is not given by its id."""
        if form == "vector":
            return Ask(archive.prepare(self.file(seed)).features, {})
        return Ask(self.file(seed), self.options(form, seed))

    def options(self, form, seed):
        return {"where": f"label = 'class{seed % CLASSES}'"} if form == "filter" else {}


class GreyImages(World):
    suffix, forms = ".png", (*World.forms, "box")

    def pixels(self, seed, random):
        if seed >= NOISE:
            return random.integers(0, 256, (96, 96))
        widths = [(1.5, 1.5), (4, 4), (1, 8)][seed % CLASSES]
        texture = gaussian_filter(random.normal(size=(96, 96)), np.multiply(widths, random.uniform(0.9, 1.1)))
        return (128 + 35 * texture / texture.std()).clip(0, 255)

    def write(self, path, seed, random):
        Image.fromarray(self.pixels(seed, random).astype(np.uint8)).save(path)

    def options(self, form, seed):
        return {"region": (0, 0, 96, 96)} if form == "box" else super().options(form, seed)


class ColourImages(GreyImages):
    def pixels(self, seed, random):
        if seed >= NOISE:
            return random.integers(0, 256, (96, 96, 3))
        return super().pixels(seed, random)[..., None] * np.roll([1, 0.7, 0.4], seed % CLASSES)


class Curves(World):
    suffix, forms, ingest_options = ".csv", (*World.forms, "range"), {"curves": True}
    header, x = "time (s),force (N)", np.linspace(0, 10, 200)

    def y(self, seed, random):
        return np.sin(self.x * (0.5 + 0.4 * (seed % CLASSES)) + random.normal(0, 0.15)) * random.normal(
            1, 0.1
        )

    def points(self, seed, random):
        y = random.normal(size=len(self.x)) if seed >= NOISE else self.y(seed, random)
        return np.c_[self.x, y + random.normal(0, 0.01, len(y))].round(5)

    def write(self, path, seed, random):
        np.savetxt(path, self.points(seed, random), "%.5f", ",", header=self.header, comments="")

    def ask(self, archive, form, seed):
        if form == "vector":
            return Ask(self.points(seed, np.random.default_rng(seed)), {})
        return super().ask(archive, form, seed)

    def options(self, form, seed):
        return (
            {"range": tuple(self.x[[40, -40]].tolist())} if form == "range" else super().options(form, seed)
        )


class Spectra(Curves):
    header, x = "wavenumber (cm-1),absorbance", np.linspace(400, 1800, 400)

    def y(self, seed, random):
        places = np.random.default_rng(seed % CLASSES).uniform(550, 1650, 8)
        return random.uniform(0.3, 1, 8) @ np.exp(-(((self.x - places[:, None]) / 15) ** 2))


class Loops(Curves):
    forms, header = World.forms, "field (T),moment (emu)"
    turn = np.linspace(0, 2 * np.pi, 200)
    x = np.cos(turn)

    def y(self, seed, random):
        width = 0.2 + 0.3 * (seed % CLASSES) + random.normal(0, 0.04)
        return np.tanh(random.normal(3, 0.3) * (self.x + width * np.sin(self.turn)))


class Rows(World):
    forms, columns = (*World.forms, "part"), list("abcdef")

    def values(self, seed):
        random = np.random.default_rng(seed)
        centre = np.random.default_rng(seed % CLASSES).normal(0, 4, 6)
        return (random.choice([-30, 30], 6) if seed >= NOISE else centre + random.normal(size=6)).round(4)

    def file(self, seed, folder=None, name=None):
        """A row has no file of its own, so it comes as a record."""
        record = dict(zip(self.columns, self.values(seed).tolist(), strict=True))
        if folder:
            folder.mkdir(exist_ok=True)
            line = ",".join([name or self.name(seed), *map(str, record.values())])
            with (folder / "table.csv").open("a") as table:
                table.write(("" if table.tell() else ",".join(["id", *record]) + "\n") + line + "\n")
        return record

    def whole(self, source):
        return source / "table.csv" if source.is_dir() else source

    def ask(self, archive, form, seed):
        if form == "part":
            return Ask(dict(list(self.file(seed).items())[:4]), {})
        return super().ask(archive, form, seed)


class Samples(Spectra):
    """Each has one spectrum."""

    forms, collection, ingest_options = ("file", "filter"), "samples", {"curves": True, "sample": "id"}

    def name(self, seed):
        return f"n{seed:02}"

    def ingest(self, archive, *sources):
        report = archive.ingest(*sources, collection="main", **self.ingest_options)
        archive.ingest(sheet=self.root / "sheet.csv", collection="samples")
        return report


WORLDS = {
    "grey": GreyImages,
    "colour": ColourImages,
    "row": Rows,
    "spectrum": Spectra,
    "curve": Curves,
    "loop": Loops,
    "sample": Samples,
}
METRICS = ["index", "learned"]
FORMS = [(kind, form) for kind, world in WORLDS.items() for form in world.forms]
