import numpy as np
import pytest

import lamella
from lamella.verbs import like
from tests.archive.support import cli_rows


def test_it_follows_its_formula(archive, metric):
    liked, unliked = ["r0", "r3", [0.5, 0, 0, 0, 0]], ["r1", "r6"]
    hits = archive.like(liked, 500, unlike=unliked, metric=metric)
    near, away = (
        np.mean(archive.distances(side, hits.ids, metric=metric) ** -2, axis=0) ** -0.5
        for side in (liked, unliked)
    )
    assert sorted([*hits.ids, "r0", "r3", "r1", "r6"]) == sorted(archive.ids)
    np.testing.assert_allclose(hits.distances, near * (away.max() / away) ** (4 / 7), rtol=1e-6)
    assert (np.diff(hits.distances) >= 0).all()


@pytest.mark.parametrize("query", ["r5", [0.0, 1.5, 0, 0, 0], np.ones(5), {"x": 1, "y": 2}])
def test_one_example_is_nearest(archive, metric, query):
    ours, theirs = archive.like(query, metric=metric), archive.nearest(query, metric=metric)
    assert ours.ids == theirs.ids
    np.testing.assert_allclose(ours.distances, theirs.distances)
    assert ours.match == theirs.match


def test_a_thumb_down_on_a_hit_brings_no_far_item(make):
    """In many dimensions all distances are much alike, so the far items are easily favoured."""
    points = np.random.default_rng(0).normal(size=(200, 60)) + 1.5 * (np.arange(200) % 2)[:, None]
    archive = make(points)
    for query in map(str, range(10)):
        hits = archive.like(query, 12, unlike=archive.nearest(query, 1).ids)
        assert {int(hit) % 2 for hit in hits.ids} == {int(query) % 2}


def test_examples_of_two_kinds_find_both(archive, frame):
    found = frame.set_index("id")["kind"][archive.like(["r0", "r2"], 100, unlike="r1").ids]
    assert set(found) == {"a", "c"}


def test_a_horizon_keeps_the_best(archive, monkeypatch):
    exact = archive.like(["r0", "r3"], 5, unlike=["r6", "r1"]).ids
    monkeypatch.setattr(like, "_HORIZON", 90)
    assert archive.like(["r0", "r3"], 5, unlike=["r6", "r1"]).ids == exact


def test_filters_and_interfaces_agree(archive, path, frame):
    hits = archive.like(["r0", "r3"], 7, unlike=["r6"], where="kind = 'b'")
    assert set(frame.set_index("id")["kind"][hits.ids]) == {"b"}
    assert (
        archive.like(["r0", "r3"], 7, unlike=["r6"], where=(frame["kind"] == "b").to_numpy()).ids == hits.ids
    )
    call = "nearest_like(['r0', 'r3'], unlike := ['r6'], k := 7, cond := kind = 'b')"
    assert archive.sql(f"FROM {call}").fetchall() == hits.fetchall()
    rows = cli_rows("like", path, "r0", "r3", "--unlike", "r6", "-k", 7, "--where", "kind = 'b'")
    assert [tuple(row.values()) for row in rows] == hits.fetchall()
    assert archive.like("r0", where="false").ids == archive.sql("FROM nearest_like([])").fetchall() == []


def test_a_copy_of_an_example_is_first_or_last(archive, frame):
    vector = frame.loc[9, list("xyzuv")].to_numpy(float)
    assert next(iter(archive.like([vector, "r1"], unlike="r0"))) == ("r9", 0)
    assert archive.like("r0", 500, unlike=[vector]).ids[-1] == "r9"


@pytest.mark.parametrize(
    ("queries", "options", "message"),
    [([], {}, "at least one"), ("r0", {"unlike": "r0"}, "both"), ("r0", {"k": 0}, "whole number")],
)
def test_mistakes_are_explained(archive, queries, options, message):
    with pytest.raises(lamella.InputError, match=message):
        archive.like(queries, **options)
