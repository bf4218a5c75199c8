"""Instruments' own formats: Galactic SPC, Bruker OPUS, Renishaw WDF and PANalytical XRDML."""

from __future__ import annotations

import struct
from collections.abc import Callable
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from lamella_ingest.curves.curve import Curve, Floats
from lamella_ingest.curves.labels import Label
from lamella_ingest.curves.symbols import usual_spelling
from lamella_ingest.errors import IngestError

Reader = Callable[[Path], list[Curve]]

CLOSED_SUFFIXES = frozenset({".spa", ".spg", ".sp", ".jws", ".raw", ".brml", ".rasx", ".mpr", ".spe", ".l6s"})
"""Curves that only their maker's software reads."""
_SPC_X = {
    **{"XWAVEN": Label("wavenumber", "cm-1"), "XRAMANS": Label("Raman shift", "cm-1")},
    **{
        "XUMETR": Label("wavelength", "μm"),
        "XNMETR": Label("wavelength", "nm"),
        "XEV": Label("energy", "eV"),
    },
    **{"XSECS": Label("time", "s"), "XMINUTS": Label("time", "min"), "XHERTZ": Label("frequency", "Hz")},
    **{"XMUNITS": Label("", "m/z"), "XPPM": Label("", "ppm"), "XDEGRS": Label("angle", "°")},
}
_SPC_Y = {"YABSRB": "absorbance", "YTRANS": "transmittance", "YREFLEC": "reflectance", "YCOUNT": "counts"}
_OPUS_RESULTS = ("a", "atr", "t", "ra", "km", "logr", "r", "pas", "e", "sm")
"""A file also holds the interferograms and the reference. The first of these that it has is its spectrum."""


def vendor_reader(path: Path, head: bytes) -> Reader | None:
    if head.startswith(b"\n\n\xfe\xfe"):
        return _opus
    if head.startswith(b"WDF1"):
        return _wdf
    return {".spc": _spc, ".xrdml": _xrdml}.get(path.suffix.lower())


def read_vendor_file(path: Path, reader: Reader) -> list[Curve]:
    try:
        curves = reader(path)
    except IngestError:
        raise
    except Exception as error:  # The libraries raise anything on a damaged file.
        raise IngestError(f"{path} cannot be read ({error}). Export it as text or JCAMP-DX.") from None
    if not curves:
        raise IngestError(f"{path} holds no spectrum. Export the one to read as text or JCAMP-DX.")
    return curves


def _floats(values: object) -> Floats:
    return np.array(values, np.float64)


def _spc(path: Path) -> list[Curve]:
    try:
        from spc_io import SPC
    except ImportError:
        raise IngestError(
            f"{path} needs the extra `spc`. In Lamella's folder: pip install '.[spc]'"
        ) from None

    with path.open("rb") as file:
        spc = SPC.from_bytes_io(file)
    labels = _SPC_X.get(spc.xtype, Label()), Label(_SPC_Y.get(spc.ytype, ""))
    fields = {key: str(value) for key, value in spc.log_book.text.items()}
    return [Curve(_floats(part.xarray), _floats(part.yarray), *labels, fields=fields) for part in spc]


def _opus(path: Path) -> list[Curve]:
    from brukeropus import OPUSFile
    from brukeropus.file.utils import get_param_label

    file = OPUSFile(str(path))
    fields = {get_param_label(key): str(value) for key, value in file.params.items()}
    for key in (key for key in _OPUS_RESULTS if key in file.all_data_keys):
        data = getattr(file, key)
        x_label = {"WN": Label("wavenumber", "cm-1"), "MI": Label("wavelength", "μm")}.get(
            data.params.dxu, Label()
        )
        rows = np.atleast_2d(_floats(data.y))
        return [
            Curve(
                _floats(data.x),
                y,
                x_label,
                Label(data.label.lower()),
                fields=fields,
                technique="raman" if key == "ra" else "infrared",
            )
            for y in rows
        ]
    return []


def _wdf(path: Path) -> list[Curve]:
    from renishawWiRE import WDFReader

    _check_wdf_blocks(path)
    file = WDFReader(path)
    file.close()
    labels = Label("", usual_spelling(str(file.xlist_unit))), Label("intensity")
    common = {"title": file.title, "laser (nm)": f"{file.laser_length:.2f}"}
    rows = _floats(file.spectra).reshape(file.count, file.point_per_spectrum)
    stage = {f"stage {axis}": getattr(file, f"{axis}pos") for axis in "xy" if len(rows) > 1}
    return [
        Curve(_floats(file.xdata), y, *labels, fields=common | {name: str(stage[name][at]) for name in stage})
        for at, y in enumerate(rows)
    ]


def _check_wdf_blocks(path: Path) -> None:
    """The library never returns from a block of length 0, as a file that was cut off by a crash has."""
    with path.open("rb") as file:
        while len(header := file.read(16)) == 16:
            (size,) = struct.unpack("<8xQ", header)
            if size < 16:
                raise ValueError("a block has no length")
            file.seek(size - 16, 1)


def _xrdml(path: Path) -> list[Curve]:
    root = ElementTree.parse(path).getroot()

    def numbers(parent: ElementTree.Element, *tags: str) -> Floats:
        return _floats([word for tag in tags for word in parent.findtext(f"{{*}}{tag}", "").split()])

    stated = {"sample id": "sample/{*}id", "wavelength (Å)": "kAlpha1", "anode": "anodeMaterial"}
    fields = {name: text for name, tag in stated.items() if (text := root.findtext(f".//{{*}}{tag}"))}
    curves = []
    for points in root.iterfind(".//{*}dataPoints"):
        y = numbers(points, "intensities")
        if not len(y):
            # Unlike intensities, counts are stored as detected, behind the attenuator.
            factors = numbers(points, "beamAttenuationFactors")
            y = numbers(points, "counts") * (factors if len(factors) else 1)
        y_label, times = Label("counts"), numbers(points, "countingTimes")
        if len(times) and np.ptp(times):  # With preset counts, the pattern is in the time that each took.
            y, y_label = y / np.where(times > 0, times, np.nan), Label("intensity", "cps")
        for axis in sorted(points.iterfind("{*}positions"), key=lambda axis: axis.get("axis") != "2Theta"):
            ends, x = numbers(axis, "startPosition", "endPosition"), numbers(axis, "listPositions")
            if len(x) or len(ends) == 2:
                x = x if len(x) else np.linspace(ends[0], ends[1], len(y))
                label = Label(axis.get("axis", ""), usual_spelling(axis.get("unit", "")))
                curves.append(Curve(x, y, label, y_label, fields=fields))
                break
    return curves
