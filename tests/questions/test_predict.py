import numpy as np
import pandas as pd
import pytest

import lamella
from lamella.verbs.predictors import experts
from tests.archive.support import LEVELS, cli_rows
from tests.questions.conftest import make_frame


def keep_labels(archive, column, count):
    archive.sql(f"UPDATE items SET {column} = NULL WHERE id[2:]::INTEGER >= {count}")


def test_three_labels_a_class_name_the_rest(archive, frame, metric):
    keep_labels(archive, "kind", 9)
    found = archive.predict(labels="kind", metric=metric)
    assert found.columns == ["id", "prediction", "confidence", "neighbours"]
    assert (found.ids, found.predictions) == (list(frame["id"][9:]), list(frame["kind"][9:]))
    assert 0.7 < np.mean(found.confidences) < 0.99
    assert found.confusion.fetchall() == [("a", "a", 3), ("b", "b", 3), ("c", "c", 3)]
    if metric != "mixed":
        assert (
            found.to_dict()["neighbours"][0]
            == archive.nearest("r9", 3, where="kind NOTNULL", metric=metric).ids
        )


@pytest.mark.parametrize("kernel", [2000, 0])
def test_numbers_get_intervals_that_hold(archive, monkeypatch, kernel):
    monkeypatch.setattr(experts, "_MOST_KERNEL_ITEMS", kernel)
    new = make_frame(300, seed=1)
    found = archive.predict(new[list("xyzuv")], labels="strength")
    table, error = found.to_pandas(), np.abs(found.predictions - new["strength"]).mean()
    assert 0.84 < new["strength"].between(table["low"], table["high"]).mean() < 0.96
    assert error < 0.3 * found.held_out["baseline"]
    assert found.held_out["mae"] == pytest.approx(error, rel=0.3)


def test_levels_keep_their_order(archive, frame):
    keep_labels(archive, "etching", 120)
    archive.sql("ALTER TABLE items DROP strength")
    found = archive.predict(labels="etching")
    low, middle, high = (found.to_pandas()[name].map(LEVELS.index) for name in ("low", "prediction", "high"))
    assert found.scale == "levels"
    archive.predict(labels="etching", save="guess")
    assert archive.sql("SELECT count(*) FROM items WHERE guess >= 'light'").fetchall() == [
        ((middle > 0).sum(),)
    ]
    assert ((low <= middle) & (middle <= high)).all()
    assert np.mean(found.predictions == frame["etching"][120:]) > 0.75


@pytest.mark.parametrize(
    ("values", "scale"),
    [([0, 1, 2], "classes"), (range(1, 27), "classes"), ([-1, 1], "classes"), ([700, 800, 900], "numbers"),
     (range(30, 70), "numbers"), ([0.5, 1, 1.5], "numbers")],
)  # fmt: skip
def test_codes_are_told_from_numbers(archive, values, scale):
    archive.annotate("given", dict(zip(archive.ids[:80], np.resize(values, 80).tolist(), strict=True)))
    assert archive.predict("r100", labels="given").scale == scale
    if scale == "numbers":
        assert archive.predict("r100", labels="given", scale="classes").predictions[0] in values


def test_random_labels_earn_no_confidence_even_if_learned_or_copied(make, frame):
    rows = frame[list("xyzuv")].assign(coin=np.random.default_rng(0).choice(["heads", "tails"], 240))
    archive = make(pd.concat([rows[:150], rows[:150], rows[150:].assign(coin=None)], ignore_index=True))
    archive.learn("coin")
    archive.default_metric = "learned"
    found = archive.predict(labels="coin")
    assert found.held_out["accuracy"] < 0.62
    assert np.mean(found.confidences) < 0.62
    assert "knows the labels" in found.notes[0]


def test_a_group_is_held_out_whole(make):
    random = np.random.default_rng(0)
    specimen = np.arange(240) // 6
    points = random.normal(size=(40, 2))[specimen] + random.normal(0, 0.08, (240, 2))
    rows = pd.DataFrame(
        {"x": points[:, 0], "y": points[:, 1], "specimen": specimen.astype(str), "coin": specimen % 2 > 0}
    )
    archive = make(rows.assign(specimen="s" + rows["specimen"]))
    alone, whole = (archive.predict(labels="coin", group=group).held_out for group in (None, "specimen"))
    assert whole["accuracy"] < 0.7 < 0.85 < alone["accuracy"]


def test_attributes_help_only_where_the_queries_have_them(archive, frame):
    random = np.random.default_rng(0)
    hint = random.normal(size=240)
    archive.annotate("hint", dict(zip(frame["id"], hint.tolist(), strict=True)))
    archive.annotate("hard", dict(zip(frame["id"][:150], (3 * hint[:150]).tolist(), strict=True)))
    assert archive.predict(labels="hard").held_out["r2"] > 0.8
    assert archive.predict([np.zeros(5)], labels="hard").held_out["r2"] < 0.2
    assert archive.predict([np.zeros(5)], labels="hard", attributes={"hint": "1"}).predictions[0] > 1.5
    keep_labels(archive, "hint", 150)
    assert archive.predict(labels="hard").held_out["r2"] < 0.2


def test_a_labelled_query_is_not_told_its_label(archive):
    archive.annotate("kind", {"r0": "c", "r1": None})
    found = archive.predict(["r1", [14.0, 0, 14, 0, 0], "r0"], labels="kind")
    assert (found.ids, found.predictions) == (["r1", "(query)", "r0"], ["b", "c", "a"])
    assert "r0" not in found.to_dict()["neighbours"][2]


@pytest.mark.parametrize("column", ["kind", "strength", "etching"])
@pytest.mark.parametrize("count", [3, 4])
def test_the_fewest_labels_do(archive, column, count):
    archive.annotate("etching", dict(zip(archive.ids, LEVELS, strict=False)))
    keep_labels(archive, column, count)
    found = archive.predict(labels=column)
    assert len(found) == 240 - count
    assert None not in found.predictions
    assert (found.confidences[0] is None) == (count == 3 or column == "strength")


def test_saving_spares_the_users_columns(archive):
    keep_labels(archive, "kind", 9)
    archive.annotate("mine_confidence", {"r9": 0.1})
    archive.cluster(2, save="family")
    before = archive.sql("FROM items").fetchall()
    for name in ("kind", "KIND", "x", "lot", "id", "family", "mine", ""):
        with pytest.raises(lamella.InputError, match="another"):
            archive.predict(labels="kind", save=name)
    assert archive.sql("FROM items").fetchall() == before
    for _ in range(2):
        found = archive.predict(labels="kind", save="guess")
    saved = archive.sql("SELECT id, guess, guess_confidence FROM items WHERE guess NOTNULL").fetchall()
    assert sorted(saved) == sorted(row[:3] for row in found.rows())
    assert "guess" not in archive.learn("etching").weights
    archive.sql("ALTER TABLE items DROP guess")
    archive.sql("ALTER TABLE items ADD guess VARCHAR DEFAULT 'my own'")
    with pytest.raises(lamella.InputError, match="another"):
        archive.predict(labels="kind", save="guess")


def test_the_interfaces_agree(archive, path):
    keep_labels(archive, "kind", 30)
    found = archive.predict(labels="kind", where="x > 3", group="lot")
    assert 100 < len(found) < 170
    call = "predict('kind', cond := x > 3, \"group\" := 'lot')"
    assert (
        archive.sql(f"SELECT id, prediction, confidence, neighbours FROM {call}").fetchall()
        == found.fetchall()
    )
    rows = cli_rows("predict", path, "--labels", "kind", "--where", "x > 3", "--group", "lot")
    assert [tuple(row.values()) for row in rows] == found.fetchall()
    asked = archive.sql(
        "SELECT id, value, confidence, low, high, neighbours FROM predict('strength', ['r1'])"
    )
    assert asked.fetchall() == archive.predict("r1", labels="strength").fetchall()
    assert (
        archive.sql("FROM predict('strength')").fetchall()
        == archive.predict(labels="strength").fetchall()
        == []
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": "x"}, "is a feature"),
        ({"labels": "kinds"}, "no column"),
        ({"labels": ["a"]}, "column's name"),
        ({"labels": "kind", "group": "kind"}, "held out whole"),
        ({"labels": "kind", "scale": "numbers"}, "no numbers"),
        ({"labels": "kind", "queries": [np.ones(5)], "save": "a"}, "Only stored"),
    ],
)
def test_mistakes_are_explained(archive, options, message):
    with pytest.raises(lamella.LamellaError, match=message):
        archive.predict(**options)
