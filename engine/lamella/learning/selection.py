"""Searches for the subset of components with the lowest error."""

from collections.abc import Callable, Sequence
from itertools import combinations

from lamella.errors import InputError

Subset = tuple[int, ...]
ErrorOf = Callable[[Subset], float]

MAX_EXHAUSTIVE = 10
HYBRID_SHORTLIST = 6


def require_feasible(search: str | None, count: int) -> None:
    if search == "exhaustive" and count > MAX_EXHAUSTIVE:
        size = f"{2**count - 1:,}" if count < 64 else f"2^{count} - 1"
        raise InputError(
            f"An exhaustive search of {count} components would fit {size} subsets, and the limit is "
            f"{2**MAX_EXHAUSTIVE - 1:,}. Name fewer components, or use the hybrid search."
        )


def exhaustive(error_of: ErrorOf, components: Sequence[int]) -> Subset:
    """Try every subset. Of equally good ones, the smallest wins."""
    sizes = range(1, len(components) + 1)
    return min((subset for size in sizes for subset in combinations(sorted(components), size)), key=error_of)


def greedy(error_of: ErrorOf, components: Sequence[int]) -> Subset:
    """Take the components from the best alone to the worst, and keep each that lowers the error."""
    first, *others = _best_first(error_of, components)
    chosen: Subset = (first,)
    for component in others:
        chosen = min(chosen, tuple(sorted((*chosen, component))), key=error_of)
    return chosen


def hybrid(error_of: ErrorOf, components: Sequence[int]) -> Subset:
    """Search exhaustively among six: those that the greedy search keeps, then the best alone."""
    kept = greedy(error_of, components)
    ranked = sorted(_best_first(error_of, components), key=lambda component: component not in kept)
    return min(exhaustive(error_of, ranked[:HYBRID_SHORTLIST]), kept, key=error_of)


def _best_first(error_of: ErrorOf, components: Sequence[int]) -> list[int]:
    return sorted(components, key=lambda component: error_of((component,)))


SEARCHES = {"greedy": greedy, "exhaustive": exhaustive, "hybrid": hybrid}
