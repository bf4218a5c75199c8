"""Bringing curves into the units of their collection."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from lamella_ingest.curves.curve import Curve
from lamella_ingest.curves.labels import conversion
from lamella_ingest.errors import IngestError


class Units(NamedTuple):
    """Empty where no curve has stated one. Spectra have none for y, since their gain does not count."""

    x: str = ""
    y: str = ""

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Units:
        return cls(settings.get("x_unit", ""), settings.get("y_unit", ""))

    def completed(self, curves: Sequence[Curve]) -> Units:
        """With the commonest units of these curves in place of empty ones."""
        x, y = (Counter(filter(None, units)) for units in zip(self, *map(_units, curves), strict=True))
        return Units(
            self.x or max(x, key=x.__getitem__, default=""), self.y or max(y, key=y.__getitem__, default="")
        )

    def convert(self, curve: Curve) -> Curve:
        """The curve itself if it needs no change."""
        if {curve.x_label.unit, self.x} == {"μm", "cm-1"} and curve.x.min() > 0:
            curve = replace(curve, x=1e4 / curve.x, x_label=curve.x_label._replace(name="", unit=self.x))
        for axis, given, wanted in zip("xy", _units(curve), self, strict=True):
            if (linear := conversion(given, wanted)) is None:
                raise IngestError(
                    f"its {axis} is in {given}, and cannot be compared with curves in {wanted}. "
                    "Convert it, or keep such curves in a collection of their own."
                )
            if linear != (1, 0):
                label = getattr(curve, f"{axis}_label")._replace(unit=wanted)
                changes = {axis: getattr(curve, axis) * linear[0] + linear[1], f"{axis}_label": label}
                curve = replace(curve, **changes)
        return curve


def _units(curve: Curve) -> tuple[str, str]:
    return curve.x_label.unit, curve.y_label.unit
