"""The files of the stored archive that `test_mending` opens."""

import numpy as np

from tests.curves.samples import FILES, X, Y, Z
from tests.curves.support import bands, lines


def _nmr(megahertz):
    y = 1000 * bands(np.linspace(10, 0, 500), [1.2, 2.1, 4.1], width=0.08)
    head = f"##TITLE=t\n##JCAMP-DX=5.01\n##DATA TYPE=NMR SPECTRUM\n##.OBSERVE FREQUENCY={megahertz}\n"
    head += f"##XUNITS=HZ\n##FIRSTX={10 * megahertz}\n##LASTX=0\n"
    return f"{head}##XYDATA=(X++(Y..Y))\n0 {' '.join(map(str, y.astype(int)))}\n##END="


STUDY = {
    "logger.csv": FILES["notes.csv"][0],
    "columns.csv": "nm,s1,s2,s3\n" + lines(X, Y, Z, np.add(Y, 0.25)),
    "counts.mca": "Gain: 0.01\n<<DATA>>\n" + lines(Y),
    "nmr/400.jdx": _nmr(400),
    "nmr/600.jdx": _nmr(600),
}
