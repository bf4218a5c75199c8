"""Spreads a kernel that releases the GIL over the cores.

Plain threads, not Numba's `parallel=True`, whose default back end aborts when two threads call it at once.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from lamella_ingest.cores import core_count

Result = TypeVar("Result")


def map_slices(work: Callable[[slice], Result], count: int, size: int) -> list[Result]:
    """Call `work` on consecutive slices of `range(count)`, each at most `size` long; results in order."""
    if count <= size:
        return [work(slice(0, count))] if count else []
    slices = [slice(start, min(start + size, count)) for start in range(0, count, size)]
    with ThreadPoolExecutor(core_count()) as pool:
        return list(pool.map(work, slices))
