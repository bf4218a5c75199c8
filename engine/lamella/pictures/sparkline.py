"""Curves as small SVG plots, with a query behind each on the same axes."""

from dataclasses import replace
from xml.sax.saxutils import escape

import numpy as np

from lamella.arrays import Floats
from lamella_ingest.curves.curve import Curve, ascending
from lamella_ingest.curves.labels import Label
from lamella_ingest.curves.peak_lists import as_sticks
from lamella_ingest.curves.scheme import Scheme

WIDTH, HEIGHT = 320, 200
_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 12, 18, 34
_LINE, _FAINT = "#2fb3a5", "#8b93a1"
_LONGEST_LABEL = 44
_ANY_SIZE = 'vector-effect="non-scaling-stroke"'  # A small plot would otherwise get a very faint line.


def sparkline(
    curve: Curve,
    behind: Curve | None = None,
    scheme: Scheme | None = None,
    x_range: tuple[float, float] | None = None,
) -> bytes:
    """Spectra are drawn upright and equally high over the range that they share, as they are compared."""
    curves = [curve] if behind is None else [behind, curve]
    if scheme:
        curves = [Curve(*as_sticks(c), c.x_label, c.y_label) if scheme.is_list(c) else c for c in curves]
    if x_range:
        curves = [_cut(each, *sorted(x_range)) for each in curves]
    if scheme and scheme.compare == "peaks" and behind is not None:
        curves = _scaled_alike(curves)
    logarithmic = bool(scheme and scheme.sampling.logarithmic) and all(c.x.min() > 0 for c in curves)
    xs = [np.log10(each.x) if logarithmic else each.x for each in curves]
    across = Axis(np.concatenate(xs), _LEFT, WIDTH - _RIGHT)
    down = Axis(np.concatenate([each.y for each in curves]), HEIGHT - _BOTTOM, _TOP)
    drawn = (
        f'<path d="M{_LEFT} {_TOP}V{HEIGHT - _BOTTOM}H{WIDTH - _RIGHT}" stroke="{_FAINT}" stroke-width=".6"/>'
    )
    styles = [(_FAINT, 1.1), (_LINE, 1.6)][-len(curves) :]
    for x, each, (colour, thickness) in zip(xs, curves, styles, strict=True):
        a, b = across.place(x), down.place(each.y)
        points = " ".join(f"{a[at]:.1f},{b[at]:.1f}" for at in extremes(a, b))
        drawn += f'<polyline points="{points}" stroke="{colour}" stroke-width="{thickness}" {_ANY_SIZE}/>'
    words = [
        text(across.place(t), HEIGHT - 21, f"{10**t:.2g}" if logarithmic else f"{t:g}")
        for t in across.ticks()
    ]
    words += (text(_LEFT - 4, down.place(t) + 4, f"{t:.4g}", "end") for t in down.ticks())
    x_label, y_label = (max(labels, key=lambda label: len(str(label))) for labels in _labels(curves))
    words += text((_LEFT + WIDTH) / 2, HEIGHT - 6, str(x_label)), text(4, 12, str(y_label), "start")
    # The gallery turns a drag into a range by the values of x at the picture's two edges.
    edges = f"{across.value_at(0)!r} {across.value_at(WIDTH)!r} {'log' if logarithmic else 'linear'}"
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" '
        f'height="{HEIGHT}" data-x="{edges}" fill="none" stroke-linejoin="round" stroke-linecap="round">'
        f"{drawn}"
        f'<g fill="{_FAINT}" font-family="sans-serif" font-size="11">{"".join(words)}</g></svg>'
    ).encode()


class Axis:
    def __init__(self, values: Floats, start: float, end: float) -> None:
        self._low, self._span, self._start, self._length = values.min(), np.ptp(values), start, end - start

    def place(self, values: Floats) -> Floats:
        shares = (values - self._low) / self._span if self._span > 0 else 0 * values + 0.5
        return np.asarray(self._start + shares * self._length)

    def value_at(self, place: float) -> float:
        return float(self._low + self._span * (place - self._start) / self._length)

    def ticks(self, most: int = 5) -> Floats:
        """Round values."""
        if not 1e-300 < self._span < 1e300:
            return np.array([self._low])
        steps = 10 ** np.floor(np.log10(self._span / most)) * np.array([1, 2, 5, 10])
        step = steps[np.argmax(self._span / steps < most)]
        return np.asarray(
            step * np.arange(np.ceil(self._low / step), (self._low + self._span) / step + 1e-9) + 0.0
        )


def _labels(curves: list[Curve]) -> tuple[list[Label], list[Label]]:
    return [each.x_label for each in curves], [each.y_label for each in curves]


def text(x: float | Floats, y: float | Floats, words: str, anchor: str = "middle") -> str:
    shown = "".join(filter(str.isprintable, words[:_LONGEST_LABEL])).replace("cm-1", "cm⁻¹")
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(shown)}</text>'


def _cut(curve: Curve, low: float, high: float) -> Curve:
    inside = (curve.x >= low) & (curve.x <= high)
    return replace(curve, x=curve.x[inside], y=curve.y[inside]) if inside.sum() > 1 else curve


def _scaled_alike(spectra: list[Curve]) -> list[Curve]:
    from lamella_ingest.curves.peaks import upright

    low, high = max(each.x.min() for each in spectra), min(each.x.max() for each in spectra)
    scaled = []
    for each in spectra:
        x, y = upright(ascending(each))
        shared = _cut(Curve(x, y), low, high).y
        y = (y - shared.min()) / (np.ptp(shared) or 1)
        scaled.append(Curve(x, y.clip(-0.5, 2), each.x_label, Label("scaled")))
    return scaled


def extremes(across: Floats, down: Floats) -> np.typing.NDArray[np.intp]:
    """The lowest and highest point of each pass through a column of pixels, so that no peak is lost."""
    visit = np.cumsum(np.diff(across.astype(int), prepend=-1) != 0)
    visit //= 1 + visit[-1] // (20 * WIDTH)
    order = np.lexsort((down, visit))
    firsts = np.flatnonzero(np.diff(visit[order], prepend=-1))
    return np.union1d(order[firsts], order[np.append(firsts[1:], len(order)) - 1])
