"""Workbooks, JSON Lines, Parquet, arrays and data frames."""

import json
import zipfile
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lamella_ingest.batch import Column, FeatureGroup
from lamella_ingest.errors import IngestError
from lamella_ingest.tables.items import read_table
from lamella_ingest.tables.options import MAX_COLUMNS, TableOptions

PLAIN = TableOptions()
VALUES = {
    "id": ["007", "1.10", "1.1"],
    "size": [1.234, None, 2.125],
    "count": [1, 2, None],
    "kind": ["a", None, "none"],
    "ok": [True, False, None],
    "day": [date(2024, 1, 31), None, date(2024, 2, 1)],
    "at": [datetime(2024, 1, 31, 10, 30), None, datetime(2024, 2, 1)],
}
ROWS = [list(VALUES), *zip(*VALUES.values(), strict=True)]


def values(source, **options):
    return read_table(source, TableOptions(**options)).attributes.table.to_pydict()


def test_all_formats_agree(save, workbook, tmp_path):
    table = pa.table(VALUES)
    pq.write_table(table, tmp_path / "t.parquet")
    lines = "\n".join(json.dumps(row, default=str) for row in table.to_pylist())
    frame = table.to_pandas()
    sources = [table, table.to_reader(), frame, frame.set_index("id"), tmp_path / "t.parquet"]
    sources += [save(lines, "t.jsonl"), save(frame.to_csv()), workbook(data=[["Title"], [], *ROWS])]
    for source in sources:
        batch = read_table(source, PLAIN)
        assert batch.attributes.table.equals(table), source
        np.testing.assert_array_equal(batch.features, [[1.234, 1], [np.nan, 2], [2.125, np.nan]])


def test_workbook_rows_are_counted_as_the_spreadsheet_does(workbook):
    with pytest.raises(IngestError, match="row 6, column 'a': '#DIV/0!'"):
        read_table(workbook(data=[[], [], [None, "a", "b"], [None, 1, 2], [], [None, "#DIV/0!", 3]]), PLAIN)


def test_several_worksheets(workbook):
    with pytest.raises(IngestError, match="'May', 'June'"):
        read_table(workbook(May=ROWS, June=ROWS), PLAIN)
    path = workbook(
        lambda book: setattr(book["June"], "sheet_state", "hidden"), About=[["Hi"]], May=ROWS, June=ROWS
    )
    assert "not read: 'About', 'June'" in read_table(path, PLAIN).attributes.notes[0]


def test_merged_cells_hold_for_each_row(workbook):
    rows = [["id", "batch"], [1, "A"], [2], [3, "B"]]
    path = workbook(lambda book: book["data"].merge_cells("B2:B3"), data=rows)
    assert values(path) == {"id": ["1", "2", "3"], "batch": ["A", "A", "B"]}


def test_workbook_with_numbers_typed_as_text(workbook):
    path = workbook(data=[["a", "b"], ["1,5", "1.200"], ["2,5", "3"]])
    with pytest.raises(IngestError, match=r"row 2, column 'b'.*thousands"):
        read_table(path, PLAIN)
    assert values(path, decimal=".")["b"] == [1.2, 3]


def test_json_lines(read):
    batch = read(
        '{"id": 1.10, "at": {"x": 1}, "e": [1, 2]}\n\n{"e": [3, null], "id": 1.1, "t": ["a"]}', "t.jsonl"
    )
    assert batch.attributes.table.to_pydict() == {
        "id": ["1.10", "1.1"],
        "at_x": [1, None],
        "t": [None, '["a"]'],
    }
    np.testing.assert_array_equal(batch.features, [[1, 1, 2], [np.nan, 3, np.nan]])
    for content, message in [('{"a": 1}\n{"a": "x"}', "line 2, column 'a'"), ('{"a": 1}\n[1]', "line 2")]:
        with pytest.raises(IngestError, match=message):
            read(content, "t.jsonl")


@pytest.mark.parametrize(
    "kind", [pa.list_(pa.float32()), pa.list_(pa.int64(), 2), pa.large_list(pa.float64())]
)
def test_embedding_column(kind):
    batch = read_table(pa.table({"a": [7, 8, 9], "e": pa.array([[1, 2], None, [3, 4]], kind)}), PLAIN)
    assert batch.groups == (FeatureGroup("a"), FeatureGroup("e", 2, shared_scale=True))
    assert batch.attributes.table.column_names == ["id", "a"]
    np.testing.assert_array_equal(batch.features, [[7, 1, 2], [8, np.nan, np.nan], [9, 3, 4]])


def test_lists_of_unequal_length():
    table = pa.table({"e": [[1.0, 2], [3.0], [4.0, 5]]})
    with pytest.raises(IngestError, match="row 1, column 'e'"):
        read_table(table, PLAIN)
    assert values(table, attributes=("e",))["e"][1] == "[3.0]"


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", ">f8", "uint8"])
def test_arrays(tmp_path, dtype):
    array = np.arange(6).reshape(3, 2).astype(dtype)
    np.save(tmp_path / "a.npy", array)
    for source in (array, tmp_path / "a.npy"):
        batch = read_table(source, PLAIN)
        assert batch.numbered
        assert batch.attributes.table.to_pydict() == {"id": ["0", "1", "2"], "x0": [0, 2, 4], "x1": [1, 3, 5]}
        assert batch.features.dtype == np.float64
    assert read_table(array[:, 0], PLAIN).features.tolist() == [[0], [2], [4]]


def test_float_features_are_held_once():
    batch = read_table(pa.table({"a": [1.5, None], "b": [0.5, 2.5]}), PLAIN)
    table = batch.attributes.table
    assert table["a"].to_pylist() == [1.5, None]
    assert np.shares_memory(table["b"].chunk(0).to_numpy(), batch.features)


def test_masked_and_structured_arrays():
    assert values(np.ma.array([1.5, 2.5], mask=[False, True]))["x0"] == [1.5, None]
    assert values(np.array([("p", 1.5)], [("id", "U3"), ("a", float)])) == {"id": ["p"], "a": [1.5]}


def test_data_frame(tmp_path):
    frame = pd.DataFrame(
        {
            "etch": pd.Categorical(["light", None], ["none", "light"], ordered=True),
            "group": pd.Categorical([1, 2]),
            "code": ["12", "13"],
            "region": ["NA", "EU"],
            "price": [Decimal("1.10"), None],
            "at": pd.to_datetime(["2024-01-01 01:30", None]).tz_localize("Europe/Berlin"),
        },
        index=pd.Index([10, 20], name="sample"),
    )
    batch = read_table(frame, PLAIN)
    assert batch.attributes.columns[0] == Column("etch", "attribute", "ordinal", ("none", "light"))
    assert list(batch.attributes.table.to_pylist()[0].values()) == [
        *("10", "light", "1", "12", "NA", 1.1, datetime(2024, 1, 1, 0, 30))
    ]
    assert [group.name for group in batch.groups] == ["price"]
    frame.to_parquet(tmp_path / "f.parquet")
    assert values(tmp_path / "f.parquet")["id"] == ["10", "20"]


def test_the_index_of_a_filtered_frame_is_no_feature(tmp_path):
    frame = pd.DataFrame({"a": [1, 2, 3]}, index=[3, 4, 9])
    frame.to_parquet(tmp_path / "f.parquet")
    assert values(frame) == values(tmp_path / "f.parquet") == {"id": ["0", "1", "2"], "a": [1, 2, 3]}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (pd.DataFrame({"a": [1.5, "oops", 2]}), "row 1, column 'a': 'oops'"),
        (pd.DataFrame({"a": ["1.5", "oops", "2"]}), "row 1, column 'a': 'oops'"),
        (pd.DataFrame(), "no rows"),
        (np.zeros((2, 2, 2)), "one or two dimensions"),
        (np.zeros(2, complex), "real numbers"),
        (np.broadcast_to(0.0, (10**6, MAX_COLUMNS + 1)), "limit"),
        ({"a": 1}, "A dict cannot"),
        ("absent.csv", "does not exist"),
    ],
)
def test_refused_sources(source, message):
    with pytest.raises(IngestError, match=message):
        read_table(source, PLAIN)


@pytest.mark.parametrize("name", ["t.xlsx", "t.xls", "t.ods", "t.parquet", "t.npy"])
@pytest.mark.parametrize("content", ["", "a,b\n1,2\n"])
def test_damaged_files(read, name, content):
    with pytest.raises(IngestError, match="cannot be read"):
        read(content, name)


def test_json_is_not_read_as_csv(read):
    assert read('{"a": 1}\n{"a": 2}\n', "t.json").features.tolist() == [[1], [2]]
    with pytest.raises(IngestError, match="object on each line"):
        read('[{"a": 1, "b": 2},\n{"a": 2, "b": 3}]', "t.json")


def test_pickles_are_not_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}], object))
    with pytest.raises(IngestError, match="array of numbers"):
        read_table(tmp_path / "a.npy", PLAIN)


def test_open_document(tmp_path):
    space = "urn:oasis:names:tc:opendocument:xmlns"
    rows = "".join(
        f"<table:table-row><table:table-cell {kind}><text:p>{text}</text:p>"
        "</table:table-cell></table:table-row>"
        for kind, text in [
            ('office:value-type="string"', "size"),
            ('office:value-type="float" office:value="1.234"', "1,2"),
        ]
    )
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", f'<manifest:manifest xmlns:manifest="{space}:manifest:1.0"/>')
        book.writestr(
            "content.xml",
            f'<office:document-content xmlns:office="{space}:office:1.0" xmlns:table="{space}:table:1.0" '
            f'xmlns:text="{space}:text:1.0"><office:body><office:spreadsheet><table:table table:name="a">'
            f"{rows}</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    assert values(tmp_path / "t.ods") == {"id": ["0"], "size": [1.234]}


def test_bins_and_dates_from_pandas():
    frame = pd.DataFrame({"bin": pd.cut([1, 3], [0, 2, 4])}, pd.to_datetime(["2024-01-01", "2024-01-02"]))
    assert values(frame) == {"id": ["2024-01-01", "2024-01-02"], "bin": ["(0, 2]", "(2, 4]"]}


def test_maps_and_nested_lists_become_text():
    pairs = pa.array([[(1, 2)], None], pa.map_(pa.int32(), pa.int32()))
    batch = read_table(pa.table({"a": [1, 2], "m": pairs, "w": [["p"], ["q"]], "n": [[[1]], []]}), PLAIN)
    assert batch.features.tolist() == [[1], [2]]
    assert list(batch.attributes.table.to_pylist()[0].values()) == ["0", 1, "[(1, 2)]", "['p']", "[[1]]"]
