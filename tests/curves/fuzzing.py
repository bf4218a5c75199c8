"""Seeded mutations of the sample files. `python -m tests.curves.fuzzing ROUNDS` runs many of them."""

import random
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from lamella_ingest.curves.batches import in_units, make_batch
from lamella_ingest.curves.evidence import choose_comparison
from lamella_ingest.curves.options import CurveOptions
from lamella_ingest.curves.read import read_curves
from lamella_ingest.curves.scheme import choose_scheme
from lamella_ingest.curves.units import Units
from lamella_ingest.errors import IngestError
from tests.curves.samples import FILES

MOST_BYTES = 1 << 28
_PIECES = [
    *(
        b"\n",
        b"\n\n",
        b",",
        b";",
        b"\t",
        b" ",
        b'"',
        b"#",
        b"=",
        b":",
        b"-",
        b".",
        b"(",
        b"[",
        b"%",
        b"\0",
        b"\xb5",
    ),
    *(
        b"nan",
        b"inf",
        b"1e308",
        b"1e-320",
        b"0",
        b"99999999999",
        b"12:00:00",
        b"2024-01-31 10:00",
        b"S9999999",
    ),
    *(b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"\0\0\0\0", b"\0\0\x80\x7f"),
]


def mutated(name, seed):
    dice, content = random.Random(f"{name} {seed}"), FILES[name][0]
    data = content.encode() if isinstance(content, str) else content
    for _ in range(dice.choice([1, 1, 2, 5])):
        at, size, piece = dice.randrange(len(data) + 1), dice.choice([1, 4, 40]), dice.choice(_PIECES)
        at = dice.choice([at, at, at % 64])
        rows = data.split(b"\n")
        row = dice.randrange(len(rows))
        data = dice.choice(
            [
                data[:at],
                data[:at] + data[at + size :],
                data[:at] + piece + data[at:],
                data[:at] + piece + data[at + len(piece) :],
                data[:at] + dice.randbytes(1) + data[at + 1 :],
                data[:at] + data[at : at + size] * dice.choice([2, 300]) + data[at:],
                data.replace(data[at : at + 1] or b"1", piece),
                b"\n".join(rows[:row] + rows[row + 1 :]),
                b"\n".join(rows[:row] + [rows[row]] * 6 + rows[row:]),
            ]
        )
    return data


def outcome(path):
    """Takes a file as far as `ingest` does before it writes. Returns the refusal, if there is one."""
    try:
        reading = read_curves([path], CurveOptions())
        reading = in_units(reading, Units.for_first(reading.curves))
        scheme = choose_scheme(reading.curves, choose_comparison(reading.curves)[0])
        make_batch(reading, scheme.as_settings(), (), None, lambda *_: None)
    except IngestError as error:
        if "a fault in Lamella" in str(error):
            raise
        return str(error)
    return None


def main(rounds):
    """Prints each input that fails, or takes over a second or too much memory."""
    with tempfile.TemporaryDirectory() as folder:
        for name, seed in ((name, seed) for seed in range(rounds) for name in FILES):
            (path := Path(folder, name)).write_bytes(mutated(name, seed))
            tracemalloc.start() if seed % 10 == 1 else tracemalloc.stop()
            started = time.process_time()
            try:
                outcome(path)
            except Exception as error:
                print(name, seed, repr(error.__cause__ or error))
            if seed and (
                time.process_time() - started > 1 or tracemalloc.get_traced_memory()[1] > MOST_BYTES
            ):
                print(
                    name, seed, f"{time.process_time() - started:.1f} s", tracemalloc.get_traced_memory()[1]
                )
                tracemalloc.reset_peak()


if __name__ == "__main__":
    main(int(sys.argv[1]))
