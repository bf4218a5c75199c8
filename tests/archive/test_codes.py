"""The lots 1.10 and 1.1 are never taken for each other."""

import json

import numpy as np
import pyarrow as pa
import pytest
from click.testing import CliRunner

import lamella
from lamella.cli.search import nearest

LOTS = ["1.1", "1.10", "1.20", "1.3", "2", "007"]
STEPS = ["1.1", "1.2", "1.10"]


@pytest.fixture(scope="module")
def lots(tmp_path_factory):
    """`lot` and `step` are features, and `charge` is an attribute that equals `lot`."""
    folder, random = tmp_path_factory.mktemp("lots"), np.random.default_rng(0)
    rows = [
        f'{{"id": "r{at}", "x": {random.normal()}, "lot": {lot}, "charge": {lot}, "step": {STEPS[at // 20]}}}'
        for at, lot in enumerate([*LOTS[:-1], '"007"'] * 10)
    ]
    (folder / "rows.jsonl").write_text("\n".join(rows))
    with lamella.connect(folder / "lots.duckdb") as archive:
        options = {"features": ["lot", "step"], "text": ["lot", "charge"], "ordinal": {"step": STEPS}}
        archive.ingest(folder / "rows.jsonl", **options)
        archive.index()
        yield archive


@pytest.mark.parametrize(
    ("query", "meant"),
    [
        ('{"lot": 1.10}', {"lot": "1.10"}),
        ('{"LOT": "1.1"}', {"lot": "1.1"}),
        ('{"step": 1.10}', {"step": "1.10"}),
        ('{"lot": 1.30}', {"lot": "1.30"}),  # A new lot.
        ({"lot": "1.2"}, {"lot": "1.2"}),
        ({"lot": "1,3"}, {"lot": "1.3"}),
        ({"lot": "2.0"}, {"lot": "2"}),
        ({"lot": 1.2}, {"lot": "1.20"}),
        ({"lot": 7}, {"lot": "007"}),
        ({"step": np.float32(1.2)}, {"step": "1.2"}),
        ('{"x": 1.10, "charge": 1.10}', {"x": 1.1, "charge": "1.10"}),
    ],
)
def test_a_code_is_read_as_it_is_written(lots, query, meant):
    values = lots.prepare(query).values
    assert {name: values[name] for name in meant} == meant


def test_every_interface_finds_the_written_lot(lots):
    query = '{"lot": 1.10}'
    printed = CliRunner().invoke(nearest, [str(lots.file), query, "-k", "10", "--format", "json"]).stdout
    sql = f"SELECT id FROM nearest('{query}', k := 10)"
    found = [
        lots.nearest(query, 10).ids,
        [row["id"] for row in json.loads(printed)],
        *([each for (each,) in run(sql).fetchall()] for run in (lots.sql, lots.sandboxed_sql)),
    ]
    assert list(map(set, found)) == [{f"r{at}" for at in range(1, 60, 6)}] * 4


@pytest.mark.parametrize(
    "ask",
    [
        lambda lots: lots.nearest({"lot": 1.10}),
        lambda lots: lots.nearest({"step": np.float32(1.10)}),
        lambda lots: lots.nearest(json.dumps({"lot": 1.10})),
        lambda lots: lots.nearest(pa.table({"x": [0.0], "lot": [1.10]})),
        lambda lots: lots.nearest({"x": 0}, attributes={"charge": 1.10}),
        lambda lots: lots.annotate("charge", {"r5": 1.10}),
        lambda lots: lots.sql("FROM nearest(to_json({lot: 1.10}))"),
    ],
)
def test_a_number_that_fits_two_codes_is_refused(lots, ask):
    with pytest.raises(lamella.InputError, match=r"could mean any of '1\.1', '1\.10'"):
        ask(lots)


@pytest.mark.parametrize(
    "where",
    ["lot = 1.10", "lot = 1", "items.lot IN (1, 2)", "1.1 <> charge", "lot IN (1.10, 2)", "step = 1.10"],
)
def test_a_filter_does_not_turn_codes_into_numbers(lots, where):
    for ask in (lambda: lots.remove(where=where), lambda: lots.sandboxed_sql(f"FROM items WHERE {where}")):
        with pytest.raises(lamella.InputError, match="holds text"):
            ask()


@pytest.mark.parametrize(
    ("where", "count"),
    [
        ("lot = '1.10'", 10),
        ("lot::DOUBLE = 1.1", 20),
        ("step >= 1.10", 20),
        ("x = '0.5'", 0),
        ("lot = 7", 10),
    ],
)
def test_a_filter_that_is_clear_runs(lots, where, count):
    assert lots.sql(f"SELECT count(*) FROM items WHERE {where}").fetchall() == [(count,)]


def test_a_float_never_names_the_wrong_item(empty):
    empty.ingest(pa.table({"id": ["1.1", "1.10", "1.2"], "x": [0.5, 1.0, 2.0]}))
    for change in (lambda: empty.remove(1.10), lambda: empty.annotate("note", {1.10: "cracked"})):
        with pytest.raises(lamella.InputError, match="could mean any of"):
            change()
    assert empty.remove(1.2) == 1


def test_a_source_of_floats_cannot_tell_such_levels_apart(empty):
    with pytest.raises(lamella.InputError, match="fits several of the levels"):
        empty.ingest(pa.table({"x": [1.0, 2.0], "step": [1.2, 1.10]}), ordinal={"step": STEPS})


def test_lots_stay_apart_with_no_option(empty, tmp_path):
    (tmp_path / "t.csv").write_text("x,lot,depth\n0.5,1.1,1.1\n1.5,1.10,1.10\n2.5,1.2,1.2\n")
    empty.ingest(tmp_path / "t.csv")
    assert empty.sql("SELECT lot, depth FROM items").fetchall() == [("1.1", 1.1), ("1.10", 1.1), ("1.2", 1.2)]
