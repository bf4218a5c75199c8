"""How the curves of a collection are compared, and the features that follow from it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from lamella_ingest.batch import FeatureGroup
from lamella_ingest.curves.curve import Curve, Floats, ascending, is_loop, progress_along, turns
from lamella_ingest.curves.options import Comparison
from lamella_ingest.curves.sampling import Sampling, resample
from lamella_ingest.curves.shape import SHAPE_GROUPS, SHAPE_POINTS, even_shape

MOST_CELLS = 4097
_CELLS_A_SWEEP = 64
_MOST_SWEEPS = 32
_SPARE = 0.02
"""So much of a new curve may lie outside the sampling before that is widened."""
EXAMINED = 200
"""So many curves show what a collection is like."""
_SPECTRAL_X = r"wave|raman|theta|θ|lambda|shift|binding|cm-1|m/z|\bppm|\b[kM]?eV\b|^ (nm|μm|Å|Hz)$"
_SPECTRAL_Y = r"\babs|transmi|reflect|intens|count|cnt|cps|kubelka|%\s*[TR]\b"
_PROCESS = r"temp|°C|stress|strain|force|load|mass|weight|Pa\b|Ω"


@dataclass(frozen=True)
class Scheme:
    compare: Comparison
    sampling: Sampling
    """For loops it counts sweeps, not x."""

    usual_range: tuple[float, float] | None = None
    """Of x. None if x counts the points."""

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Scheme | None:
        """None for a collection that is empty, or still has the features of format 1."""
        if "compare" not in settings:
            return None
        usual = settings["usual_range"]
        return cls(settings["compare"], Sampling(**settings["sampling"]), usual and (usual[0], usual[1]))

    def as_settings(self) -> dict[str, Any]:
        return asdict(self) | {"usual_range": self.usual_range and list(self.usual_range)}

    @property
    def groups(self) -> tuple[FeatureGroup, ...]:
        names = {"peaks": ["peaks"], "values": ["shape"], "loop": ["path_x", "shape"]}[self.compare]
        version = "1:" + ",".join(map(str, asdict(self.sampling).values()))
        groups = (
            FeatureGroup(name, self.sampling.cells, shared_scale=True, version=version) for name in names
        )
        return (*groups, SHAPE_GROUPS[1]) if self.compare == "values" else tuple(groups)

    @property
    def channels(self) -> int:
        """So many groups, from the first on, run along the sampling."""
        return 2 if self.compare == "loop" else 1

    @property
    def extent(self) -> str:
        """Completes "The curves ..."."""
        ends = self.sampling.places[[0, -1]]
        if self.compare == "loop":
            return f"have up to {ends[1]:g} sweeps"
        return "run from x = {:.6g} to {:.6g}".format(*(10**ends if self.sampling.logarithmic else ends))

    def explained(self, why: str) -> str:
        how = {
            "peaks": "by their peaks, whatever the gain and baseline",
            "values": "by their values at the same x",
            "loop": "as loops, along their path",
        }
        return f"The curves are compared {how[self.compare]}, since {why}. --compare changes that."

    def features(self, curve: Curve) -> Floats:
        """NaN where the curve does not reach."""
        sampling = self.sampling
        if self.compare == "loop":
            along = progress_along(curve.x)
            return np.concatenate([self._sampled(along, values) for values in (curve.x, curve.y)])
        curve = ascending(curve)
        if self.compare == "values":
            x = sampling.scaled(curve.x)
            shape = self._sampled(np.linspace(x[0], x[-1], SHAPE_POINTS), even_shape(x, curve.y))
            return np.concatenate([shape, curve.x[[0, -1]]])
        from lamella_ingest.curves.peaks import pattern, upright

        x, y = upright(curve)
        features, cells = np.full(sampling.cells, np.nan), sampling.within(x[0], x[-1])
        if cells.stop > cells.start:  # Single precision is ample, and is stored at half the size.
            features[cells] = pattern(x, y, sampling.places[cells], sampling.step).astype(np.float32)
        return features

    def _sampled(self, x: Floats, y: Floats) -> Floats:
        """x is on the sampling's scale."""
        sampling = replace(self.sampling, logarithmic=False)
        features, cells = np.full(sampling.cells, np.nan), sampling.within(x[0], x[-1])
        features[cells] = resample(x, y, sampling.places[cells], sampling.step)
        return features

    def covers(self, curve: Curve) -> bool:
        ends = (0, min(len(turns(curve.x)) - 1, _MOST_SWEEPS)) if self.compare == "loop" else _ends(curve)
        first, stop = self.sampling.reach(*ends)
        outside = max(-first, 0) + max(stop - self.sampling.cells, 0)
        return outside <= _SPARE * (stop - first)


def _ends(curve: Curve) -> tuple[float, float]:
    return float(curve.x.min()), float(curve.x.max())


def _examined(curves: Sequence[Curve]) -> Sequence[Curve]:
    return curves[:: 1 + len(curves) // EXAMINED]


def choose_comparison(curves: Sequence[Curve]) -> tuple[Comparison, str]:
    """What suits most of the curves, and why."""
    verdicts = [_verdict(curve) for curve in _examined(curves)]
    kinds = [kind for kind, _ in verdicts]
    winner = max(kinds, key=kinds.count)
    reasons = [verdict for verdict in verdicts if verdict[0] == winner]
    return max(reasons, key=reasons.count)


def _verdict(curve: Curve) -> tuple[Comparison, str]:
    if curve.x_label.says(_SPECTRAL_X):
        return "peaks", f"x is {curve.x_label}"
    if is_loop(curve.x):
        return "loop", "x turns back"
    if curve.y_label.says(_PROCESS) and not curve.y_label.says(_SPECTRAL_Y):
        return "values", f"y is {curve.y_label}"
    if np.array_equal(curve.x, np.arange(len(curve.x))):
        return "values", "x only counts the points"
    from lamella_ingest.curves.peaks import coarsened, lopsidedness, peak_widths, upright

    x, y = upright(ascending(curve))
    side = lopsidedness(y)
    narrow = (peak_widths(x, y * np.sign(side)) < 0.2 * (x[-1] - x[0])).any()
    if len(x) >= 50 and narrow and abs(side) > 0.3 and _peaks_matter(coarsened(y)):
        return "peaks", "they look like spectra"
    return "values", "they do not look like spectra"


def _peaks_matter(coarse: Floats) -> bool:
    """A yield point or a ripple adds little to the way that y travels."""
    return bool(np.abs(np.diff(coarse)).sum() > 1.5 * np.ptp(coarse))


def choose_scheme(curves: Sequence[Curve], compare: Comparison) -> Scheme:
    if compare == "loop":
        sweeps = min(max(len(turns(curve.x)) - 1 for curve in curves), _MOST_SWEEPS)
        cells = _CELLS_A_SWEEP * max(1, 8 // sweeps)
        return Scheme(compare, Sampling(0.0, 1 / cells, sweeps * cells + 1))
    examined = [ascending(curve) for curve in _examined(curves)]
    logarithmic = compare == "values" and 2 * sum(_is_logarithmic(curve.x) for curve in examined) > len(
        examined
    )
    ends = np.array([_ends(curve) for curve in curves])
    logarithmic = bool(logarithmic and ends.min() > 0)
    ends = np.log10(ends) if logarithmic else ends
    low, high, lengths = ends.min(), ends.max(), ends[:, 1] - ends[:, 0]
    if compare == "peaks":
        step = _peak_step(examined, float(np.median(lengths)))
        # A little resolution is given up to cover them all, as two lasers' spectra in nm need.
        step = next((step * by for by in (1, 2**0.5, 2) if high - low < step * by * (MOST_CELLS - 2)), step)
        low = step * math.floor(low / step)
    else:
        step = _value_step(high - low, lengths)
    cells = math.ceil((high - low) / step - 1e-6) + 1
    if cells > MOST_CELLS:
        # A stray curve must not coarsen the sampling for all.
        middle = low + step * round((np.median(ends.mean(axis=1)) - low) / step)
        low, cells = (
            min(max(low, middle - step * (MOST_CELLS // 2)), high - step * (MOST_CELLS - 1)),
            MOST_CELLS,
        )
    counted = all(np.array_equal(curve.x, np.arange(len(curve.x))) for curve in examined)
    first, last = np.median([_ends(curve) for curve in examined], axis=0).tolist()
    return Scheme(
        compare, Sampling(float(low), float(step), cells, logarithmic), None if counted else (first, last)
    )


def _is_logarithmic(x: Floats) -> bool:
    """As a frequency sweep is: over decades, with about as many points in each."""
    return bool(x[0] > 0 and x[-1] > 100 * x[0] and np.mean(x < np.sqrt(x[0] * x[-1])) > 0.35)


def _peak_step(curves: Sequence[Curve], length: float) -> float:
    """About a third of a narrow peak's width, on a ladder so that a few more curves seldom change it."""
    from lamella_ingest.curves.peaks import peak_widths, upright

    narrow = [np.quantile(widths, 0.25) for curve in curves if len(widths := peak_widths(*upright(curve)))]
    step = min(np.quantile(narrow, 0.2) / 2.5 if narrow else length, length / 128)
    # Instruments agree on x to about a thousandth of the range, however sharp one's peaks are.
    return float(2 ** (max(round(2 * math.log2(step)), math.ceil(2 * math.log2(length / 1100))) / 2))


def _value_step(span: float, lengths: Floats) -> float:
    """Curves with one range keep the places of their shapes. Short ones among long ones get more."""
    finer = min(math.ceil(span / np.quantile(lengths, 0.1) / 2), MOST_CELLS // (SHAPE_POINTS - 1))
    return float(min(span / (finer * (SHAPE_POINTS - 1)), np.median(lengths) / 64))
