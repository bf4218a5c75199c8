"""A small file of each format, written from its description, with the curves that it holds."""

import io
import struct
import zipfile

import numpy as np

from tests.curves.support import lines

X = [10 + step / 2 for step in range(24)]
Y = [35, 12, 45, 15, 57, 95, 22, 65, 55, 32, 52, 85, 75, 25, 82, 17, 85, 27, 87, 42, 55, 92, 5, 47]
Z = Y[::-1]
ONE, TWO = [(X, Y)], [(X, Y), (X, Z)]


def wrapped(values, width, delimiter=" "):
    return lines(*np.reshape(values, (-1, width)).T, delimiter=delimiter)


def floats(values, order="<"):
    return np.array(values, f"{order}f4").tobytes()


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in members.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return content.getvalue()


def spc(spectra, flags=0, exponent=-128, order="<", log=b""):
    body = floats(X, order) if flags & 128 and not flags & 64 else b""
    for number, y in enumerate(spectra):
        body += struct.pack(f"{order}xbHf8xI12x", exponent, number, number, len(y))
        body += floats(X, order) if flags & 64 else b""
        bits = 16 if flags & 1 else 32
        whole = (np.array(y) * 2.0 ** (bits - max(exponent, 8))).astype(f"{order}i{bits // 8}")
        body += floats(y, order) if exponent == -128 else whole.tobytes()
    count, version = 0 if flags & 64 else len(X), 0x4B + (order == ">")
    head = struct.pack(f"{order}BBxbIddIBB", flags, version, exponent, count, X[0], X[-1], len(spectra), 1, 2)
    head = head.ljust(248, b"\0") + struct.pack(f"{order}I", (512 + len(body)) * bool(log))
    return head.ljust(512, b"\0") + body + (struct.pack(f"{order}3I52x", 0, 0, 64) + log) * bool(log)


def old_spc():
    halves = [(value << 24 >> 16, 0) for value in Y]
    head = struct.pack("<BBhfffBB", 0, 0x4D, 8, len(X), X[0], X[-1], 1, 2)
    return head.ljust(256, b"\0") + np.array(halves, "<i2").tobytes()


def omnic(spectra):
    blocks = []
    for number, y in enumerate(spectra):
        blocks += [(2, struct.pack("<4xIIIff116x", len(y), 1, 17, X[0], X[-1])), (3, floats(y))]
        blocks += [(107, f"s{number}".encode().ljust(264, b"\0"))] * (len(spectra) > 1)
    content, at = b"Spectral Data File\r\n".ljust(294, b"\0") + struct.pack("<H8x", len(blocks)), 1024
    for kind, block in blocks:
        content, at = content + struct.pack("<BxII6x", kind, at, len(block)), at + len(block)
    return content.ljust(1024, b"\0") + b"".join(block for _, block in blocks)


def raw_3():
    head = bytearray(b"RAW1.01".ljust(712, b"\0"))
    struct.pack_into("<II", head, 8, 1, 2)
    struct.pack_into("<4s4xdd", head, 608, b"Co", 1.79026, 1.78897)
    scan = bytearray(304)
    struct.pack_into("<II8xd", scan, 0, 304, len(X), X[0])
    struct.pack_into("<d", scan, 176, 0.5)
    struct.pack_into("<I", scan, 252, 4)
    return bytes(head + scan + floats(Y) + scan + floats(Z))


def raw_4():
    source, scan = bytearray(136), bytearray(160)
    struct.pack_into("<II64x5d4x4s", source, 0, 30, 136, 1.79026, 1.78897, 1.79285, 1.62, 0.5, b"Co")
    struct.pack_into("<32x24s16xddI44xII", scan, 0, b"Locked Coupled", X[0], 0.5, len(X), 4, 0)
    return b"RAW4.00\0\1\1\1".ljust(61, b"\0") + bytes(source + scan) + floats(Y)


def wdf_series():
    def block(name, data):
        return name + struct.pack("<IQ", 0, 16 + len(data)) + data

    head = bytearray(496)
    struct.pack_into("<IQQIIII", head, 0x3C - 16, len(X), 2, 2, 1, 1, len(X), 0)
    struct.pack_into("<If", head, 0x98 - 16, 6, 1e7 / 532)
    return block(b"WDF1", head) + block(b"DATA", floats(Y + Z)) + block(b"XLST", b"\1\0\0\0" * 2 + floats(X))


def vamas():
    head = (
        "Lab|Model|Kim|Trial|0|NORM|REGULAR|1|0|0|0|0|0|1|survey|coupon|2024|3|1|9|0|0|0|0|XPS|Al|1486.6|100"
    )
    head += "|0|0|54|0|FAT|160|1|4.5|0|0|0|0|0|Wide||-1|Kinetic Energy|eV|10|0.5|2|Intensity|d|Transmission|d"
    head += "|pulse counting|0.1|1|0|0|0|0|0|48|5|95|27|27|" + "|".join(f"{y}|27" for y in Y)
    title = "VAMAS Surface Chemical Analysis Standard Data Transfer Format 1988 May 4"
    return f"{title}|{head}|end of experiment|".replace("|", "\n")


POINTS, TABBED = lines(X, Y, delimiter=" "), lines(X, Y, delimiter="\t")
EMSA = "#FORMAT : EMSA/MAS Spectral Data File\n#NPOINTS : 24.\n#XUNITS : keV\n#XPERCHAN : .5\n#OFFSET : 10\n"
TA = "CLOSED\nSize\t5.1\tmg\nNsig\t4\nSig1\tTime (min)\nSig2\tTemperature (°C)\nSig3\tHeat Flow (mW)\n"
TA += "Sig4\tSample Purge Flow (mL/min)\nStartOfData\n-2\t5\t0\t0\n" + lines(
    range(24), X, Y, Z, delimiter="\t"
)
ORANGE = [["sample", *X, "kind"], ["string", *"c" * 24, "a b"], ["meta", *[""] * 24, "class"]]
ORANGE += ["p", *Y, "a"], ["q", *Z, "b"]
BRML = (
    '<RawData xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"><WaveLengthAlpha1 Unit="A" '
    'Value="1.78897"/>'
    '<DataRoutes><DataRoute RouteFlag="Measured">' + "".join(map("<Datum>{},{}</Datum>".format, X, Y))
) + (
    '<DataViews><RawDataView xsi:type="VaryingRawDataView" Start="0" Length="1"><Varying>'
    '<FieldDefinitions FieldName="TwoTheta" AxisId="TwoTheta"/></Varying></RawDataView>'
    '<RawDataView xsi:type="RecordedRawDataView" Start="1" Length="1"/></DataViews></DataRoute></DataRoutes>'
    "</RawData>"
)

FILES = {
    "plain.spc": (spc([Y], log=b"A=b=c\r\nSlit (\xb5m)=50\0"), ONE),
    "whole.spc": (spc([Y, Z], 4 + 128, 8), TWO),
    "short.spc": (spc([Y], 1, 8, ">"), ONE),
    "own_x.spc": (spc([Y, Z], 4 + 64 + 128), TWO),
    "old.spc": (old_spc(), ONE),
    "one.spa": (omnic([Y]), ONE),
    "group.spg": (omnic([Y, Z]), TWO),
    "three.raw": (raw_3(), TWO),
    "four.raw": (raw_4(), ONE),
    "scan.brml": (
        zipped(
            {
                "Experiment0/DataContainer.xml": "<DataContainer><RawDataReferenceList>"
                "<string>Experiment0/RawData0.xml</string></RawDataReferenceList></DataContainer>",
                "Experiment0/RawData0.xml": BRML,
            }
        ),
        ONE,
    ),
    "scan.rasx": (
        zipped(
            {
                "root.xml": '<Root><Data0 Type="Profile">'
                '<ContentHashList Name="Profile0.txt"/></Data0></Root>',
                "Data0/Profile0.txt": lines(X, Y, [1] * 24, delimiter="\t"),
                "Data0/MesurementConditions0.xml": "<a><TargetName>Co</TargetName></a>",
            }
        ),
        ONE,
    ),
    "series.wdf": (wdf_series(), TWO),
    "scan.ras": (
        '*RAS_DATA_START\n*RAS_HEADER_START\n*HW_XG_TARGET_NAME "Co"\n*RAS_HEADER_END\n*RAS_INT_START\n'
        f"{lines(X, Y, [1] * 24, delimiter=' ')}*RAS_INT_END\n*RAS_DATA_END\n",
        ONE,
    ),
    "scan.uxd": (f"_ANODE='Co'\n_START=10\n_STEPSIZE=0.5\n_COUNTS\n{wrapped(Y, 4)}", ONE),
    "scan.gsa": (
        "title\nBANK 1 24 3 CONST 1000 50 0 0 STD\n"
        + "".join(f"{y:8}" + "\n" * (at % 10 == 9) for at, y in enumerate(Y)),
        ONE,
    ),
    "scan.cif": (
        "data_a\n_diffrn_radiation_wavelength "
        f"1.78897\n"
        f"loop_\n_pd_meas_2theta_scan\n"
        f"_pd_meas_counts_total\n{POINTS}loop_\n_refln_d_spacing\n{lines(X + X)}",
        ONE,
    ),
    "scan.xrdml": (
        '<xrdMeasurements><dataPoints><positions axis="2Theta" unit="deg"><startPosition>10</startPosition>'
        "<endPosition>21.5</endPosition></positions>"
        f"<counts>{wrapped(Y, 24)}</counts></dataPoints></xrdMeasurements>",
        ONE,
    ),
    "y.msa": (f"{EMSA}#DATATYPE : Y\n#SPECTRUM :\n{wrapped(Y, 4, ', ')}#ENDOFDATA :\n", ONE),
    "xy.msa": (f"{EMSA}#DATATYPE : XY\n#SPECTRUM :\n{wrapped(np.c_[X, Y], 4, ', ')}#ENDOFDATA :\n", ONE),
    "survey.vms": (vamas(), ONE),
    "library.mgf": (
        "".join(f"BEGIN IONS\nTITLE={y[0]}\n{lines(X, y, delimiter=' ')}END IONS\n" for y in (Y, Z)),
        TWO,
    ),
    "library.msp": (
        "".join(f"Name: {y[0]}\nNum Peaks: 24\n{lines(X, y, delimiter=' ')}\n" for y in (Y, Z)),
        TWO,
    ),
    "symbol_twice.dx": (
        "##TITLE=t\n##JCAMP-DX=6\n##NTUPLES=MS\n##SYMBOL=X,Y\n##SYMBOL=INDEPENDENT,DEPENDENT\n##UNITS=M/Z,\n"
        f"##PAGE=T=1\n##NPOINTS=24\n##DATA TABLE=(XY..XY), PEAKS\n{lines(X, Y)}##END=",
        ONE,
    ),
    "packed.jdx": (
        "##TITLE=t\n##JCAMP-DX=4.24\n##FIRSTX=1\n##LASTX=10\n##XYDATA=(X++(Y..Y))\n1AJT%jX\n##END=",
        [(list(range(1, 11)), [1, 2, 3, 3, 2, 1, 0, -1, -2, -3])],
    ),
    "dsc.txt": (TA.encode("utf-16"), ONE),
    "tga.txt": (TA.replace("Heat Flow (mW)", "Weight (mg)").encode("cp437"), ONE),
    "detectors.asc": (
        "Version:\t3\nSampling Rate:\t2\t2\tHz\nTotal Data Points:\t24\t24\tPts.\nX Axis "
        "Title:\tSeconds\tSeconds\nY Axis Title:\tmV\tmV\nX Axis Multiplier:\t1\t1\nY Axis "
        f"Multiplier:\t1\t1\n{lines(Y + Z)}",
        [([x - 10 for x in X], y) for y in (Y, Z)],
    ),
    "dye.dsp": (
        "sinacsa\nScan\n1\ndye\nnm\n10\n21,5\n0,5\n24\nA\n#DATA\n" + lines(Y).replace("\n", ",0\n"),
        ONE,
    ),
    "film.asp": (lines([24, 10, 21.5, 1, 2, 4, *Y]), ONE),
    "orange.tab": (lines(*zip(*ORANGE, strict=True), delimiter="\t"), TWO),
    "orange.csv": (lines(*zip(*ORANGE, strict=True)), TWO),
    # Text exports.
    "padded.dat": ("powder 7" + "\0" * 48 + "\r\n" + POINTS, ONE),
    "settings.txt": (f"Title = A\nNPOINTS\t24\nShift\tCounts\n1/cm\ta.u.\n{TABBED}\nOperator\tKim\n", ONE),
    "notes.csv": ("Time, Notes, Temperature\n" + lines(X, ["", "ramp starts", *[""] * 22], Y), ONE),
    "samples.csv": ("X [1/cm],ctrl A 1,ctrl A 2\n" + lines(X, Y, Z), TWO),
    "pairs.dat": (
        "\tfirst\t\tsecond\n" + lines(X, Y, np.add(X, 0.1), Z, delimiter="\t"),
        [(X, Y), (np.add(X, 0.1), Z)],
    ),
    "wrapped.txt": (wrapped(np.c_[X, Y], 4), ONE),
    "scans.csv": ("nm,Abs\n" + lines(X + X, Y + Z), TWO),
    "regions.xy": (
        "".join(
            f"# Region: {n}\n# Values/Curve: {n}\n#\n{lines(np.add(X, n)[:n], Y[:n], delimiter=' ')}\n"
            for n in (24, 5)
        ),
        [(np.add(X, n)[:n], Y[:n]) for n in (24, 5)],
    ),
    "stepped.asc": (f"*START = 10\n*STOP = 21.5\n*STEP = 0.5\n{wrapped(Y, 4, ', ')}*END\n", ONE),
    "map.txt": (lines(*zip(["", "", *X], [1, 4, *Y], [1, 7, *Z], strict=True), delimiter="\t"), TWO),
    "clock.csv": (
        "Time;A ml/min;B ml/min\n"
        + lines([f"2024-03-01 09:00:{n:02}" for n in range(24)], Y, Z, delimiter=";"),
        [(range(24), Y), (range(24), Z)],
    ),
    "sensors.csv": ("time,sensor,value\n" + lines(np.repeat(X, 2), "ab" * 24, np.c_[Y, Z].ravel()), TWO),
    "stage.csv": (
        "X,Y,Shift,Counts\n"
        + lines(np.repeat([0, 5], 24), np.repeat([2, 3], 24), [*X, *np.add(X, 0.01)], Y + Z),
        [(X, Y), (np.add(X, 0.01), Z)],
    ),
    "long.csv": ("id,x,y\n" + lines(["a"] * 24 + ["b"] * 24, X + X, Y + Z), TWO),
    "rows.csv": (lines(*zip(["id", *X], ["a", *Y], ["b", *Z], strict=True)), TWO),
}
