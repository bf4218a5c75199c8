"""Copies match, noise does not, and random labels score at chance: for each kind, metric and query."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

import lamella

COUNT, X = 36, np.linspace(400, 1800, 300)
ANGLE = np.linspace(0, 2 * np.pi, 200)


def write(kind, path, number, noise=False):
    """An item of one of three sorts, or noise in the same form."""
    random, sort = np.random.default_rng(number), number % 3
    if kind == "images":
        field = gaussian_filter(random.normal(size=(64, 64)), 0 if noise else (2 + sort, 2))
        Image.fromarray((128 + 40 * field / field.std()).clip(0, 255).astype(np.uint8)).save(path)
        return
    x, size = X, random.normal(1, 0.1, 3)
    if kind == "spectra":
        y = sum(
            s * np.exp(-(((x - at - 90 * sort) / 15) ** 2))
            for s, at in zip(size, (600, 950, 1400), strict=True)
        )
    elif kind == "curves":
        y = size[0] * np.tanh((x - 700 - 200 * sort) / (200 * size[1]))
    else:
        x, y = np.cos(ANGLE), size[0] * np.sin(ANGLE) * (1 + sort) + size[1] * np.cos(ANGLE)
    y = random.normal(0, 1, len(x)) if noise else y + random.normal(0, 0.01, len(x))
    pd.DataFrame({"x": x, "y": y}).to_csv(path, index=False)


@pytest.fixture(scope="module", params=["rows", "spectra", "curves", "loops", "images"])
def lab(request, tmp_path_factory):
    """The archive, and a copy of its first item and noise in each form, with the options that they take."""
    kind, folder = request.param, tmp_path_factory.mktemp(request.param)
    archive = lamella.connect(folder / "lab.duckdb", progress=None)
    if kind == "rows":
        points = np.random.default_rng(0).normal(size=(COUNT, 4)) + 6 * (np.arange(COUNT) % 3)[:, None]
        rows = pd.DataFrame(points).add_prefix("x").assign(id=[f"r{n}" for n in range(COUNT)])
        archive.ingest(rows, collection="items", sample="id")
        far = np.array([30.0, -20, 25, -15])
        forms = [(points[0], far, {}), ({"x0": points[0, 0]}, {"x0": 30}, {})]
    else:
        suffix = ".png" if kind == "images" else ".csv"
        (folder / "items").mkdir()
        for number in range(COUNT):
            write(kind, folder / "items" / f"{number:02}{suffix}", number)
        copy, noise = folder / f"copy{suffix}", folder / f"noise{suffix}"
        write(kind, copy, 0)
        write(kind, noise, 99, noise=True)
        compare = {"spectra": "peaks", "curves": "values", "loops": "loop"}.get(kind)
        archive.ingest(
            folder / "items", collection="items", sample="id", curves=bool(compare), compare=compare
        )
        forms = [(copy, noise, {}), (copy, noise, {"collection": "samples"})]
        if kind in ("spectra", "curves"):
            forms.append((copy, noise, {"range": (540, 1100)}))
    items = archive.collection("items")
    random = np.random.default_rng(1)
    archive.annotate("sort", {each: "abc"[n % 3] for n, each in enumerate(items.ids)})
    archive.annotate("coin", {each: str(random.choice(["heads", "tails"])) for each in items.ids})
    archive.annotate("hours", {each: random.uniform() for each in items.ids})
    archive.index()
    index = items.default_metric
    items.learn(weights={"geodesic": 1, "hours": 1}, name="reads an attribute")
    items.default_metric = index
    return items, forms


def metrics_for(options):
    return [None] if options else [None, "reads an attribute"]


def test_a_copy_matches(lab):
    items, forms = lab
    for copy, _, options in forms:
        for metric in metrics_for(options):
            hits = items.nearest(copy, metric=metric, **options)
            assert hits.match > 0.5, (copy, options, metric)
            assert not any("Nothing stored" in note for note in hits.notes)
            assert items.screen([copy], metric=metric, **options).verdicts == ["like"]


def test_noise_does_not_match_and_gets_no_prediction(lab):
    items, forms = lab
    for _, noise, options in forms:
        for metric in metrics_for(options):
            assert items.nearest(noise, metric=metric, **options).match < 0.05, (noise, options, metric)
            assert items.screen([noise], metric=metric, **options).verdicts == ["unlike"], (options, metric)
            if "collection" not in options:
                assert items.predict([noise], labels="sort", metric=metric, **options).predictions == [None]


def test_true_labels_are_predicted_and_random_ones_are_not(lab):
    items, forms = lab
    copy = forms[0][0]
    assert items.predict([copy], labels="sort").predictions == ["a"]
    found = items.predict([copy], labels="coin")
    assert found.held_out["accuracy"] < 0.72
    assert found.predictions == [None]


def test_items_that_differ_are_no_copies(lab):
    for collection in ("items", "samples"):
        assert lab[0].duplicates(collection=collection).groups == []


def test_thumbs_keep_the_liked_sort_first(lab):
    items = lab[0]
    first, second, _, again = items.ids[:4]
    hits = items.like([first, again], 6, unlike=second)
    assert {items.ids.index(hit) % 3 for hit in hits.ids} == {0}
    assert items.like([first, again], 6, unlike=second, metric=items.default_metric).ids == hits.ids
