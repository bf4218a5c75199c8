from types import SimpleNamespace

import numpy as np
import pyarrow as pa

from lamella_ingest.curves.curve import ascending, is_loop
from lamella_ingest.curves.options import CurveOptions
from lamella_ingest.curves.read import read_curves
from lamella_ingest.tables.options import TableOptions


def read(*sources, x=None, y=None, **table_options):
    reading = read_curves(sources, CurveOptions(TableOptions(**table_options), x, y))
    ordered = [curve if is_loop(curve.x) else ascending(curve) for curve in reading.curves]
    return SimpleNamespace(
        curves=pa.table({"x": [curve.x for curve in ordered], "y": [curve.y for curve in ordered]}),
        given=reading.curves,
        attributes=reading.attributes(()),
        numbered=reading.numbered,
        skipped=reading.skipped,
    )


def bands(x, centres, heights=None, width=12):
    heights = np.ones(len(centres)) if heights is None else heights
    return (heights / (1 + (2 * (x[:, None] - centres) / width) ** 2)).sum(axis=1)


def substance(number):
    """The absorbance of a made-up substance, as a function of the wavenumber."""
    random = np.random.default_rng(number)
    centres, heights = random.uniform(450, 3200, 25), random.uniform(0.1, 1, 25)
    return lambda x: bands(x, centres, heights)


def lines(*columns, delimiter=","):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in zip(*columns, strict=True))
