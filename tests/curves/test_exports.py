"""Text as instruments export it."""

import re

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lamella_ingest.curves.curve import is_loop
from lamella_ingest.curves.labels import Label, parse_label
from lamella_ingest.errors import IngestError
from tests.curves.support import lines, read

X = [400 + 2.5 * step for step in range(12)]
Y = [3.5, 1.25, 4.5, 1.5, 5.75, 9.5, 2.25, 6.5, 5.5, 3.25, 5.25, 8.5]
Z = [7.5, 2.5, 8.25, 1.75, 8.5, 2.75, 8.75, 4.25, 5.5, 9.25, 0.5, 4.75]
COUNT = range(1, 13)
POINTS, TABBED = lines(X, Y), lines(X, Y, delimiter="\t")


def points(found):
    return [(curve.x.tolist(), curve.y.tolist()) for curve in found.given]


@pytest.mark.parametrize(
    "content",
    [
        "##NAMES=Quartz\n##CHEMISTRY=SiO2, pure\n" + POINTS + "##END=\n\n\n",
        "NPOINTS\t12\nXUNITS\tNANOMETERS\nXYDATA\n" + TABBED + "\nSpeed\t200\nAccumulations\t4\n",
        "12\n" + POINTS,
        "400 2.5 427.5\n" + lines(X, Y, delimiter="  "),
        "07/12/10\n13:48:37\n1 0 0\n#DATA\n" + TABBED,
        "2 Theta,Counts\n" + POINTS,
        lines(X, Y, delimiter=" ") + "2 scans were averaged\n",
        ">>>>>Begin Spectral Data<<<<<\n" + TABBED + ">>>>>End Spectral Data<<<<<\n",
        "#Wave\t\t#Intensity\n" + TABBED,
        "dye,,\nWavelength (nm),Abs,\n" + POINTS.replace("\n", ",\n") + "\ndye,\nRate  600\n",
        lines(X, Y, delimiter=";").replace(".", ","),
        lines(X, Y, delimiter="\t").replace(".", ",").encode("utf-16"),
        '"Time","Load"\n"(s)","(kN)"\n' + re.sub(r"[\d.]+", r'"\g<0>"', POINTS),
        "a,b\n" + lines(X[:6], Y[:6]) + "\na,b\n" + lines(X[6:], Y[6:]),
        lines(X[:6], Y[:6]) + "-- paused --\n" + lines(X[6:], Y[6:]),
        POINTS.replace("\n", "\n\n"),
        "Index,Shift,Counts\n" + lines(COUNT, X, Y),
        "2theta I sigma\n" + lines(X, Y, Z, delimiter=" "),
        lines(X, Y, np.sqrt(Y) / 4, delimiter=" "),
        "Stamp,Time (s),Force (N)\n" + lines([f"2024-01-31 10:00:{n:02}" for n in COUNT], X, Y),
        "mode,time/s,I/mA\n" + lines([2] * 12, X, Y),
        "Time,Crosshead,x,y\ns,mm,mm,N\n" + lines(COUNT, [6.1] * 6 + [6.2] * 6, X, Y),
        "Time (s),Temperature (K),Mass (mg)\n" + lines(COUNT, X, Y),
        "Step,Time,Heat flow\n" + lines(["ramp"] * 6 + ["hold"] * 6, X, Y),
        ",shift,counts\n" + lines(COUNT, X, Y),
        "ID,Strain,Stress\n" + lines(COUNT, X, Y),
        "cycle,E/V,I/A\n" + lines([1] * 6 + [2] * 6, X, Y),
        lines(["Length,12", "Source,CH1", *[","] * 10], X, Y),
        "".join(f"{x:.4E} {y:.4E}\n" for x, y in zip(X, Y, strict=True)).replace("E", "D"),
        lines(X, Y, delimiter=", ").replace(".", ","),
        "".join(f"{x:.6e},{y:.6e}\n" for x, y in zip(X, Y, strict=True)).replace(".", ","),
        "Shift,T\n" + lines([f"{x} nm" for x in X], [f"{y}%" for y in Y]),
        "Strain,Stress\n1,MPa\n" + POINTS,
        "nm,Abs,,Operator,Kim\n" + lines(X, Y, [""] * 12, ["Slit", "Max", *[""] * 10], [2, 9.5, *[""] * 10]),
        POINTS + "430.0,1.#INF\n432.5,******\n435.0,-1.23e34\n",
        "Start=400\nStep size=2.5\n[Data]\n" + lines(Y),
        ("試料名\t温度計測\nXYDATA\n" + TABBED).encode("cp932"),
    ],
    ids=lambda content: ascii(content[:20]),
)
def test_the_points_are_found(save, content):
    assert points(read(save(content, "export.dat"))) == [(X, Y)]


settings = st.lists(
    st.sampled_from(
        ["", "Rate: 20", "Gain\t1.5", "[Data]", "# 3 scans", "Range = 200, 800", "Kim, Monday", "7"]
    ),
    max_size=6,
)


@given(above=settings, below=settings, delimiter=st.sampled_from([",", ";", "\t", " ", ", ", "   "]))
def test_whatever_surrounds_them(save, above, below, delimiter):
    content = "\n".join([*above, lines(X, Y, delimiter=delimiter), *below])
    assert points(read(save(content, "export.txt"))) == [(X, Y)]


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        ("A,,B,,\nnm,Abs,nm,%T,\n" + lines(X, Y, X, Z), ["f.csv#A", "f.csv#B"]),
        (f"Title = A\n[Data]\n{POINTS}\nTitle = B\n[Data]\n{lines(X, Z)}", ["f.csv#A", "f.csv#B"]),
        ("A,,,B,\nnm,Abs,,nm,Abs\n" + lines(X, Y, [""] * 12, X, Z), ["f.csv#A", "f.csv#B"]),
        ("nm,0.5,1.0\n" + lines(X, Y, Z), ["0.5", "1.0"]),
        (POINTS + "\n" + lines(X, Z), ["f.csv#1", "f.csv#2"]),
        ("Wavelength (nm),20,30\n" + lines(X, Y, Z), ["20", "30"]),
        (
            "#X,#Y,#Wave,#Intensity\n" + lines([0.5] * 24, [1] * 12 + [2] * 12, X * 2, Y + Z),
            ["f.csv#1", "f.csv#2"],
        ),
        (",," + lines(*zip(X)) + "0,1," + lines(*zip(Y)) + "0,2," + lines(*zip(Z)), ["0", "1"]),
    ],
)
def test_several_curves_in_a_file(save, content, ids):
    found = read(save(content, "f.csv"))
    assert points(found) == [(X, Y), (X, Z)]
    assert found.attributes.table["id"].to_pylist() == ids


SCAN = [400 + 2.5 * step for step in range(48)], (Y + Z) * 2


@pytest.mark.parametrize(
    ("above", "below"),
    [
        ("48,1\n", ""),
        ("48,1\n400,517.5\n", ""),
        ("", "0,0\n"),
        ("", "\n-999,-999\n"),
        ("", "\nPeaks\n410,5.75\n412.5,9.5\n"),
    ],
)
def test_numbers_that_do_not_go_on_from_the_points_are_left_out(save, above, below):
    found = read(save(above + lines(*SCAN) + below))
    assert points(found) == [SCAN]
    assert "left out" in found.attributes.notes[0]


@pytest.mark.parametrize("extra", [(0, 0), (401.0, 3.0), (900, 1)])
def test_a_point_off_the_even_steps_stays(save, extra):
    rows = [lines(*SCAN), lines(*zip(extra))]
    assert len(read(save("".join(rows[::-1] if extra == (0, 0) else rows))).given[0].x) == 49


@pytest.mark.parametrize("second", [(X[:6], Z[:6]), ([x + 900 for x in X], Z)])
def test_a_short_block_or_one_of_another_range_is_a_curve_too(save, second):
    found = read(
        save(f"Sample A\nnm\tAbs\n{lines(*SCAN)}\nSample B\nnm\tAbs\n{lines(*second)}".replace(",", "\t"))
    )
    assert points(found) == [SCAN, second]
    assert {curve.x_label for curve in found.given} == {Label("", "nm")}


@pytest.mark.parametrize(
    "header", ["", "x1,y1,x2,y2\n", "Shift,Abs,Shift.1,Abs.1\n", "A nm,A Abs,B nm,B Abs\n"]
)
def test_pairs_of_columns_with_an_x_each(save, header):
    other = [x + 1 for x in X]
    assert points(read(save(header + lines(X, Y, other, Z)))) == [(X, Y), (other, Z)]


def test_a_percent_sign_is_a_unit_and_no_comment(save):
    (curve,) = read(save("Strain,Stress\n%,MPa\n397.5,\n" + POINTS)).given
    assert (curve.x_label, curve.y_label) == (("Strain", "%"), ("Stress", "MPa"))


def test_commas_twice_are_read_as_advised(save):
    path = save(POINTS.replace(".", ","))
    with pytest.raises(IngestError, match="give --decimal ,"):
        read(path)
    assert points(read(path, decimal=",")) == [(X, Y)]


def test_worksheets_are_read_as_exports(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Operator", "Kim"])
    for title, y in (("A", Y), ("B", Z)):
        sheet = book.create_sheet(title)
        for row in [
            ["Slit", 2],
            [],
            ["Strain", "Stress"],
            ["%", "MPa"],
            *zip(X, y, strict=True),
            [],
            ["Max", 9],
        ]:
            sheet.append(row)
    book.save(tmp_path / "f.xlsx")
    found = read(tmp_path / "f.xlsx")
    assert points(found) == [(X, Y), (X, Z)]
    assert found.attributes.table.select(["id", "x_unit", "slit"]).to_pylist()[1] == {
        "id": "f.xlsx#B",
        "x_unit": "%",
        "slit": 2,
    }


def test_a_file_of_spectra_in_rows_counts_in_a_folder(save, tmp_path):
    save(",".join(map(str, SCAN[0])) + "\n" + ",".join(map(str, SCAN[1])), "rows.csv")
    save("file,mass,age\nrows.csv,1,2\n", "sheet.csv")
    found = read(tmp_path)
    assert (points(found), found.attributes.table["id"].to_pylist()) == ([SCAN], ["rows.csv"])


@pytest.mark.parametrize("heading", ["12\n400\n427.5\n1\n2\n4\n", "Run 7\n400 2.5 427.5\n"])
def test_one_column_with_its_range_above(save, heading):
    heading = heading.replace("12\n", "24\n").replace("427.5", "457.5")
    assert points(read(save(heading + lines(Y + Z), "y.asp"))) == [
        ([400 + 2.5 * n for n in range(24)], Y + Z)
    ]


def test_several_values_to_a_line(save):
    rows = lines(*np.reshape(Y + Z, (6, 4)).T, delimiter=" ")
    assert points(read(save("10 0.5 21.5 quartz\n" + rows))) == [([10 + n / 2 for n in range(24)], Y + Z)]
    y = [100 - abs(n - 20) for n in range(48)]
    rows = lines(*np.reshape(y, (6, 8)).T, delimiter=" ")
    assert points(read(save("_START=400\n_STEPSIZE=2.5\n_COUNTS\n" + rows))) == [(SCAN[0], y)]


@pytest.mark.parametrize(
    "stamp", ["2024-01-31 10:00:{:02}", "31.01.2024 10:00:{:02}", "23:59:{:02}", "1/2/2024 1:00:{:02} PM"]
)
def test_a_clock_is_x_in_seconds(save, stamp):
    found = read(save("When;Temp\n" + lines([stamp.format(5 * n) for n in range(12)], Y, delimiter=";")))
    assert (points(found), found.given[0].x_label.unit) == ([(list(range(0, 60, 5)), Y)], "s")


def test_a_constant_column_describes_the_curve_and_a_peak_list_is_no_curve(save):
    found = read(
        save(
            "nm,Abs,dye\n"
            + lines(SCAN[0][:36], Y * 3, ["red"] * 36)
            + "\nPeaks\n"
            + lines(X[:5], Y[:5], Z[:5])
        )
    )
    assert (len(found.given), found.attributes.table["dye"].to_pylist()) == (1, ["red"])
    assert "lines 40 to 44" in found.attributes.notes[0]


CHANNELS = "day\tclock\tEwe\t<I>\tP\n\ts\tV\tmA\tW\n" + lines(
    [7] * 12, [n // 3 for n in COUNT], X, Y, Z, delimiter="\t"
)


@pytest.mark.parametrize(("x", "y"), [("Ewe", "<I>"), ("ewe (V)", "<I>/mA"), ("3", "4")])
def test_channels_are_asked_for_and_chosen(save, x, y):
    path = save("Pt\tT\n" + lines(COUNT, Z, delimiter="\t") + "CURVE\tTABLE\n" + CHANNELS, "cell.DTA")
    with pytest.raises(IngestError, match=r"--x and --y.*3 'Ewe \(V\)'"):
        read(path)
    found = read(path, x=x, y=y)
    assert points(found) == [(X, Y)]
    assert found.given[0].y_label == Label("<I>", "mA")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CHANNELS, {}, "several channels"),
        ("2theta,Iobs,Icalc\n" + lines(X, Y, Z), {}, "several channels"),
        (CHANNELS, {"x": "Ewee", "y": "P"}, "no column 'Ewee'.*Did you mean"),
        (CHANNELS, {"x": "P", "y": "5"}, "the same column"),
        (POINTS.replace("5.75", "OVER"), {}, "line 5.*'OVER'"),
        (POINTS.replace("410.0", "4l0"), {}, "line 5.*'4l0'"),
        ("Time,Load\n" + POINTS.replace("400.0", "#DIV/0!"), {}, "line 2.*'#DIV/0!'"),
        ("Time,Load\n" + lines(X, [""] * 12), {}, "only one of"),
        (POINTS.replace("8.5", "?!"), {}, "line 12"),
        ("Wavelength (nm)\n" + lines(X), {}, "an x without its y"),
        ("When,T\n" + lines([f"10:00:{n:02}" for n in COUNT], ["ca. 3", *Y[1:]]), {}, "line 2.*'ca. 3'"),
    ],
)
def test_mistakes(save, content, options, message):
    with pytest.raises(IngestError, match=message):
        read(save(content), **options)


def test_settings_become_columns(save, tmp_path):
    save("##NAMES=Quartz\n##Laser (nm)=532\n##ID=007\nShift (cm-1),Counts\n" + POINTS, "a.txt")
    save("Laser (nm): 785.5\n" + POINTS + "Operator\tKim\n", "b.txt")
    table = read(tmp_path).attributes.table.drop_columns(["x_name", "y_name"])
    assert table.to_pydict() == {
        "id": ["a.txt", "b.txt"],
        "x_unit": ["cm-1", None],
        "names": ["Quartz", None],
        "laser_nm": [532, 785.5],
        "header_id": ["007", None],
        "operator": [None, "Kim"],
    }


@pytest.mark.parametrize(
    ("header", "label"),
    [
        *((header, ("time", "s")) for header in ("time (s)", "time [sec]", "time/s", "time_s", "time in s")),
        *((f"shift ({unit})", ("shift", "cm-1")) for unit in ("1/cm", "cm^-1", "cm⁻¹", "rel. 1/cm")),
        ("Wavelength nm.", ("Wavelength", "nm")),
        ("NANOMETERS", ("", "nm")),
        ("Wavenumber", ("Wavenumber", "cm-1")),
        ("sample A", ("sample A", "")),
        ("Load (corrected)", ("Load (corrected)", "")),
        ("x", ("", "")),
    ],
)
def test_labels(header, label):
    assert parse_label(header) == label


def test_what_is_a_loop():
    random, sweep = np.random.default_rng(0), np.linspace(0, 1, 50)
    assert is_loop(np.r_[sweep, sweep[::-1]] + random.normal(0, 0.02, 100))
    assert is_loop(np.r_[sweep, sweep])
    assert not is_loop(sweep + random.normal(0, 0.02, 50))
    assert not is_loop(random.permutation(sweep))
    assert not is_loop(np.r_[sweep + 1, sweep])


# Each with the lines that hold its points, its separator and its columns, as seen in an editor.
REAL = [
    ("andor.asc", 1, 63, ",", 0, 1, {}),
    ("avantes_uvvis.txt", 9, 1929, ";", 0, 1, {"x": "Wave", "y": "Sample"}),
    ("biologic_voltammogram.mpt", 74, 296, "\t", 8, 9, {"x": "Ewe/V", "y": "<I>/mA"}),
    ("cary_several.csv", 3, 123, ",", 0, 1, {}),
    ("cary_uvvis.csv", 3, 143, ",", 0, 1, {}),
    ("chi_impedance.txt", 19, 91, ",", 0, 3, {"x": "Freq", "y": "Z/ohm"}),
    ("dilatometry.asc", 5, 621, None, 2, 3, {"x": "Temperature", "y": "rel. Change in Length"}),
    ("gamry_impedance.DTA", 449, 520, "\t", 3, 7, {"x": "Freq", "y": "Zmod"}),
    ("horiba_raman.txt", 49, 389, "\t", 0, 1, {}),
    ("jasco_uvvis.txt", 19, 1819, "\t", 0, 1, {}),
    ("load_cycles.dat", 16, 543, "\t", 4, 3, {"x": "Ch 1 Weg", "y": "Ch 1 Kraft"}),
    ("perkinelmer_fluorescence.txt", 55, 235, "\t", 0, 1, {}),
    ("powder.xye", 1, 599, None, 0, 1, {}),
    ("powder_mythen.dat", 1, 730, None, 0, 1, {}),
    ("renishaw_raman.txt", 2, 1012, "\t", 0, 1, {}),
    ("shimadzu_uvvis.txt", 1, 821, ",", 0, 1, {}),
    ("tga_a.csv", 2, 1528, ",", 1, 2, {}),
    ("tga_b.csv", 3, 1323, ",", 1, 2, {}),
    ("witec_truematch.txt", 31, 1054, "\t", 0, 1, {}),
    ("../cases/cycles.csv", 2, 481, ",", 0, 1, {}),
    ("../cases/sweep.txt", 4, 303, "\t", 2, 3, {}),
    ("../cases/pull.txt", 3, 302, ",", 2, 3, {}),
    ("../cases/tga.csv", 2, 301, ",", 1, 2, {}),
    ("../cases/raman.txt", 2, 201, "\t", 0, 1, {}),
    ("../cases/film.txt", 11, 210, "\t", 0, 1, {}),
    ("../cases/dye.csv", 3, 122, ",", 0, 1, {}),
    ("../cases/powder.xye", 1, 200, None, 0, 1, {}),
]


@pytest.mark.parametrize("case", REAL, ids=lambda case: case[0])
def test_real_exports_equal_a_plain_reading(real_data, case):
    name, first, last, separator, x, y, options = case
    path = real_data / "exports" / name
    rows = [line.split(separator) for line in path.read_text("latin-1").split("\n")[first - 1 : last]]
    expected = tuple([float(row[at].replace(",", ".")) for row in rows] for at in (x, y))
    assert points(read(path, **options))[0] == expected


def test_real_files_of_other_shapes(real_data):
    (agilent,) = read(real_data / "exports" / "agilent_ftir.asp").given
    stated = np.loadtxt(real_data / "exports" / "agilent_ftir.asp")
    assert (agilent.x[[0, -1]].tolist(), agilent.y.tolist()) == (stated[1:3].tolist(), stated[6:].tolist())
    flat = read(real_data / "cases" / "flat.csv")
    assert (len(flat.given[0].x), flat.attributes.table["material"].to_pylist()) == (200, ["polymer"])
    for path in sorted((real_data / "spectra" / "rruff" / "files").iterdir())[::60]:
        assert points(read(path)) == [tuple(np.loadtxt(path, delimiter=",", encoding="latin-1").T.tolist())]
