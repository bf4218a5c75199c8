"""A learned metric in an archive that goes on changing."""

import numpy as np
import pytest

import lamella


def test_later_items_are_found_and_move_nobody(make, samples):
    archive = make()
    archive.learn("kind")
    old, before = archive.ids, archive.distances()
    later = samples(30, seed=1).assign(alloy="gold")
    archive.ingest(later.drop(columns="kind"))
    np.testing.assert_allclose(archive.distances(old, old), before, atol=1e-12)
    for item, kind in zip(later["id"], later["kind"], strict=True):
        nearest = archive.nearest(item, 1, where="kind IS NOT NULL").ids[0]
        assert "abc"[old.index(nearest) % 3] == kind
    archive.remove(where="true")
    assert archive.distances().shape == (0, 0)


def test_attribute_updates_and_unseen_categories_count_at_once(make):
    archive = make()
    archive.learn(weights={"alloy": 1})
    archive.annotate("alloy", {"s0-0": "gold", "s0-1": "gold", "s0-2": "silver", "s0-3": None})
    same, other, unknown = archive.distances(["s0-0"], ["s0-1", "s0-2", "s0-3"])[0]
    assert (same, unknown) == (0, 1)
    assert other == pytest.approx(4 / 3, abs=0.05)  # Of four alloys, three pairs in four differ.


def test_restated_levels(make):
    archive = make()
    archive.learn(weights={"etching": 1})
    ids = ["s0-0", "s0-1", "s0-2", "s0-3", "s0-4"]
    archive.annotate("etching", dict(zip(ids, ["none", "light", "heavy", "none", "none"], strict=True)))
    step = archive.distance(*ids[:2])
    archive.ingest(ordinal={"etching": ["none", "light", "medium", "heavy", "extreme"]})
    archive.annotate("etching", {"s0-3": "medium", "s0-4": "extreme"})
    np.testing.assert_allclose(archive.distances(ids[:1], ids)[0] / step, [0, 1, 2, 1.5, 3])
    archive.ingest(ordinal={"etching": ["none", "heavy", "medium", "light", "extreme"]})
    np.testing.assert_allclose(archive.distances(ids[:1], ids)[0] / step, [0, 2, 1, 1.5, 3])


def test_a_dropped_column_is_named_and_learning_again_mends_it(make):
    archive = make()
    archive.learn(weights={"signal": 1, "alloy": 1})
    archive.sql("ALTER TABLE items DROP COLUMN alloy")
    with pytest.raises(lamella.NotFoundError, match="'alloy', which was dropped"):
        archive.nearest("s0-0")
    assert archive.learn("kind", name="again").is_default
    assert len(archive.nearest("s0-0")) == 10
    scores = archive.evaluate("kind")
    assert scores.to_dict()["metric"] == ["euclidean", "again", "chance"]
    assert "'learned' is not scored" in scores.notes[1]


def test_a_rebuilt_index_keeps_its_share(make):
    archive = make(index=None)
    archive.index("euclidean", name="base")
    archive.learn(weights={"geodesic": 1})
    archive.index("adaptive", name="base")
    distances = archive.distances(metric="learned")
    assert distances.mean() == pytest.approx(1, abs=0.15)
    np.testing.assert_allclose(
        distances / distances.max(), (new := archive.distances(metric="base")) / new.max()
    )
    with pytest.raises(lamella.InputError, match="component of 'learned'"):
        archive.remove_metric("base")
    archive.check()
