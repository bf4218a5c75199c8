"""Each write of the page is announced if it replaces something, and can be undone."""

import random

import numpy as np
import pyarrow as pa
import pytest

import lamella

IDS = [f"{number:02}.png" for number in range(23)]


def test_any_run_of_writes_is_undone_and_redone_step_by_step(workbench):
    chance, states = random.Random(0), [workbench.column("grain")]
    while len(states) < 7:
        state, group = states[-1], chance.choice(["fine", "coarse", "new", None])
        if chance.random() < 0.4:
            change = {"whole": (whole := chance.choice(sorted(set(state.values()))))}
            ids = [each for each in state if state[each] == whole]
        else:
            change = {"ids": (ids := chance.sample(IDS, 5))}
        expected = {each: value for each, value in (state | dict.fromkeys(ids, group)).items() if value}
        workbench.write("assign", column="grain", group=group, **change)
        assert workbench.column("grain") == expected
        states += [expected] * (expected != state)
    for way, passed in [("undo", states[-2::-1]), ("redo", states[1:3]), ("undo", states[1::-1])]:
        for state in passed:
            workbench.take(way)
            assert workbench.column("grain") == state


def test_consent_covers_one_write_and_names_what_it_takes(workbench):
    workbench.write("assign", column="asked", group="a", ids=IDS[:6])
    one = workbench.post("assign", column="ASKED", group="b", ids=IDS[:1])
    assert (one.status_code, one.json()["consent"]) == (409, "Move 1")
    many = {"column": "ASKED", "group": "b", "ids": IDS[:10]}
    for confirmed in (None, True, one.json()["error"]):
        assert "6 in 'a'" in workbench.post("assign", **many, confirmed=confirmed).json()["error"]
    for change in ({"ids": IDS[:2]}, {"whole": "a"}):
        assert workbench.post("assign", column="asked", **change).status_code == 409
    assert workbench.post("assign", **many, ungrouped=True).status_code == 200
    assert "Merge" in workbench.post("assign", column="asked", whole="a", group="b").json()["error"]
    assert workbench.column("asked") == dict.fromkeys(IDS[:6], "a") | dict.fromkeys(IDS[6:10], "b")


def test_undo_spares_later_edits_and_removes_a_column_that_it_empties(workbench):
    workbench.write("assign", column='odd "one"', group="a", ids=IDS[:2])
    workbench.take("undo")
    assert 'odd "one"' not in workbench.archive.items().columns
    workbench.write("assign", column="shared", group="a", ids=IDS[:3])
    step = workbench.json("archive")["undo"]["step"]
    workbench.archive.annotate("shared", {"01.png": "theirs"})
    assert "01.png" in workbench.write("undo", step=step)
    assert workbench.column("shared") == {"01.png": "theirs"}
    assert workbench.post("undo", step=step).status_code == 400


def test_groups_keep_their_columns_type(serve_copy, tmp_path):
    (tmp_path / "typed").mkdir()
    columns = {
        "x": np.arange(4.0),
        "class": [1, 1, 2, 2],
        "cracked": [True, False] * 2,
        "level": list("abab"),
    }
    with lamella.connect(path := tmp_path / "typed" / "typed.duckdb") as archive:
        archive.ingest(pa.table(columns), attributes=["class", "cracked"], ordinal={"level": "a,b"})
    served = serve_copy(path)
    types = served.archive.items().to_arrow().schema
    for column, group, value, wrong in [
        ("class", "03", 3, "big"),
        ("cracked", "false", False, "3"),
        ("level", "b", "b", "c"),
    ]:
        before = served.column(column)
        assert served.post("assign", column=column, group=wrong, ids=["0"]).status_code in (400, 409)
        served.write("assign", column=column, group=group, ids=["0"])
        assert served.column(column) == before | {"0": value}
        served.take("undo")
        assert served.column(column) == before
    assert served.archive.items().to_arrow().schema == types
    assert "feature" in served.json("groups", column="x")["refusal"]
    for column in ("x", "id"):
        assert served.post("assign", column=column, group="1", ids=["0"]).status_code == 400


def test_learning_is_undone_with_the_default_and_the_metric_that_it_replaced(serve_copy, image_path):
    served = serve_copy(image_path)
    archive = served.archive

    def state():
        return archive.metrics, archive.default_metric, archive.distances(IDS[:2], IDS).round(9).tolist()

    for group, ids in [("a", IDS[::2]), ("b", IDS[1::2])]:
        served.write("assign", column="mine", group=group, ids=ids)
    states = [state()]
    served.write("learn", column="etching")
    served.take("undo")
    assert state() == states[0]

    archive.learn(weights={"geodesic": 0.25, "blur": 0.75}, name="taught_grain")
    states.append(state())
    assert served.json("lesson", metric="taught_grain")["weights"] == [
        ["blur", 0.75, None],
        ["geodesic", 0.25, "the index's distance"],
    ]
    assert served.post("learn", column="grain").status_code == 409
    served.write("learn", column="grain", without=["blur"])
    states.append(state())
    lesson = served.json("lesson", metric="taught_grain")
    assert "blur" not in [name for name, *_ in lesson["weights"]]
    assert "mine (groups for teaching)" in " ".join(lesson["notes"])
    assert states[2] != states[1]
    for way, expected in [("undo", states[1]), ("redo", states[2])]:
        served.take(way)
        assert state() == expected
    assert "not learned" in served.error("lesson", metric="adaptive")
    with pytest.raises(lamella.InputError, match="is an index"):
        archive.restore_metric(archive.metric("adaptive"))

    assert not any("the default" in note for note in lesson["notes"])
    assert served.post("learn", column="grain", without=["blur"]).status_code == 200
    archive.learn("grain", name="taught_grain", without=["etching"])
    assert "made elsewhere" in served.post("learn", column="grain").json()["error"]


def test_a_first_group_in_another_collections_column_is_undone(serve_copy, lab_path):
    served = serve_copy(lab_path)
    before, change = served.column("class"), {"collection": "sem", "column": "class", "ids": ["00.png"]}
    assert "whole numbers" in served.post("assign", **change, group="big").json()["error"]
    served.write("assign", **change, group="3")
    assert served.column("class") == before | {"00.png": 3}
    assert "elsewhere" not in served.take("undo")
    assert served.column("class") == before


def test_copies_are_not_removed_from_an_archive_that_has_changed(workbench):
    change = {"ids": ["01.png"], "keepers": ["00.png"], "version": workbench.json("archive")["version"]}
    question = workbench.post("remove", **change).json()["error"]
    workbench.archive.annotate("later", {"01.png": "precious"})
    assert "has changed" in workbench.post("remove", **change, confirmed=question).json()["error"]
    assert "01.png" in workbench.archive.ids
