"""Curves in an archive: how they are compared, and what happens as it grows."""

import gzip
import re
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lamella
from lamella.changes import curve_features
from lamella.metrics.overlap import kernels, sums
from lamella.metrics.overlap.likeness import Packed, scan
from lamella_ingest.batch import FeatureGroup
from lamella_ingest.curves.sampling import resample
from lamella_ingest.curves.scheme import Scheme
from tests.archive.support import cli
from tests.curves.support import lines, substance

X = np.arange(400, 3600, 2.0)
TIME = np.linspace(0, 100, 201)


def table(curves):
    return pa.table(
        {"id": list(curves), **{a: [c[at] for c in curves.values()] for at, a in enumerate("xy")}}
    )


def cooling(rate, time=TIME, start=900):
    return time, 20 + start * np.exp(-time / rate)


@pytest.fixture
def archive(tmp_path):
    with lamella.connect(tmp_path / "a.duckdb") as archive:
        yield archive


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    for number in range(24):
        points = lines(X, substance(number)(X).round(5))
        (folder / f"{number}.txt").write_text(f"##NAMES=s{number}\nWavenumber (1/cm),Absorbance\n{points}")
    archive = lamella.connect(folder.with_suffix(".duckdb"))
    assert "by their peaks" in str(archive.ingest(folder, curves=True))
    assert archive.index() == "overlap"
    return archive, folder


NOISE = np.random.default_rng(0).normal(size=len(X))
Y, FINE, COARSE, PART = substance(7)(X), np.arange(400, 3600, 0.3), X[::3], X[150:700]
VARIANTS = {
    "gain": (X, 1e-6 * Y, 0.02),
    "baseline": (X, Y + 5 + 3 * (X / 3600) ** 2, 0.05),
    "noise": (X, Y + 0.02 * NOISE, 0.3),
    "shift": (X + 3, Y, 0.35),
    "finer": (FINE, substance(7)(FINE), 0.1),
    "coarser": (COARSE, substance(7)(COARSE), 0.35),
    "descending": (X[::-1], Y[::-1], 0.02),
    "transmittance": (X, 100 * 10**-Y, 0.02),
    "inverted": (X, 3000 - 1000 * Y, 0.2),
    "skew": (X, Y * 1000 / X, 0.2),
    "part": (PART, substance(7)(PART), 0.15),
    "padded": (X, np.where((X > 700) & (X < 3000), Y + 1, 0), 0.15),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_spectrum_is_found_however_it_was_measured(library, variant):
    x, y, most = VARIANTS[variant]
    hits = library[0].nearest((x, y), 2)
    assert hits.ids[0] == "7.txt"
    assert hits.distances[0] < most < 0.7 < hits.distances[1]


def test_little_overlap_is_no_match_and_none_is_refused(library):
    sliver = X[np.argmax(Y) - 8 : np.argmax(Y) + 8]
    assert library[0].nearest((sliver, substance(7)(sliver))).distances[0] > 0.8
    with pytest.raises(lamella.InputError, match="shares no range"):
        library[0].nearest((X + 9000, Y))


def test_a_range_in_every_interface(library, save):
    archive, folder = library
    halves = np.where(X < 2000, Y, substance(8)(X))
    path = save(lines(X, halves))
    points = str(np.column_stack([X, halves]).tolist())
    for low, high, expected in ((400, 1900, "7.txt"), (3600, 2100, "8.txt")):
        hits = archive.nearest(path, 1, range=(low, high))
        assert (hits.ids, hits.distances[0] < 0.1) == ([expected], True)
        assert archive.distance(expected, {"x": X, "y": halves}, range=(low, high)) == hits.distances[0]
        query = "SELECT id, distance, distance(id, $1, range := $2) FROM nearest($1, 1, range := $2)"
        assert archive.sql(query, [points, [low, high]]).fetchall() == [(expected, *[hits.distances[0]] * 2)]
        assert expected in cli("nearest", folder.with_suffix(".duckdb"), path, "-k1", f"--range={low},{high}")
    for bad, message in (((5, 5), "two different"), ("ab", "two different"), ((1, 50), "too little")):
        with pytest.raises(lamella.InputError, match=message):
            archive.nearest(path, range=bad)


def test_all_questions_report_one_distance(library):
    archive = library[0]
    matrix, ids = archive.distances(), archive.ids
    np.testing.assert_array_equal(matrix, matrix.T)
    assert np.count_nonzero(matrix) == len(ids) * (len(ids) - 1)
    hits = archive.nearest(ids[3], 5, where="names <> 's0'")
    assert hits.ids == [ids[at] for at in np.argsort(matrix[3], kind="stable") if at not in (0, 3)][:5]
    assert (
        archive.path(ids[3], hits.ids[0]).distances[-1]
        == hits.distances[0]
        == matrix[3, ids.index(hits.ids[0])]
    )
    assert len(set(archive.cluster(3).labels)) == 3
    assert "no triangle inequality" in str(archive.info())
    archive.check()


CONSTANTS = {
    "shift_cost": 0.1,
    "inverted": 0.9,
    "inverted_from": 0.2,
    "of_shorter": 0.1,
    "of_longer": 0.1,
    "cells": 2,
}


@pytest.mark.parametrize("summing", [sums, kernels])
@given(st.integers(0, 99), st.integers(0, 30), st.integers(45, 99))
def test_the_scan_equals_a_plain_correlation_or_difference(summing, seed, first, stop):
    rows = np.random.default_rng(seed).integers(-127, 128, (2, 100)).astype(np.int8)
    rows[0, : first + 1] = rows[0, -1] = rows[1, 0] = rows[1, stop - 1 :] = 0
    a, b = rows[:, first:stop].astype(float)
    three = np.correlate(a, b, "full")[len(a) - 2 : len(a) + 1] / np.sqrt((a @ a) * (b @ b))
    shifts, sign = np.linspace(-1, 1, 2001), 1 if a @ b >= 0 else -1
    best = np.max(np.polyval(np.polyfit([-1, 0, 1], sign * three, 2), shifts) - 0.1 * shifts**2)
    best *= 1 if sign > 0 else min(0.9, -three[1] / 0.2)
    spans = np.array([[first, 100], [0, stop]])
    for given_rows, likeness in (
        (rows, best),
        (rows[..., None] / np.float32(128), 1 / (1 + np.mean((a - b) ** 2) / 128**2)),
    ):
        stored, query = Packed(given_rows, spans, np.arange(2)), Packed(given_rows, spans, np.arange(1))
        found = scan(query, stored, np.array([1, 0]), CONSTANTS, summing)
        assert found**2 == pytest.approx([1 - likeness, 0], abs=1e-6)


def test_resampling_keeps_the_area_of_a_narrow_peak():
    x = np.linspace(0, 100, 5001)
    y = np.exp(-(((x - 50.3) / 0.1) ** 2))
    assert resample(x, y, np.arange(2, 100, 4.0), 4).sum() * 4 == pytest.approx(0.1 * np.sqrt(np.pi))


def test_the_contact_sheet_overlays_query_and_hit_with_units(library, save):
    archive, path = library[0], save("cm-1,%T <b>\n" + lines(X, 100 * 10**-Y))
    page = archive.contact_sheet(str(path), archive.nearest(path, 1), range=(700, 1800))
    query, hit = (ElementTree.fromstring(b64decode(code)) for code in re.findall(r'base64,([^"]*)', page))
    assert "%T <b>" in "".join(query.itertext())
    assert {"Wavenumber (cm⁻¹)", "1000", "1500"} <= set(hit.itertext())
    behind, front = (
        np.array(re.split("[ ,]", each.get("points")), float) for each in hit.findall("{*}polyline")
    )
    np.testing.assert_allclose(behind, front, atol=0.2)


def test_cooling_curves_match_by_value_at_the_same_time(archive):
    curves = {
        f"{rate}/{start}": cooling(rate, start=start) for rate in (5, 10, 20, 40) for start in (450, 900)
    }
    assert "by their values" in str(archive.ingest(table(curves), curves=True))
    assert archive.index("euclidean") == "euclidean"
    early = archive.nearest(cooling(20, TIME[:80]), 1)
    assert (early.ids, early.distances[0] < 0.01) == (["20/900"], True)
    assert "a part of the range" in early.notes[0]

    # Twice as slow and twice as long: stretched over its own range, it would equal 20/900.
    report = archive.ingest(table({"long": cooling(40, 2 * TIME), "late": cooling(40, TIME + 150)}))
    assert "'overlap' is now the default" in str(report)
    assert archive.metrics == ["euclidean", "overlap"]
    assert archive.nearest("long", 1).ids == ["40/900"]
    assert archive.distance("late", "40/900") == 1
    difference = lambda a, b: np.sqrt(np.mean((curves[a][1] - curves[b][1]) ** 2))  # noqa: E731
    assert archive.nearest("10/450", 7, where="id LIKE '%/%'").ids == sorted(
        set(curves) - {"10/450"}, key=lambda name: difference(name, "10/450")
    )
    assert archive.index() == "overlap"
    archive.check()


def test_frequency_sweeps_count_each_decade(archive):
    frequency = np.geomspace(0.01, 1e5, 60)
    curves = {str(corner): (frequency, 1 / (1 + frequency / corner)) for corner in (0.1, 1, 10, 100)}
    archive.ingest(table(curves), curves=True)
    archive.index("overlap")
    assert archive.nearest((frequency, 1 / (1 + frequency / 1.5))).ids == ["1", "10", "0.1", "100"]


def loop(opening, cycles=2, points=100):
    phase = np.linspace(0, 2 * np.pi * cycles, cycles * points + 1)
    return -np.cos(phase), -np.cos(phase) + opening * np.sin(phase)


def test_loops_keep_their_order_and_direction(archive):
    curves = {"wide": loop(0.5), "thin": loop(0.1), "reversed": loop(-0.5)}
    assert "as loops" in str(archive.ingest(table(curves), curves=True))
    assert archive.sql("SELECT y FROM curves ORDER BY item").fetchall()[0][0] == curves["wide"][1].tolist()
    archive.index()
    hits = archive.nearest(loop(0.5, cycles=3, points=37))
    assert (hits.ids, hits.distances[0] < 0.1) == (["wide", "thin", "reversed"], True)
    archive.learn(weights={"dtw": 1, "mean": 1})
    assert archive.nearest(loop(0.45)).ids[0] == "wide"


def test_units_are_converted_or_refused(archive, save, tmp_path):
    for rate in (5, 20):
        save("Time (s),Temp (°C)\n" + lines(*cooling(rate)), f"runs/{rate}.csv")
    other = save("Time (min),Temp (K)\n" + lines(TIME / 60, cooling(20)[1] + 273.15), "runs/other.csv")
    wrong = save("Depth (mm),Temp (°C)\n" + lines(*cooling(20)), "runs/depth.csv")
    with ThreadPoolExecutor(2) as workers, pytest.warns(UserWarning, match="its x is in mm"):
        report = archive.ingest(tmp_path / "runs", curves=True, executor=workers)
    assert (report.added, len(report.skipped)) == (3, 1)
    archive.index("overlap")
    assert max(archive.distance("other.csv", "20.csv"), archive.distance(other, "20.csv")) < 1e-6
    for attempt in (archive.nearest, archive.ingest):
        with pytest.raises(lamella.InputError, match="its x is in mm"):
            attempt(wrong)


def test_channels_and_the_comparison_are_remembered(archive, save, tmp_path):
    def export(number):
        return save("t,Shift,Dark,Signal\n" + lines(X * 0, X, NOISE, substance(number)(X)), f"{number}.csv")

    cli("ingest", tmp_path / "a.duckdb", export(0), "--x", "Shift", "--y", "Signal", "--compare", "values")
    archive.ingest(export(1))
    archive.index("overlap")
    assert archive.distance((X, 5 * substance(1)(X)), "1.csv") > 0.5
    assert "'overlap'" in str(archive.ingest(compare="peaks"))
    assert archive.distance((X, 5 * substance(1)(X)), "1.csv") == archive.distance(export(1), "1.csv") == 0
    save("Shift,Signal\n" + lines(X, 2 * substance(1)(X)), "1.csv")
    assert archive.ingest(tmp_path / "1.csv").changed == 1


def test_index_mends_a_choice_that_one_odd_curve_made(archive):
    assert "by their values" in str(archive.ingest(table({"blank": (X, X / 9)}), curves=True))
    archive.ingest(table({str(number): (X, substance(number)(X)) for number in range(5, 9)}))
    with pytest.warns(UserWarning, match="first few.*by their peaks"):
        assert archive.index() == "overlap"
    assert archive.nearest((X, 50 * Y), 1).ids == ["7"]
    assert not archive.index().notes


def test_learning_on_spectra_survives_a_wider_range(archive):
    random = np.random.default_rng(0)
    # The label is a minor component beside a major one that tells nothing.
    curves = {
        str(n): (
            X,
            random.uniform(1, 9)
            * (substance(10 + n // 2 % 6)(X) + 0.3 * substance(n % 2)(X) + 0.003 * NOISE),
        )
        for n in range(12)
    } | {str(n): (X, substance(n)(X) + 0.3 * substance(n % 2)(X)) for n in range(20, 40)}
    archive.ingest(table(curves), curves=True)
    archive.annotate("kind", {name: "ab"[int(name) % 2] for name in curves})
    archive.index()
    assert archive.learn("kind").is_default
    wider = np.arange(100, 4000, 2.0)
    report = archive.ingest(table({"wide": (wider, 7 * (substance(77)(wider) + 0.3 * substance(1)(wider)))}))
    assert "'overlap', 'learned'" in str(report)
    assert archive.default_metric == "learned"
    assert all(int(name) % 2 for name in archive.nearest("wide", 5).ids)
    archive.remove("wide")
    archive.compact()
    archive.check()


def test_an_old_archive_moves_to_the_new_features_at_the_next_index(tmp_path):
    packed = Path(__file__).parents[1] / "archive" / "formats" / "1-curves.duckdb.gz"
    (tmp_path / "old.duckdb").write_bytes(gzip.decompress(packed.read_bytes()))
    archive = lamella.connect(tmp_path / "old.duckdb")
    first, metrics = archive.ids[0], archive.metrics
    before = archive.nearest(first)
    ((x, y),) = archive.sql("SELECT x, y FROM curves ORDER BY item LIMIT 1").fetchall()
    archive.ingest(table({"copy": (x, y)}))
    assert archive.nearest(first, where="id <> 'copy'").distances.tolist() == before.distances.tolist()
    with pytest.raises(lamella.InputError, match="Run `index`"):
        archive.nearest(first, range=(0, 9))
    with pytest.warns(UserWarning, match="moved from an earlier release's features"):
        archive.index("overlap")
    assert set(archive.metrics) == {*metrics, "overlap"}
    assert set(archive.nearest((x[:30], y[:30]), 2).ids) == {first, "copy"}
    archive.check()


@pytest.fixture
def taught(archive):
    archive.ingest(table({str(n): (X, substance(n)(X)) for n in range(8)}), curves=True)
    archive.annotate("lab", {str(n): "ab"[n % 2] for n in range(8)})
    archive.index(despite="lab")
    archive.learn(weights={"peaks": 1, "dtw": 1}, name="mine")
    return archive


WIDER = np.arange(100, 4000, 2.0)
RENEWALS = {
    "wider": lambda archive: archive.ingest(table({"wide": (WIDER, substance(9)(WIDER))})),
    "compare": lambda archive: archive.ingest(compare="loop"),
    "index": lambda archive: archive.index(),
}


@pytest.mark.parametrize("renewal", RENEWALS)
def test_an_interrupted_renewal_leaves_the_archive_as_it_was(taught, renewal, monkeypatch, tmp_path):
    before = (tmp_path / "a.duckdb").read_bytes()

    def interrupt(*_, **__):
        assert (tmp_path / "a.duckdb").read_bytes() == before  # What a kill would leave.
        raise KeyboardInterrupt

    monkeypatch.setattr(curve_features.Renewal, "_relearn", interrupt)
    if renewal == "index":
        monkeypatch.setattr(Scheme, "groups", property(lambda _: (FeatureGroup("peaks", 1),)))
        monkeypatch.setattr(Scheme, "features", lambda *_: np.ones(1))
        monkeypatch.setattr(curve_features, "rebuild", interrupt)
    with pytest.raises(KeyboardInterrupt):
        RENEWALS[renewal](taught)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_a_renewal_keeps_every_metric_and_every_other_write_or_is_refused(taught, monkeypatch):
    taught.ingest(compare="values")
    taught.learn(weights={"x_range": 1}, name="ends")
    with pytest.raises(lamella.InputError, match=r"Nothing was changed.*'ends'"):
        taught.ingest(compare="peaks")
    taught.remove_metric("ends")
    taught.ingest(compare="peaks")
    with monkeypatch.context() as patch:
        patch.setattr(curve_features, "set_default", lambda *_: taught.annotate("seen", {"1": "yes"}))
        with pytest.raises(lamella.ArchiveError, match="meanwhile"):
            RENEWALS["wider"](taught)
    assert RENEWALS["wider"](taught).added == 1
    assert (taught.metrics, taught.default_metric) == (["overlap", "mine"], "mine")
    assert taught.sql("SELECT id FROM items WHERE seen = 'yes'").fetchall() == [("1",)]
    assert re.search("despite +overlap +lab", str(taught.info()))
    taught.check()


def test_curves_without_ids_are_known_again_after_a_renewal(archive):
    spectra = pa.table({"x": [X] * 3, "y": [substance(n)(X) for n in range(3)]})
    archive.ingest(spectra, curves=True)
    RENEWALS["wider"](archive)
    assert archive.ingest(spectra).unchanged == 3


def test_a_poorer_spectrum_of_what_is_stored_many_times_is_no_stranger(archive):
    archive.ingest(table({str(n): (X, Y + 1e-3 * np.roll(NOISE, 50 * n)) for n in range(12)}), curves=True)
    archive.index()
    poor, other = (
        archive.nearest((PART, Y[150:700] + 0.005 * NOISE[:550])),
        archive.nearest((X, substance(8)(X))),
    )
    assert poor.distances[0] > archive.distances().max()
    assert (poor.match, poor.notes, other.match) == (1, (), 0)
