"""Curves are compared on the physical axis, and as peaks only where the axes show spectra."""

import numpy as np
import pytest

import lamella
from lamella_ingest.curves.labels import parse_label
from lamella_ingest.curves.symbols import conversion
from tests.curves.support import bands, lines, substance

COPPER, COBALT, MOLYBDENUM = 1.540598, 1.78901, 0.7093


@pytest.fixture
def archive(tmp_path):
    with lamella.connect(tmp_path / "a.duckdb") as archive:
        yield archive


def technique(archive):
    return archive._reader.read(lambda state: state.choose(None).collection.settings["technique"])


def phase(number):
    """Spacings in Å, and heights."""
    random = np.random.default_rng(number)
    return np.sort(1 / random.uniform(1 / 6, 1 / 1.25, 14))[::-1], random.uniform(0.05, 1, 14) ** 2


def two_theta(spacings, wavelength):
    return np.degrees(2 * np.arcsin(wavelength / (2 * spacings)))


def pattern(number, wavelength, angles=np.arange(10, 90, 0.02)):  # noqa: B008
    spacings, heights = phase(number)
    counts = 100 + 5000 * bands(angles, two_theta(spacings, wavelength), heights, 0.1 * wavelength)
    return angles, np.random.default_rng(number).poisson(counts)


def xrdml(number, wavelength, *, preset=False):
    _, counts = pattern(number, wavelength)
    values = f"<intensities>{' '.join(map(str, 0 * counts + 10_000 if preset else counts))}</intensities>"
    times = f"<countingTimes>{' '.join(map(str, 10_000 / counts))}</countingTimes>" * preset
    return (
        f"<xrdMeasurements><kAlpha1>{wavelength}</kAlpha1><scan><dataPoints>"
        '<positions axis="2Theta" unit="deg">'
        f"<startPosition>10</startPosition><endPosition>89.98</endPosition></positions>{times}{values}"
        "</dataPoints></scan></xrdMeasurements>"
    )


def as_spacings(number):
    angles, counts = pattern(number, COBALT)
    return COBALT / (2 * np.sin(np.radians(angles / 2))), counts


POWDERS = {
    "cobalt.xrdml": lambda n: xrdml(n, COBALT),
    "preset.xrdml": lambda n: xrdml(n, COPPER, preset=True),
    "molybdenum.txt": lambda n: (
        "Wavelength = 0.7093\n" + lines(*pattern(n, MOLYBDENUM, np.arange(4, 60, 0.01)))
    ),
    "anode.txt": lambda n: "Anode: Co\n2Theta,I\n" + lines(*pattern(n, COBALT)),
    "d.csv": lambda n: "d (A),Intensity\n" + lines(*as_spacings(n)),
    "q.csv": lambda n: "q (nm^-1),I\n" + lines(20 * np.pi / as_spacings(n)[0], as_spacings(n)[1]),
    "card.csv": lambda n: "d (Å),I\n" + lines(*phase(n)),
}


@pytest.mark.parametrize("library", ["preset.xrdml", "cobalt.xrdml", "q.csv", "card.csv"])
def test_a_phase_is_found_under_any_anode_and_axis(archive, save, tmp_path, library):
    for number in range(8):
        save(POWDERS[library](number), f"library/{number}{library}")
    assert "by their peaks" in str(archive.ingest(tmp_path / "library", curves=True))
    assert technique(archive) == "diffraction"
    archive.index()
    for name, content in POWDERS.items():
        hits = archive.nearest(save(content(3), name), 2)
        assert (hits.ids[0], hits.distances[0] < 0.6 < hits.distances[1]) == (f"3{library}", True), name


def test_patterns_that_state_no_wavelength(archive, save, tmp_path):
    for number in range(6):
        save(lines(*pattern(number, COBALT)), f"library/{number}.xy")
    archive.ingest(tmp_path / "library", curves=True)
    archive.index()
    archive.annotate("name", {"3.xy": "three"})
    query = save(xrdml(3, COBALT), "query.xrdml")
    hits = archive.nearest(query, 1)
    assert (hits.ids, "--wavelength" in hits.notes[0]) == (["3.xy"], True)
    archive.ingest(tmp_path / "library", wavelength="Co")
    for each in (query, save(xrdml(3, COPPER), "copper.xrdml")):
        assert archive.nearest(each, 1).ids == ["3.xy"]
    assert archive.sql("SELECT id FROM items WHERE name = 'three'").fetchall() == [("3.xy",)]
    with pytest.raises(lamella.InputError, match="an anode"):
        archive.ingest(query, wavelength="Xx")


def nmr(number, megahertz, high, low, reference):
    shifts = np.linspace(high, low, 4000)
    y = 1000 * bands(shifts, np.random.default_rng(number).uniform(0.5, 9, 8), width=0.02)
    first = (high - low if reference else high) * megahertz
    return (
        f"##TITLE=t\n##JCAMP-DX=5.01\n##DATA TYPE=NMR SPECTRUM\n##.OBSERVE FREQUENCY={megahertz}\n"
        f"{reference.format(high)}\n##XUNITS=HZ\n##FIRSTX={first}\n"
        f"##LASTX={first - (high - low) * megahertz}\n"
        f"##NPOINTS=4000\n##XYDATA=(X++(Y..Y))\n{first} {' '.join(map(str, y.astype(int)))}\n##END="
    )


@pytest.mark.parametrize("reference", ["", "##$OFFSET={}", "##.SHIFT REFERENCE=(INTERNAL, CDCl3, 1, {})"])
def test_a_compound_is_found_from_another_magnet_and_window(archive, save, tmp_path, reference):
    for number in range(5):
        save(nmr(number, 400.13, 10, 0, ""), f"library/{number}.jdx")
    archive.ingest(tmp_path / "library", curves=True)
    archive.index()
    assert archive.sql("SELECT DISTINCT x_unit FROM items").fetchall() == [("ppm",)]
    hits = archive.nearest(save(nmr(2, 600.2, 14, -2, reference), "query.jdx"), 1)
    assert (hits.ids, hits.distances[0] < 0.2, technique(archive)) == (["2.jdx"], True, "nmr")


SHIFTS = np.arange(300, 3300, 3.0)


def raman(number, laser, head=""):
    return head + "nm,Intensity\n" + lines(1e7 / (1e7 / laser - SHIFTS), substance(number)(SHIFTS))


def test_raman_in_nm_is_a_shift_where_the_laser_is_known(archive, save, tmp_path):
    for number in range(5):
        save(raman(number, 532), f"library/{number}.csv")
    archive.ingest(tmp_path / "library", curves=True, wavelength=532)
    archive.index()
    queries = raman(2, 785, "Laser (nm): 785\n"), raman(2, 532), lines(SHIFTS, substance(2)(SHIFTS))
    assert max(archive.distance(save(query), "2.csv") for query in queries) < 0.02
    with pytest.raises(lamella.InputError, match="--wavelength"):
        archive.nearest(save(raman(2, 785)))
    archive.ingest(save(raman(2, 785), "red.csv"), wavelength="785 nm")
    assert (archive.distance("red.csv", "2.csv") < 0.02, technique(archive)) == (True, "raman")


def test_luminescence_under_a_laser_stays_in_nm(archive, save):
    x = np.arange(420, 800, 0.2)
    archive.ingest(save("Laser: 405 nm\nnm,Counts\n" + lines(x, bands(x, [600]))), curves=True)
    assert archive.sql("SELECT x_unit FROM items").fetchall() == [("nm",)]


@pytest.mark.parametrize("header", ["Pixel", "Channel", "Wavelength", "Time", "Depth (µm)"])
def test_other_axes_are_no_wavenumber(archive, save, header):
    points = lines(SHIFTS, substance(1)(SHIFTS))
    archive.ingest(save("Raman shift,I\n" + points), curves=True)
    with pytest.raises(lamella.InputError, match="cannot be compared"):
        archive.ingest(save(f"{header},I\n" + points, "other.csv"))


def test_mass_spectra_match_by_their_masses(archive, save, tmp_path):
    def spectrum(number, shift=0, kept=slice(None)):
        random = np.random.default_rng(number)
        masses, heights = (
            np.sort(random.choice(np.arange(40, 300), 30, replace=False)),
            random.uniform(1, 99, 30),
        )
        return "m/z,Abundance\n" + lines(masses[kept] + shift, heights[kept])

    for number in range(6):
        save(spectrum(number), f"library/{number}.csv")
    archive.ingest(tmp_path / "library", curves=True)
    archive.index()
    assert archive.distance(save(spectrum(2, kept=np.arange(30) % 5 > 0)), "2.csv") < 0.5
    assert archive.distance(save(spectrum(2, shift=2)), "2.csv") > 0.8


RAMP = np.linspace(0, 200, 400)
MELT = -0.2 - bands(RAMP, [80, 150], width=6)


@pytest.mark.parametrize(
    ("header", "x", "y"),
    [
        ("Temp./°C,DSC/(mW/mg)\n", RAMP, MELT),
        ("", RAMP, MELT),
        ("Voltage (V),dQ/dV\n", 3 + RAMP / 200, bands(RAMP, [40, 80, 150], width=6)),
        ("Posição (mm) - Plot 0,Força (N) - Plot 0\n", RAMP, bands(RAMP, [40, 80, 150], width=6)),
        ("", np.sort(np.random.default_rng(0).uniform(0, 200, 400)), bands(RAMP, [40, 80, 150], width=6)),
        ("nm,mN\n", RAMP, RAMP**1.5),
    ],
)
def test_the_size_of_y_counts_unless_the_axes_show_a_spectrum(archive, save, header, x, y):
    assert "by their values" in str(archive.ingest(save(header + lines(x, y)), curves=True))


def test_a_bare_noisy_spectrum_with_one_clear_band_is_compared_by_peaks(archive):
    y = bands(SHIFTS, [1000], width=80) + np.random.default_rng(0).normal(0, 0.02, len(SHIFTS))
    assert "by their peaks" in str(archive.ingest(np.c_[SHIFTS, y], curves=True))


def test_peaks_without_width_do_not_stop_a_mixed_folder(archive, save, tmp_path):
    save("2theta,I\n" + lines(*pattern(1, COPPER)), "all/a.csv")
    save(lines(np.repeat([0, 1, 2], 200), bands(np.arange(600.0), [100, 300, 500])), "all/b.csv")
    assert archive.ingest(tmp_path / "all", curves=True, compare="peaks").added == 2


@pytest.mark.parametrize(
    ("given", "wanted", "factor"),
    [
        ("mA", "µA", 1000),
        ("j (mA/cm2)", "j [A m-2]", 10),
        ("DSC/(mW/mg)", "Heat flow (W/g)", 1),
        ("Flow smL/min", "Flow (sccm)", 1),
        ("Flow ml/min", "Flow (L/h)", 0.06),
        ("Q/mA.h", "(Q-Qo)/C", 3.6),
        ("Strain (%)", "Strain (mm/mm)", 0.01),
        ("Flow smL/min", "Flow mL/min", None),
        ("Flow smL/min", "Time (s)", None),
        ("Uptake (mg/g)", "Uptake (mL/L)", None),
        ("Rate (furlong/day)", "Rate (m/s)", None),
    ],
)
def test_units_are_converted_rightly_or_not_at_all(given, wanted, factor):
    found = conversion(parse_label(given).unit, parse_label(wanted).unit)
    assert found == (factor and (pytest.approx(factor), 0))


@pytest.mark.parametrize("header", ["ctrl A 1", "Flow xyz/min", "Mg", "A", "sample A2"])
def test_what_is_no_unit(header):
    assert parse_label(header) == (header, "")
