"""Numerals that name things are neither merged nor rewritten, and measurements stay numbers."""

from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lamella
from lamella_ingest.batch import Column
from lamella_ingest.errors import IngestError
from lamella_ingest.tables.items import read_table
from lamella_ingest.tables.options import TableOptions
from lamella_ingest.tables.sheets import match_sheet

BIG = 2**53 + 1


def table(name, cells):
    return f"id\t{name}\n" + "".join(f"r{at}\t{cell}\n" for at, cell in enumerate(cells.split("|")))


@pytest.fixture(params=["table", "sheet"])
def attribute(request, save):
    def attribute(name, cells, **options):
        path = save(table(name, cells))
        if request.param == "sheet":
            return match_sheet(path, [f"r{at}" for at in range(9)], TableOptions(**options)).table[name]
        return read_table(path, TableOptions(attributes=(name,), **options)).attributes.table[name]

    return lambda *given, **options: attribute(*given, **options).to_pylist()


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *(("v", cells) for cells in ("1.10|1.1", "2,50|2,5", "1e3|1000", "12E3|13E4", "3e999|1", "3.9|3.10")),
        *(("v", cells) for cells in ("007|1.5", "89014103211118510720|1", f"{10**25 + 1}|0.5")),
        *((name, "1.10") for name in ("lot", "Lot No.", "supplierBatch", "sample_id", "heat no")),
        ("version", "1.0|1"),
        ("well", "1e3"),
    ],
)
def test_codes_stay_as_written(attribute, name, cells):
    assert attribute(name, cells + "|NA") == [*cells.split("|"), None]


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        *((name, "1.10|2.50", [1.1, 2.5]) for name in ("thickness", "lot size", "T_sample", "cost per lot")),
        ("v", "2|2.0|2.5", [2, 2, 2.5]),
        ("v", "1e3|2e5", [1000, 200_000]),
        ("v", "1,200.5|1,200|1200", [1200.5, 1200, 1200]),
        ("lot", "1.0|2.0|", [1, 2, None]),
        ("v", f"{BIG}||-inf|+7", [BIG, None, None, 7]),
        ("v", f"{BIG}.0|1.0", [BIG, 1]),
        ("v", f"{BIG}|0.5|NA", [BIG, Decimal("0.5"), None]),
        ("v", f"{BIG:,}|1,000.25", [BIG, Decimal("1000.25")]),
        ("v", "6.02e23|0.5", [6.02e23, 0.5]),
    ],
)
def test_numbers_stay_numbers_and_whole(attribute, name, cells, expected):
    assert attribute(name, cells) == expected


@given(st.lists(st.tuples(st.integers(1, 3), st.integers(0, 20)), min_size=1, max_size=8))
def test_no_two_lots_merge(read, lots):
    cells = [f"{major}.{minor}" for major, minor in lots]
    values = read(table("v", "|".join(cells)), attributes=("v",)).attributes.table["v"]
    assert len(values.unique()) == len(set(cells))


def test_a_column_of_numbers_meets_codes(attribute):
    known = (Column("v", "attribute", "numeric"),)
    assert attribute("v", "007|8", known=known) == ["007", "8"]
    assert attribute("v", f"{BIG}|0.5", known=known) == [BIG, Decimal("0.5")]
    with pytest.raises(IngestError, match=r"line 3.*'1.1' and '1.10'.*--text 'v'"):
        attribute("v", "1.10|1.1", known=known)
    assert attribute("v", "1.10|1.1", known=known, text=("v",)) == ["1.10", "1.1"]


def test_long_digits_in_other_places(read):
    serials = ["89014103211118510720", "89014103211118510721"]
    assert read(table("v", "|".join(serials))).attributes.table["v"].to_pylist() == serials
    assert read(table("v", f"{6 * 10**23}|{7 * 10**23}")).features.tolist() == [[6e23], [7e23]]
    typed = pa.table({"v": pa.array([2**64 - 1, None], pa.uint64())})
    values = read_table(typed, TableOptions(attributes=("v",))).attributes.table["v"]
    assert values.to_pylist() == [str(2**64 - 1), None]


@pytest.mark.parametrize(
    ("name", "first", "options"),
    [
        ("lot", "1.10", {"attributes": "lot"}),
        ("lot", "7", {"attributes": "lot"}),
        ("v", "1.10", {"text": "v"}),
    ],
)
def test_a_second_file_keeps_its_codes_apart(save, tmp_path, name, first, options):
    with lamella.connect(tmp_path / "a.duckdb") as archive:
        archive.ingest(save(f"id,size,{name}\na,1,{first}\n", "1.csv"), **options)
        archive.ingest(save(f"id;size;{name}\nb;2;1.1\n".encode("cp850"), "2.csv"), encoding="cp850")
        assert archive.sql(f"SELECT {name} FROM items ORDER BY id").fetchall() == [(first,), ("1.1",)]
