"""Curve components, tables of dissimilarities, and components of one's own."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lamella
from lamella.learning.dissimilarities import read_dissimilarities
from lamella.metrics.learned.components import curves
from lamella.metrics.learned.components.custom import REGISTERED
from lamella.metrics.learned.components.warping import warped_distances

ONE_WAY = {("none", "light"): 1, ("light", "none"): 2, ("light", "heavy"): 1, ("none", "heavy"): 9}


def axioms(archive):
    return next(
        value for section, name, value in archive.info().rows() if (section, name) == ("axioms", "learned")
    )


@given(st.integers(0, 10**6), st.integers(1, 9), st.integers(0, 9))
def test_warping_against_the_textbook_recurrence(seed, length, band):
    series = np.random.default_rng(seed).normal(size=(37, length))

    def textbook(a, b):
        cost = {(-1, -1): 0.0}
        for i in range(length):
            for j in range(max(0, i - band), min(length, i + band + 1)):
                steps = (i - 1, j - 1), (i - 1, j), (i, j - 1)
                cost[i, j] = (a[i] - b[j]) ** 2 + min(cost.get(step, np.inf) for step in steps)
        return cost[length - 1, length - 1] ** 0.5

    expected = [[textbook(a, b) for b in series] for a in series[:2]]
    np.testing.assert_allclose(warped_distances(series[:2], series, band), expected)


def summary(name, x, y):
    gain = np.ones(1 + (name in curves.POINTS))
    return tuple(curves.Summary(name, name, gain).describe(SimpleNamespace(levelled=[(x, y)]))[0])


def test_statistics_and_points_worked_on_paper():
    x, y = np.arange(7.0), np.array([4.0, 1, 1, 1, 10, 5, 6])
    found = {name: summary(name, x, y) for name in curves.SUMMARIES if name != "leidenfrost"}
    statistics = {"mean": (4,), "median": (4,), "mode": (1,), "minimum": (1,), "maximum": (10,)}
    assert found == statistics | {"peak": (4, 10), "trough": (1, 1)}
    crowded = np.array([0, 0.01, 0.02, 0.03, 1])
    assert curves.SUMMARIES["mean"](crowded, crowded) == pytest.approx((0.5,))


@pytest.mark.parametrize("noise", [0, 0.3])
def test_the_leidenfrost_point_of_a_quench(noise):
    time, random = np.linspace(0, 40, 400), np.random.default_rng(0)
    rate = np.interp(time, [0, 2, 12, 16, 22, 40], [0, 25, 8, 90, 10, 1])  # Film boiling ends at 12 s.
    temperature = 850 - np.cumsum(rate) * 0.1
    find = partial(summary, "leidenfrost")
    expected = np.interp(12, time, temperature)
    assert find(time, temperature + random.normal(0, noise, 400)) == pytest.approx((12, expected), rel=0.15)
    assert find(temperature[::-1], rate[::-1]) == pytest.approx((expected, 8), rel=0.05)
    assert np.isnan(find(time, 850 * np.exp(-time / 5))).all()


def bump(random, width):
    """A peak at any place, on a grid of its own."""
    x = np.sort(np.concatenate([[0, 1], random.random(random.integers(150, 250))]))
    return x, np.exp(-(((x - random.uniform(0.3, 0.7)) / width) ** 2))


def test_learning_from_curves_on_unequal_grids(tmp_path):
    random, rows = np.random.default_rng(0), []
    for number in range(40):
        x, y = bump(random, (0.03, 0.06)[number % 2])
        rows.append(pd.DataFrame({"id": f"c{number}", "x": x, "y": y}))
    pd.concat(rows).to_csv(tmp_path / "long.csv", index=False)
    archive = lamella.connect(tmp_path / "curves.duckdb")
    archive.ingest(tmp_path / "long.csv", curves=True)
    archive.annotate("kind", {f"c{number}": "nw"[number % 2] for number in range(40)})
    archive.index("euclidean")
    report = archive.learn("kind")
    assert report.after.map > 0.95 > 0.7 > report.before.map
    np.savetxt(tmp_path / "new.csv", np.transpose(bump(random, 0.06)), delimiter=",")
    assert all(int(item[1:]) % 2 for item in archive.nearest(tmp_path / "new.csv", 5).ids)

    archive.learn(weights=dict.fromkeys([*curves.WHOLE_CURVE, *curves.SUMMARIES], 1))
    distances = archive.distances()
    assert np.isfinite(distances).all()
    assert archive.nearest("c0", 5).ids == [archive.ids[at] for at in np.argsort(distances[0])[1:6]]
    assert "no triangle inequality (dtw, slope_dtw)" in axioms(archive)


@pytest.fixture(scope="module")
def archive(make):
    made = make()
    made.annotate("etching", {"s0-0": "none", "s0-1": "light", "s0-2": "heavy"})
    return made


@pytest.mark.parametrize(
    "table",
    [
        ONE_WAY,
        {"none": {"light": 1, "heavy": 9}, "light": {"none": 2, "heavy": 1}},
        ",none,light,heavy\nnone,0,1,9\nlight,2,0,1\nheavy,,,\n",
        "from;to;cost\nnone;light;1\nlight;none;2\nlight;heavy;1\nnone;heavy;9\n",
        "Costs\n\nfrom;to;cost\nnone;light;0,5\nlight;none;1\nlight;heavy;0,5\nnone;heavy;4,5\n",
    ],
)
def test_dissimilarities_may_be_one_way_and_break_the_triangle(archive, tmp_path, table):
    if isinstance(table, str):
        (tmp_path / "table.csv").write_text(table)
        table = tmp_path / "table.csv"
    archive.learn(weights={"etching": 1}, dissimilarities={"etching": table})
    ids = ["s0-0", "s0-1", "s0-2"]
    distances = archive.distances(ids, ids)
    np.testing.assert_allclose(distances / distances[0, 1], [[0, 1, 9], [2, 0, 1], [9, 1, 0]])
    np.testing.assert_allclose(archive.distances(ids, ids[:1]), distances[:, :1])
    assert "not symmetric (etching); no triangle inequality (etching)" in axioms(archive)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({("none", "light"): 1}, "lack 'heavy'"),
        ({("none", "light"): 1, ("light", "heavy"): 1}, "lack 'none' to 'heavy'"),
        (ONE_WAY | {("none", "light"): -1}, "0 or more"),
        (ONE_WAY | {("none", "none"): 1}, "must be 0"),
        ("absent.csv", "does not exist"),
        ([1, 2], "Give the dissimilarities"),
    ],
)
def test_faulty_dissimilarities(archive, table, message):
    with pytest.raises(lamella.InputError, match=message):
        archive.learn("kind", dissimilarities={"etching": table})


@pytest.mark.parametrize("corner", ["", "lot"])
def test_numbers_as_the_levels_of_a_square_table(tmp_path, corner):
    (tmp_path / "table.csv").write_text(f"{corner},5,10,40\n5,0,1,9\n10,2,0,1\n40,9,1,0\n")
    expected = {"levels": ["5", "10", "40"], "table": [[0, 1, 9], [2, 0, 1], [9, 1, 0]]}
    assert read_dissimilarities("lot", tmp_path / "table.csv") == expected


@pytest.fixture
def registry():
    yield
    REGISTERED.clear()


def test_a_component_of_ones_own_is_stored_by_name_alone(make, tmp_path, registry):
    archive, seen = make(path=tmp_path / "a.duckdb"), set()

    def rounded(item):
        seen.update(item.values)
        return round(item.values["signal"])

    lamella.register_component("rounded", rounded)
    report = archive.learn("kind", components=["rounded", "noise0"])
    assert report.weights["rounded"] > 0.9
    assert archive.nearest({"signal": 2.1}, 1, explain=True).components["rounded"][0] == 0
    assert "kind" not in seen

    REGISTERED.clear()
    with pytest.raises(lamella.NotFoundError, match=r"register_component\('rounded'"):
        lamella.connect(tmp_path / "a.duckdb").nearest("s0-0")


def test_a_distance_of_ones_own(archive, samples, registry):
    lamella.register_component(
        "letters", lambda item: item.values["alloy"], lambda a, b: len(set(a) - set(b))
    )
    archive.learn(weights={"letters": 1})
    alloys = samples()["alloy"]
    expected = np.array([[len(set(a) - set(b)) for b in alloys] for a in alloys])
    np.testing.assert_allclose(archive.distances(), expected / (expected.sum() / (120 * 119)))
    assert "not symmetric (letters)" in axioms(archive)


@pytest.mark.parametrize(
    ("describe", "distance", "message"),
    [
        (lambda item: "text", None, "numbers or vectors"),
        (lambda item: item.values["absent"], None, "raised KeyError"),
        (lambda item: 1, lambda a, b: -1, "negative"),
    ],
)
def test_faulty_components(archive, registry, describe, distance, message):
    lamella.register_component("faulty", describe, distance)
    with pytest.raises(lamella.InputError, match=message):
        archive.learn(weights={"faulty": 1})
