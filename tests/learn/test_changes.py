"""A learned metric in an archive that goes on changing."""

import numpy as np
import pytest

import lamella
from lamella.index.records import Model
from lamella.index.settings import LearnedSettings
from lamella.learning.recipe import stored_recipe
from lamella.metrics.learned.components import from_model, to_model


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


def test_learning_again_forgets_removed_items_and_keeps_the_options_and_the_default(make, samples, tmp_path):
    frame = samples().assign(specimen=[f"p{row // 6}" for row in range(120)])
    frame.loc[frame["coated"].idxmax(), "alloy"] = "secret"
    archive, fresh = make(frame, None, tmp_path / "a.duckdb"), make(frame.query("alloy != 'secret'"), None)
    for each in (archive, fresh):
        each.learn("kind", group="specimen", where="coated", seed=5, without="noise0")
        each.learn(weights={"signal": 1}, name="by hand", where="coated")
        each.learn(weights={"hours": 1}, name="default")
    archive.remove(where="alloy = 'secret'")
    for name in ("learned", "by hand"):
        assert not np.allclose(archive.distances(metric=name), fresh.distances(metric=name), rtol=1e-9)
    archive.compact()
    for name in ("learned", "by hand"):
        np.testing.assert_allclose(archive.distances(metric=name), fresh.distances(metric=name), rtol=1e-9)
    assert archive.default_metric == "default"


def test_constants_are_stored_and_the_first_release_keeps_its_own():
    arrays = dict.fromkeys(["1.gain", "2.centre", "2.gain", "2.bend", "2.axes"], np.ones(1))
    released = {"curve dtw": {}, "curve summary": {"summary": "mode"}, "linear projection": {"inputs": []}}
    listed = [{"kind": k, "weight": 1, "scale": 1, "fields": {"name": k, **f}} for k, f in released.items()]
    terms = from_model(Model("learned", 1.0, LearnedSettings(terms=listed), arrays))
    stored = to_model(terms, LearnedSettings(), {}).settings.terms
    assert [term["unknown"] for term in stored] == [1, 1, 1]
    assert stored[0]["fields"] == {"name": "curve dtw", "points": 128, "shift": 0.15}
    assert (stored[1]["fields"]["mode"], stored[1]["fields"]["leidenfrost"]) == ((32,), (0.05, 100, 0.01))
    assert (stored[2]["fields"]["farthest_bent"], stored[2]["fields"]["most_missing"]) == (6, 1)
    assert stored_recipe(LearnedSettings(labels="kind", recipe={"method": "learnmet"})).labels == "kind"
