"""`learn` as a user meets it: what it finds, what it refuses to see, and what becomes the default."""

import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import lamella
from lamella.validation.scores import retrieval_scores


def mean_precision(archive, frame, metric="learned"):
    ids = list(frame["id"])
    distances = archive.distances(ids, ids, metric=metric)
    return retrieval_scores(distances, np.arange(len(ids)), frame["kind"]).average_precision.mean()


@pytest.mark.parametrize("method", ["ranking", "learnmet"])
def test_it_finds_the_column_that_matters(make, samples, method):
    archive = make()
    report = archive.learn("kind", method=method, components=["signal", "noise0", "noise1", "alloy"])
    assert next(iter(report.weights)) == "signal"
    assert report.after.map > report.before.map + 0.1
    assert report.after.pair_error < report.before.pair_error
    assert (report.is_default, archive.default_metric) == (True, "learned")
    assert mean_precision(archive, samples()) == pytest.approx(report.after.map, abs=0.1)


def test_rings_need_the_kernel(make):
    points = np.random.default_rng(0).normal(size=(400, 4))
    frame = (
        pd.DataFrame(points)
        .add_prefix("x")
        .assign(kind=np.hypot(*points.T[:2]) > 1.2, id=list(map(str, range(400))))
    )
    archive = make(frame)
    archive.learn("kind", where="id::INT < 200")
    archive.learn("kind", where="id::INT < 200", without="kernel_discriminant", name="flat")
    assert mean_precision(archive, frame[200:]) > 0.85 > 0.7 > mean_precision(archive, frame[200:], "flat")


@pytest.mark.parametrize("seed", range(3))
def test_noise_is_stored_but_not_made_the_default(make, seed):
    """With more columns than items, any projection that saw a fold's labels would part it perfectly."""
    random = np.random.default_rng(seed)
    archive = make(pd.DataFrame(random.normal(size=(60, 80))).add_prefix("x").assign(kind=np.arange(60) % 2))
    report = archive.learn("kind")
    assert report.after.map < 0.65
    assert (report.is_default, archive.default_metric, archive.metrics[-1]) == (False, "euclidean", "learned")
    assert "not the default" in str(report)


def test_labels_outside_the_filter_are_never_seen(make, samples):
    frame = samples().assign(split=["train"] * 60 + ["test"] * 60)
    scrambled = frame.assign(kind=[*frame["kind"][:60], *np.random.default_rng(0).choice(list("axyz"), 60)])
    archives = make(frame), make(scrambled)
    reports = [archive.learn("kind", where="split = 'train'") for archive in archives]
    assert (reports[0].weights, reports[0].after) == (reports[1].weights, reports[1].after)
    np.testing.assert_array_equal(archives[0].distances(), archives[1].distances())


def test_columns_that_give_the_labels_away_stay_out(make):
    random, kind = np.random.default_rng(0), np.repeat([0, 1, 2], 30)
    leaks = {
        "code": 10.0 * kind,
        "row": np.arange(90),
        "called": np.array(["x", "y", "z"])[kind],
        "serial": [f"n{row}" for row in range(90)],
        "part": np.where(kind == 0, "train", "test"),
        "taken": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(90), "D"),
    }
    archive = make(
        pd.DataFrame({"x": random.normal(size=90), "y": random.normal(size=90), "kind": kind, **leaks})
    )
    archive.cluster(2, save="clustered")
    report = archive.learn("kind")
    assert set(report.weights) == {"x", "y", "discriminant", "kernel_discriminant"}
    assert report.after.map < 0.5
    assert all(f"{name} (" in str(report) for name in [*leaks, "clustered"])
    assert archive.learn("kind", components=["default", "called"]).after.map > 0.95
    assert "geodesic" in archive.learn("kind", components=["default", "CODE", "Row"]).weights


def test_a_row_number_stays_out_after_rows_are_removed(make, samples):
    archive = make(samples().sort_values("kind").assign(row=np.arange(120)))
    archive.remove(where="noise0 > 0")
    assert "row (a row number)" in str(archive.learn("kind"))


def test_whole_specimens_are_held_out(make):
    """Each specimen has a look and a label of its own, and its look says nothing of its label."""
    random, specimen = np.random.default_rng(1), np.repeat(np.arange(24), 5)
    points = random.normal(size=(24, 6))[specimen] + random.normal(0, 0.45, (120, 6))
    frame = (
        pd.DataFrame(points).add_prefix("x").assign(kind=specimen % 2, specimen=[f"p{at}" for at in specimen])
    )
    archive = make(frame)
    flattered, guessed, honest = (archive.learn("kind", group=by) for by in ("id", None, "specimen"))
    assert guessed.after == honest.after
    assert "Each value of 'specimen' all but fixes the label" in str(guessed)
    assert not any(re.search("--[a-z]", note) for note in guessed.notes)
    assert "specimen" not in honest.weights
    assert flattered.after.map > 0.85 > 0.7 > honest.after.map


def test_a_learned_default_is_refitted_before_it_is_compared(make):
    archive = make()
    first = archive.learn("kind")
    again = archive.learn("kind")
    assert (again.compared_with, again.before, again.is_default) == ("euclidean", first.before, True)
    rival = archive.learn("kind", name="rival", components=["signal", "noise0"], method="learnmet", epochs=1)
    assert (rival.compared_with, rival.before, rival.is_default) == ("learned", first.after, False)
    worse = archive.learn("kind", components=["noise0"])
    assert not worse.is_default
    assert "'euclidean' is now the default" in str(worse)
    assert archive.default_metric == "euclidean"


def test_a_metric_that_reads_the_labels_is_no_rival_and_its_scores_are_flagged(make):
    archive = make()
    archive.learn(weights={"kind": 1, "noise0": 0.1}, name="peeks")
    assert "'peeks' is used without 'kind'" in archive.evaluate("KIND").notes[-1]
    assert "mean nothing" not in " ".join(archive.evaluate("alloy").notes)
    report = archive.learn("kind")
    assert (report.compared_with, report.is_default) == ("euclidean", True)


def test_attributes_alone_and_no_index(make, samples):
    frame = samples()[["id", "etching", "alloy", "coated"]]
    frame = frame.assign(kind=(frame["etching"] == "heavy") ^ frame["coated"])
    archive = make(frame, index=None)
    report = archive.learn("kind")
    assert (report.compared_with, archive.default_metric) == ("equal weights", "learned")
    assert mean_precision(archive, frame) > 0.99


def test_equal_weights_on_projections_alone_are_no_blank_distance(make):
    report = make(index=None).learn("kind", components="discriminant")
    assert report.before == pytest.approx(report.after, abs=1e-3)


@pytest.mark.parametrize("labels", ["aab", "aabb", "aaabbbc", "aabbccddeeff", "a" * 20 + "b"])
@pytest.mark.parametrize("method", ["ranking", "learnmet"])
def test_very_few_labels(make, samples, labels, method):
    frame = samples(30).assign(kind=[*labels, *[None] * (30 - len(labels))], constant=1.0)
    archive = make(frame.assign(twice=2 * frame["signal"]))
    archive.learn("kind", method=method)
    assert np.isfinite(archive.distances(metric="learned")).all()


def test_units_do_not_matter(make, samples):
    frame = samples()
    archives = make(frame), make(frame.assign(signal=frame["signal"] * 1e-9, hours=frame["hours"] * 3600))
    for archive in archives:
        archive.learn("kind")
    np.testing.assert_allclose(archives[0].distances(), archives[1].distances(), atol=1e-3)


def test_labels_from_subfolders(make, samples):
    frame = samples()
    archive = make(frame.assign(id=frame["kind"] + "/" + frame["id"]).drop(columns="kind"))
    assert archive.learn("folder").after.map > 0.95


@pytest.fixture(scope="module")
def archive(make):
    return make()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "--labels"),
        ({"labels": "knd"}, "Did you mean 'kind'"),
        ({"labels": "signal"}, "is a feature"),
        ({"labels": "kind", "components": ["kind"]}, "cannot be a component"),
        ({"labels": "kind", "components": ["sgnal"]}, "Did you mean 'signal'"),
        ({"labels": "kind", "where": "kind = 'a'"}, "at least two groups"),
        ({"labels": "kind", "components": "signal", "without": "signal"}, "Leave less out"),
        ({"labels": "kind", "group": "kind"}, "held out whole"),
        ({"labels": "kind", "method": "magic"}, "no method"),
        ({"labels": "kind", "epochs": 0}, "epoch limit"),
        ({"labels": "kind", "select": "exhaustive"}, "11 components would fit 2,047 subsets"),
        ({"labels": "kind", "name": "euclidean"}, "Choose another"),
        ({"weights": {"signal": -1}}, "0 or more"),
        ({"weights": {"signal": "nan"}}, "0 or more"),
        ({"weights": {"signal": 0}}, "above 0"),
        ({"weights": {"discriminant": 1}}, "fitted to labels"),
        ({"weights": {"signal": 1}, "select": "greedy"}, "nothing to fit"),
    ],
)
def test_mistakes_are_explained_and_store_nothing(archive, options, message):
    with pytest.raises(lamella.LamellaError, match=message):
        archive.learn(**options)
    assert archive.metrics == ["euclidean"]


def test_the_command_prints_rows_and_notes_apart(make, tmp_path):
    make(path=tmp_path / "a.duckdb")
    arguments = [
        "learn",
        tmp_path / "a.duckdb",
        "--labels",
        "kind",
        "--weight",
        "signal=2",
        "--format",
        "json",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "lamella", *arguments], capture_output=True, text=True, check=True
    )
    assert json.loads(done.stdout) == [{"component": "signal", "kind": "number", "weight": 2}]
    assert all(word in done.stderr for word in ("pair error", "ARI", "mAP", "now the default"))


def test_it_beats_lda_on_a_real_table(real_data, tmp_path):
    from benchmarks.learning import table

    results = dict(table(lamella.connect(tmp_path / "car.duckdb"), "car", splits=1))
    assert (np.array(results["learned"]) > np.array(results["LDA"]) + 0.05).all()


def test_a_wild_value_does_not_blind_the_projection(make, samples):
    frame = samples()
    frame.loc[7, "signal"] = 1e9
    assert make(frame).learn("kind").after.map > 0.9


def test_a_rare_label_among_thousands(make):
    rare, points = np.arange(3000) < 20, np.random.default_rng(0).normal(size=(3000, 4))
    frame = pd.DataFrame(points + 6 * np.outer(rare, [1, 0, 0, 0])).add_prefix("x").assign(kind=rare)
    archive = make(frame)
    archive.learn("kind")
    assert all(int(item) < 20 for item in archive.nearest("0", 15, metric="learned").ids)


def test_many_pairs_teach_how_unseen_pairs_vary(make):
    random, pair = np.random.default_rng(0), np.arange(400) // 2
    lasting = random.normal(size=(200, 3))[pair] + random.normal(0, 0.05, (400, 3))
    points = np.hstack([lasting, random.normal(size=(400, 5))]) @ random.normal(size=(8, 8))
    frame = pd.DataFrame(points).add_prefix("x").assign(kind=pair, id=list(map(str, range(400))))
    archive = make(frame)
    archive.learn("kind", where="kind < 150")
    assert (
        mean_precision(archive, frame[300:]) > 0.8 > 0.4 > mean_precision(archive, frame[300:], "euclidean")
    )


def test_images_and_a_new_file_without_attributes(tmp_path):
    from lamella.demo.alumina import write_alumina

    sheet = write_alumina(tmp_path, count=12)
    archive = lamella.connect(tmp_path / "images.duckdb")
    archive.ingest(tmp_path / "images", sheet=sheet)
    archive.annotate("nm_per_px", {item: 100 * (1 + row % 5) for row, item in enumerate(archive.ids)})
    report = archive.learn("group")
    assert {"texture", "etching", "particle_count"} <= set(report.weights)
    assert "nm_per_px (an instrument setting)" in str(report)
    copy = (tmp_path / "images" / "alumina_003.png").rename(tmp_path / "new.png")
    assert archive.nearest(copy, 1).ids == ["alumina_003.png"]
