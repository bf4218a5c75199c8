"""Which columns become features, and what their cells become."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from lamella_ingest.batch import Column
from lamella_ingest.errors import IngestError
from lamella_ingest.tables.coding import Coding
from lamella_ingest.tables.items import read_table
from lamella_ingest.tables.one_hot import one_hot_runs
from lamella_ingest.tables.options import TableOptions

RANDOM = np.random.default_rng(0)
COUNT, SOME, MEASURED = np.arange(40), RANDOM.integers(1, 9, 40), RANDOM.normal(50, 5, 40).round(2)


def table(**columns):
    return pd.DataFrame({"hv": MEASURED, **columns}).to_csv(index=False)


def features(batch):
    return [group.name for group in batch.groups]


def notes(batch):
    return " ".join(batch.attributes.notes)


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("n", COUNT + 1, "a counter"),
        ("Messung", RANDOM.permutation(40) + 1001, "a counter"),
        ("k", np.delete(np.arange(44), [3, 9, 10, 30]), "a counter"),
        ("#", 10 * COUNT, "a counter"),
        ("No.", 10 * COUNT, "a counter"),
        ("IDENTIFIER: Reference ID", SOME, "identifiers"),
        ("sampleID", SOME, "identifiers"),
        ("Heat No", SOME, "identifiers"),
        ("run", SOME, "identifiers"),
        ("StdOrder", SOME, "identifiers"),
        ("tag", RANDOM.integers(10**11, 10**12, 40), "identifiers"),
        ("REFERENCE: year", 2000 + SOME, "years"),
        ("Baujahr", 1900 + SOME, "years"),
        ("year", np.where(COUNT < 4, 0, 2000 + SOME), "years"),
        ("pub", np.where(COUNT < 4, -999, 2000 + SOME), "years"),
        ("lot", np.where(COUNT < 4, -1, SOME), "identifiers"),
        ("date", np.where(COUNT < 4, 0, 20240100 + SOME), "dates"),
        ("pub", 2010 + SOME, "years"),
        ("cast", 20240100 + SOME, "dates"),
        ("test_date", 240100 + SOME, "dates"),
        ("created", 1.7e9 + MEASURED, "dates"),
        ("measured_on", 45000 + SOME, "dates"),
    ],
)
def test_bookkeeping_is_no_feature_unless_it_is_asked_for_or_was_one(read, name, values, kind):
    text = table(**{name: values})
    batch = read(text)
    assert features(batch) == ["hv"]
    assert f"{name!r} ({kind})" in notes(batch)
    np.testing.assert_array_equal(batch.attributes.table[name], values)
    assert features(read(text, features=(name,))) == ["hv", name]
    assert features(read(text, known=(Column(name, "feature", "numeric"),))) == ["hv", name]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("temperature", COUNT + 20),
        ("soak (min)", COUNT),
        ("offset_mm", COUNT),
        ("atomic number", COUNT + 1),
        ("Reynolds number", 100 * SOME),
        ("refractive index", 1 + SOME / 10),
        ("NO", SOME),
        ("ID (mm)", SOME),
        ("parts per batch", SOME),
        ("age in years", SOME),
        ("melt temp", 2000 + SOME),
        ("rainfall per year", 100 * SOME),
        ("time", 40_000 + MEASURED),
        ("frequency", RANDOM.integers(10**9, 2 * 10**9, 40)),
        ("hours per year", 2000 + 20 * SOME),
        ("cells per day", 40_000 + MEASURED),
        ("cycles to date", 3000 * SOME),
        ("modulus measured", 40_000 + MEASURED),
        ("rpm", 1950 + 10 * SOME),
        ("UTS", 2000 + SOME),
        ("level", 5 * COUNT),
    ],
)
def test_measurements_that_resemble_it_stay(read, name, values):
    assert features(read(table(**{name: values}))) == ["hv", name]


def test_values_alone_take_neither_the_last_feature_nor_an_arrays(read):
    assert features(read("n\n" + "\n".join(map(str, COUNT)))) == ["n"]
    assert features(read_table(np.c_[COUNT, MEASURED], TableOptions())) == ["x0", "x1"]


@pytest.mark.parametrize(
    ("cells", "unit"),
    [
        (["39.1 mm", "40mm", "n/a", "-2e1 mm"], "mm"),
        (
            ["39,1 \N{MICRO SIGN}m", "40 um", "", "-20 \N{GREEK SMALL LETTER MU}m"],
            "\N{GREEK SMALL LETTER MU}m",
        ),
        (["39.1%", "40 %", "-", "-20%"], "%"),
        (["39.1 °C", "40", "", "-20 °C"], "°C"),
        (["39.1 g/cm³", "40 g/cm3", "", "-20 g/cm³"], "g/cm3"),
        (["39.1 days", "40 day", "", "-20 days"], "days"),
        (["39.1 hours", "40 h", "", "-20 hrs"], "h"),
        (["39.1 W/(m·K)", "40", "", "-20 W/(m·K)"], "W/(m·K)"),
        (["39.1 MPa√m", "40 Mpa√m", "", "-20 MPa√m"], "MPa√m"),
        (["39.1 HV0.5", "40 HV0.5", "", "-20 HV0.5"], "HV0.5"),
        (["39.1K", "40K", "", "-20K"], "K"),
    ],
)
def test_a_number_with_a_unit_is_a_number(read, cells, unit):
    frame = pd.DataFrame({"id": list("abcd"), "size": cells})
    for batch in (read(frame.to_csv(index=False)), read_table(frame, TableOptions())):
        np.testing.assert_array_equal(batch.features[:, 0], [39.1, 40, np.nan, -20])
        assert Coding.of(batch.groups[0]).unit == unit
        assert f"'size' in {unit}" in notes(batch)


@pytest.mark.parametrize("cells", [["316L", "304L"], ["1st", "2nd"], ["2A", "3A"], ["4 red", "5 red"]])
def test_names_that_start_with_digits_stay_text(read, cells):
    assert features(read(table(grade=cells * 20))) == ["hv"]


def test_units_are_never_mixed(read):
    mixed = read(table(size=["3 mm", "4 cm"] * 20))
    assert features(mixed) == ["hv"]
    assert "mixes mm and cm (line 3)" in notes(mixed)
    first = read(table(size=["3 mm", "4 mm"] * 20))
    later = TableOptions().after(first)
    assert read(table(size=SOME), known=later.known, groups=later.groups).groups == first.groups
    with pytest.raises(IngestError, match=r"line 2.*'3 cm' is not in mm"):
        read(table(size=["3 cm"] * 40), known=later.known, groups=later.groups)
    with pytest.raises(IngestError, match="'about 3' is not a number"):
        read(table(size=["3 mm"] * 39 + ["about 3"]))


@pytest.mark.parametrize("sentinel", [-999, -9999.9, -99, -999.25, 9999, 1e30, 9.96921e36])
def test_a_common_sentinel_is_a_gap_in_every_file(read, sentinel):
    text = table(ys=np.where(COUNT < 5, sentinel, MEASURED))
    batch = read(text)
    assert np.isnan(batch.features[:, 1]).sum() == batch.attributes.table["ys"].null_count == 5
    assert f"{sentinel} is read as missing (5 cells)" in notes(batch)
    later = TableOptions().after(batch)
    assert np.isnan(read(f"hv,ys\n1,{sentinel}", known=later.known, groups=later.groups).features[0, 1])
    assert not np.isnan(read(text, features=("ys",)).features).any()
    stored = read(text, known=later.known)  # As in an archive that took it for a value.
    assert not np.isnan(stored.features).any()
    assert f"{sentinel} stands far" in notes(stored)


def test_a_rare_sentinel_is_named_and_kept_and_a_plausible_value_is_neither(read):
    batch = read(table(a=np.where(COUNT, MEASURED, -999), b=np.where(COUNT == 3, -999, MEASURED)))
    assert np.sum(batch.features == -999) == 2
    assert "-999 stands far from the other values in 2 cells of 'a', 'b'" in notes(batch)
    assert not notes(read(table(purity=np.where(COUNT < 9, 99.9, MEASURED + 30), load=[999, 100] * 20)))


def test_a_second_sentinel_is_named(read):
    text = table(ys=np.select([COUNT < 4, COUNT < 8], [-9999, -999], MEASURED))
    assert "-999 stands far from the other values in 4 cells" in notes(read(text))


def test_day_counts_are_a_feature_on_request(read):
    assert features(read(table(date=45000 + SOME), features=("date",))) == ["hv", "date"]


def test_one_hot_runs_are_found_beside_flags_and_with_a_level_dropped(read):
    random = np.random.default_rng(0)
    first, second = np.eye(4)[random.integers(4, size=200)], np.eye(5)[random.integers(5, size=200), 1:]
    rows = np.c_[random.integers(2, size=(200, 2)), first, second, random.normal(size=200)]
    assert one_hot_runs(rows) == [range(2, 6), range(6, 10)]
    assert one_hot_runs(np.where(random.random(rows.shape) < 0.2, np.nan, rows)) == one_hot_runs(rows)
    assert not one_hot_runs(np.eye(200)[:, :9])
    assert "one category: 'a' to 'c'" in notes(
        read(table(a=1 * (COUNT % 3 == 0), b=COUNT % 3 % 2, c=COUNT % 3 // 2))
    )


CATEGORIES = st.lists(st.text(min_size=1, max_size=3), min_size=1, max_size=50)


@given(CATEGORIES, CATEGORIES)
def test_categories_are_equal_only_if_they_are_the_same(first, later):
    coding = Coding.for_levels(Column("c", "feature", "categorical"), pa.array(first))
    assert Coding.of(coding.group("c")) == coding
    names = np.array(first + later, object)
    vectors = coding.encode(pa.array([*names, None]))
    assert np.isnan(vectors[-1]).all()
    same = (names[:, None] == names)[np.triu_indices(len(names), 1)]
    np.testing.assert_array_equal(pdist(vectors[:-1]) == 0, same)


def test_levels_flags_and_dates_become_numbers(read):
    text = "etch,cracked,cast\nheavy,yes,1970-01-03\nnone,,1970-01-01\n,no,"
    batch = read(text, ordinal={"etch": ["none", "light", "heavy"]}, features=("etch", "cracked", "cast"))
    np.testing.assert_array_equal(batch.features, [[2, 1, 2], [0, np.nan, 0], [np.nan, 0, np.nan]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": ("phse",)}, "Did you mean 'phase'"),
        ({"features": ("id",)}, "holds the ids"),
        ({"features": ("void",)}, "has no values"),
        ({"features": ("phase",), "attributes": ("phase",)}, "Choose one"),
    ],
)
def test_a_column_that_cannot_be_a_feature_is_named(read, options, message):
    with pytest.raises(IngestError, match=message):
        read("id,phase,void\na,fcc,\nb,bcc,", **options)
