"""Works out what a query is: a stored id, a file, a vector or a record."""

import json
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from lamella.arrays import Floats
from lamella.errors import InputError, not_found, reading_input, some_of
from lamella.queries import Id, NewItem, Origin, Region
from lamella.reading.snapshot import Snapshot
from lamella.store.collections import Layout
from lamella_ingest.errors import IngestError

_LARGEST_VALUE = 1e150  # Its square still fits a double.


def resolve(
    snapshot: Snapshot, query: Any, region: Region | None = None, attributes: Mapping[str, Any] | None = None
) -> Origin:
    """Text is an id first, then a file, then a vector."""
    if type(query) is np.ndarray and region is None and not attributes:  # Spares microseconds of tests.
        return _from_vector(snapshot.layout, query)
    if isinstance(query, int | np.integer) and not isinstance(query, bool):
        query = str(query)
    values = _named_values(snapshot, (attributes or {}).items())
    if region is not None and (snapshot.layout.kind != "image" or not isinstance(query, str | os.PathLike)):
        raise InputError("A region needs an image as the query, and an archive of images.")
    if region is not None:
        require_region(region)
    if snapshot.layout.kind == "table" and (own := sorted(values.keys() & snapshot.layout.feature_columns)):
        raise InputError(f"A feature is no attribute: give {some_of(own)} in the query itself.")
    if not isinstance(query, str | os.PathLike):
        new = query if isinstance(query, NewItem) else _from_values(snapshot, query)
        return replace(new, values={**new.values, **values}, asked=(*new.asked, *values)) if values else new

    text = os.fspath(query)
    # Unlike Path.is_file, this accepts text of any length.
    is_file = not isinstance(query, Id) and os.path.isfile(text)  # noqa: PTH113
    position = find(snapshot, text)
    if position is not None and (isinstance(query, str) or not is_file):
        if region is not None:
            return _from_file(snapshot, *_stored_image(snapshot, position, region, values))
        if values:
            raise InputError(
                f"{text!r} is stored, with attributes of its own. Give attributes only for a new item."
            )
        return position
    if snapshot.is_samples and (is_file or snapshot.state.home(text)):
        theirs = snapshot.state.choose(None, [query])
        measured = {theirs.layout.name: [resolve(theirs, query)]}
        return NewItem(np.zeros(0), values, name=text, measurements=measured)
    if is_file:
        return _from_file(snapshot, Path(text), region, values)
    if (numbers := _parse_record(snapshot.layout, text) or parse_vector(text)) is not None:
        return resolve(snapshot, numbers, region, attributes)
    if len(ending := ends_of_ids(snapshot, text)) == 1:
        return resolve(snapshot, Id(ending[0]), region, attributes)
    if ending:
        raise InputError(f"{text!r} is the end of several ids: {some_of(ending)}. Give more of it.")
    if home := snapshot.state.home(text):
        raise InputError(
            f"{text!r} is in the collection {home.layout.name!r}, and cannot be compared with the items of "
            f"{snapshot.layout.name!r}."
        )
    raise not_found("item" if isinstance(query, Id) else "item or file", text, snapshot.ids)


def require_region(region: Any) -> None:
    if np.shape(region) != (4,) or np.asarray(region).dtype.kind not in "iu":
        raise InputError(f"A region is four whole numbers, x, y, width and height; not {region!r}.")


def calibration(values: Mapping[str, Any]) -> tuple[int | None, float | None]:
    """The height of an image's data bar and its pixel size, as far as its attributes give them."""
    try:
        bar, size = (
            None if values.get(key) is None else float(values[key]) for key in ("databar_px", "pixel_size_nm")
        )
        return None if bar is None else int(bar), size
    except (TypeError, ValueError, OverflowError):
        raise InputError("databar_px and pixel_size_nm are numbers, with no unit.") from None


def resolve_all(snapshot: Snapshot, queries: Iterable[Any]) -> list[Origin]:
    positions = snapshot.positions
    return [positions[q] if isinstance(q, str) and q in positions else resolve(snapshot, q) for q in queries]


def name_of(snapshot: Snapshot, origin: Origin) -> str:
    return origin.name if isinstance(origin, NewItem) else str(snapshot.ids[origin])


def find(snapshot: Snapshot, text: str) -> int | None:
    """The position of a stored id, which may lack the collection's name in front."""
    spellings = (text, unicodedata.normalize("NFC", text), f"{snapshot.layout.name}/{text}")
    return next((snapshot.positions[each] for each in spellings if each in snapshot.positions), None)


def ends_of_ids(snapshot: Snapshot, text: str) -> list[str]:
    """The ids that are paths and end in this one."""
    end = "/" + unicodedata.normalize("NFC", text).replace("\\", "/")
    return [item_id for item_id in snapshot.ids.tolist() if item_id.endswith(end)]


def _stored_image(
    snapshot: Snapshot, position: int, region: Region, values: dict[str, Any]
) -> tuple[Path, Region, dict[str, Any]]:
    """Its file, to be read with the bar and pixel size that it is stored with."""
    from lamella.reading.originals import original

    item_id = snapshot.ids[position]
    names = [name for name in ("databar_px", "pixel_size_nm") if snapshot.layout.find(name)]
    (known,) = snapshot.columns(names).select(names).slice(position, 1).to_pylist() or [{}]
    return original(snapshot.file.path, item_id, snapshot.sources.get(item_id)), region, known | values


def parse_vector(text: str) -> list[Any] | None:
    """`[1, 2]`, `1,2` or `1 2`. A bare number is more likely a mistyped id, so it needs its brackets.

    A curve's points are a list of such lists.
    """
    if nested := re.fullmatch(r"\s*\[\s*(\[.*\])\s*\]\s*", text, re.DOTALL):
        rows = [parse_vector(row) for row in re.findall(r"\[[^][]*\]", nested[1])]
        return None if None in rows else rows
    parts = re.split(r"\s*[,;]\s*|\s+", text.strip().strip("[]()").strip())
    if len(parts) < 2 and not text.lstrip().startswith("["):
        return None
    try:
        return [np.nan if part.casefold() in {"", "na", "null"} else float(part) for part in parts]
    except ValueError:
        return None


def _from_values(snapshot: Snapshot, query: Any) -> NewItem:
    layout, is_row = snapshot.layout, not isinstance(query, Mapping) or "id" in query
    if hasattr(query, "to_pylist") and hasattr(query, "column_names") and len(query) == 1:
        query = query.to_pylist()[0]
    elif hasattr(query, "iloc"):  # A pandas row or one-row frame, whose columns may stand in any order.
        row = query.iloc[0] if query.ndim == 2 and len(query) == 1 else query
        if row.ndim == 1 and any(layout.find(str(label)) for label in row.index):
            query = row.to_dict()
    if isinstance(query, Mapping) and layout.kind == "curve" and query.keys() == {"x", "y"}:
        query = query["x"], query["y"]
    if isinstance(query, Mapping):
        values = _named_values(snapshot, ((k, value) for k, value in query.items() if k != "id"))
        if len(layout.feature_columns) < len(layout.groups):
            raise InputError("This archive's features are not columns. Give an id, a file or a vector.")
        is_whole = values.keys() >= {c.name for c in layout.columns if c.role in ("feature", "attribute")}
        is_whole |= is_row and values.keys() >= set(layout.feature_columns)
        asked = () if is_whole else tuple(values)
        return NewItem(_record_features(snapshot, values), values, asked=asked)
    return _from_vector(layout, query)


def _from_vector(layout: Layout, query: Any) -> NewItem:
    numbers = _numbers(query)
    if layout.kind == "curve":
        from lamella.reading.curve_queries import from_points

        return from_points(layout, _checked(numbers))
    vector = numbers.ravel() if numbers.ndim == 0 or numbers.shape[:-1] == (1,) else numbers
    if vector.shape != (layout.width,):
        given = f"{len(vector)} values" if vector.ndim == 1 else f"the shape {vector.shape}"
        raise InputError(
            f"The query has {given}, but the archive's vectors have {layout.width}: "
            f"{some_of([group.name for group in layout.groups], 8)}."
            + ' Give categories by name, as in {"column": "value"}.'
            * any(g.is_category for g in layout.groups)
        )
    return NewItem(_checked(vector))


def _record_features(snapshot: Snapshot, values: dict[str, Any]) -> Floats:
    """Levels and categories in `values` get the spelling that the archive has."""
    parts = [np.zeros(0)]
    for group in snapshot.layout.groups:
        value = values.get(group.name)
        if group.version or not (value is None or isinstance(value, Real)):
            from lamella.reading.records import coded

            entries, values[group.name] = coded(snapshot, group, value)
        else:
            entries = _numbers([value])
        parts.append(entries)
    if len(features := np.concatenate(parts, axis=None)) and np.isnan(features).all():
        raise InputError(
            f"The query gives no value of any feature: {some_of(snapshot.layout.feature_columns, 8)}."
        )
    return _checked(features)


def _named_values(snapshot: Snapshot, pairs: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    """Under the columns' stored names."""
    values = _once_each((snapshot.layout.column(str(name)).name, value) for name, value in pairs)
    if any(isinstance(value, Real) and _holds_codes(snapshot.layout, name) for name, value in values.items()):
        from lamella.reading.records import with_codes

        return with_codes(snapshot, values)
    return values


def _holds_codes(layout: Layout, name: str) -> bool:
    return (column := layout.find(name)) is not None and column.scale in ("categorical", "ordinal")


def _once_each(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, value in pairs:
        if name in values:
            raise InputError(f"The query names the column {name!r} twice. `info` lists the columns' names.")
        values[name] = value
    return values


def _parse_record(layout: Layout, text: str) -> dict[str, Any] | None:
    """A JSON object of columns and values.

    A code such as 1.10 keeps its digits. 1.1 stays a number, since whatever wrote the JSON may have cut a 0.
    """
    if not text.lstrip().startswith("{"):
        return None
    try:
        record, written = json.loads(text, object_pairs_hook=_once_each), json.loads(text, parse_float=str)
    except json.JSONDecodeError as error:
        raise InputError(f"{text!r:.80} is no stored id, and no JSON object: {error}.") from None
    for name, value in record.items():
        if isinstance(value, float) and repr(value) != written[name] and _holds_codes(layout, name):
            record[name] = written[name]
    return dict(record)


def _numbers(query: Any) -> Floats:
    try:
        return np.array(query, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"A query is an id, a file or a vector of numbers, not {query!r:.80}.") from None


def _checked(vector: Floats) -> Floats:
    if np.vdot(vector, vector) < _LARGEST_VALUE:  # One quick call settles the usual case.
        return vector
    if (np.abs(vector) > _LARGEST_VALUE).any() or (len(vector) and np.isnan(vector).all()):
        raise InputError("The query's values must be finite numbers. Some may be missing (NaN), but not all.")
    return vector


def _from_file(snapshot: Snapshot, path: Path, region: Region | None, values: dict[str, Any]) -> NewItem:
    if snapshot.layout.kind == "table":
        raise InputError(f"{path} is a file, but this archive holds table rows. Give an id or a vector.")
    if snapshot.layout.kind == "curve":
        from lamella.reading.curve_queries import from_file

        return from_file(snapshot.layout, path, values)
    with reading_input():
        from lamella_ingest.images.describe import Job, describe_file
        from lamella_ingest.images.settings import ImageSettings, feature_groups

        settings = ImageSettings(**snapshot.layout.settings)
        _require_same_extractor(snapshot, feature_groups(settings))
        job = Job(path, *calibration(values), region)
        try:
            described = describe_file(job, settings)
        except IngestError as error:
            raise InputError(f"Cannot search by {path}: {error}") from None
        return NewItem(described.features, {**described.values, **values}, name=str(path))


def _require_same_extractor(snapshot: Snapshot, groups: tuple[Any, ...]) -> None:
    if groups != snapshot.layout.groups:
        raise InputError(
            "The archive's features were computed by another version of Lamella, so a new file cannot be "
            "compared with them. Queries by id still work. To renew them: lamella ingest DB SOURCE --replace"
        )


def prepare(
    snapshot: Snapshot, query: Any, region: Region | None, attributes: Mapping[str, Any] | None
) -> Id | NewItem:
    origin = resolve(snapshot, query, region, attributes)
    return (
        replace(origin, collection=snapshot.layout.name)
        if isinstance(origin, NewItem)
        else Id(snapshot.ids[origin])
    )
