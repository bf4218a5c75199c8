"""Curves as small SVG plots. They hold numbers alone, so no text of an archive can get into one."""

import numpy as np

from lamella.arrays import Floats

Curve = tuple[Floats, Floats]
"""x, ascending, and y."""

WIDTH, HEIGHT = 320, 200
_MARGIN = 14
_LINE, _FAINT_LINE = "#2fb3a5", "#8b93a1"


def sparkline(curve: Curve, behind: Curve | None = None) -> bytes:
    """`behind` is drawn faintly on the same axes, for comparison."""
    lines = [(curve, _LINE, 2.2)] if behind is None else [(behind, _FAINT_LINE, 1.1), (curve, _LINE, 2.2)]
    all_x, all_y = (np.concatenate([line[axis] for line, *_ in lines]) for axis in (0, 1))
    drawn = ""
    for (x, y), colour, thickness in lines:
        across, down = _fit(x, all_x, WIDTH), HEIGHT - _fit(y, all_y, HEIGHT)
        kept = _extremes(across, down)
        points = " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(across[kept], down[kept], strict=True))
        drawn += f'<polyline points="{points}" stroke="{colour}" stroke-width="{thickness}"/>'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" '
        f'height="{HEIGHT}" fill="none" stroke-linejoin="round" stroke-linecap="round">{drawn}</svg>'
    ).encode()


def _fit(values: Floats, among: Floats, size: int) -> Floats:
    low, span = among.min(), np.ptp(among)
    shares = (values - low) / span if span > 0 else np.full(len(values), 0.5)
    return np.asarray(_MARGIN + shares * (size - 2 * _MARGIN))


def _extremes(across: Floats, down: Floats) -> np.typing.NDArray[np.intp]:
    """The lowest and highest point of each column of pixels, so that thinning loses no narrow peak."""
    column = across.astype(int)
    order = np.lexsort((down, column))
    firsts = np.flatnonzero(np.diff(column[order], prepend=-1))
    return np.union1d(order[firsts], order[np.append(firsts[1:], len(order)) - 1])
