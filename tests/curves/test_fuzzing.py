"""Any input gives curves or a clear refusal, in bounded time and memory."""

import tracemalloc

import pytest

from tests.curves.fuzzing import MOST_BYTES, mutated, outcome
from tests.curves.samples import FILES, POINTS


@pytest.mark.parametrize("name", FILES)
def test_mutations(save, name):
    assert outcome(save(FILES[name][0], name)) is None
    tracemalloc.start()
    try:
        for seed in range(6):
            path = save(mutated(name, seed), name)
            refusal = outcome(path)
            assert refusal is None or (refusal.startswith(str(path)) and refusal.endswith(".")), seed
        assert tracemalloc.get_traced_memory()[1] < MOST_BYTES
    finally:
        tracemalloc.stop()


@pytest.mark.timeout(60)  # Each takes a fraction of a second, and minutes if a pattern backtracks.
@pytest.mark.parametrize("piece", ["a ", "1,", "(", '"', " ", "1", "a=", "1 ", "m/", "\t"])
def test_a_very_long_line(save, piece):
    line = piece * (200_000 // len(piece)) + "\n"
    for content in (line, line + POINTS, POINTS + line):
        refusal = outcome(save(content, "long.txt"))
        assert refusal is None or len(refusal) < 3000
