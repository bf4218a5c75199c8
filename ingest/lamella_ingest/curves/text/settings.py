"""What the lines around the points state: settings, a count of points, and the axes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from lamella_ingest.curves.curve import Curve
from lamella_ingest.curves.labels import Label, parse_label

_SETTING = re.compile(r"[#%!;*$_\s\"]*+([^\W\d_][^=:\t;,\"]{0,59}?)\"?\s*(?:=|:(?![\d\\/])|[\t;,]| {2})(.*)")
_LONGEST_LINE = 1000
_COUNT = re.compile(r"(n|no|num|number|total)(of)?(data)?(points|pts)|datapoints|valuescurve|spectrumsize")


def settings_in(lines: Iterable[str]) -> dict[str, str]:
    """From lines such as `name = value`, `name: value` and `name<tab>value`."""
    found: dict[str, str] = {}
    for line in lines:
        match = _SETTING.match(line[:_LONGEST_LINE])
        if match and (value := " ".join(match[2].strip(' \t=:;,"').split())):
            found.setdefault(match[1].rstrip(), value)
    return found


def by_plain_key(fields: Mapping[str, str]) -> dict[str, str]:
    return {re.sub(r"[\W_]", "", key).lower(): value for key, value in fields.items()}


def stated_count(fields: Mapping[str, str]) -> int | None:
    counts = (
        re.match(r"\d{1,9}(?=\.?0*( |$))", v) for k, v in by_plain_key(fields).items() if _COUNT.fullmatch(k)
    )
    return next((int(match[0]) for match in counts if match and int(match[0])), None)


def described(curve: Curve, fields: dict[str, str], *, titled: bool) -> Curve:
    """With the file's settings, which may also state its axes and its name."""
    by_key = by_plain_key(fields)

    def stated(axis: str, label: Label) -> Label:
        keys = [axis + end for end in ("units", "unit", "axisunit", "label", "axis", "datakind")]
        keys.append(f"axisunit{int(axis == 'x')}")
        return label if any(label) else parse_label(next((by_key[key] for key in keys if key in by_key), ""))

    title = next(
        (by_key[key] for key in ("region", "title", "name", "sample") if key in by_key and titled), ""
    )
    return replace(
        curve,
        x_label=stated("x", curve.x_label),
        y_label=stated("y", curve.y_label),
        name=" ".join(filter(None, (title, curve.name))),
        fields=fields | dict(curve.fields),
    )
