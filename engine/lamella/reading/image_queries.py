"""An image, or a region of one, that is given as a query."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from lamella.errors import InputError, reading_input
from lamella.queries import NewItem, Region
from lamella.reading.originals import original
from lamella.reading.snapshot import Snapshot
from lamella.store.collections import Collection
from lamella_ingest.errors import IngestError


def from_file(collection: Collection, path: Path, values: dict[str, Any], region: Region | None) -> NewItem:
    with reading_input():
        from lamella_ingest.images.describe import Job, describe_file
        from lamella_ingest.images.settings import ImageSettings, feature_groups

        settings = ImageSettings(**collection.settings)
        if feature_groups(settings) != collection.groups:
            raise InputError(
                "The archive's features were computed by another version of Lamella, so a new file cannot "
                "be compared with them. Queries by id still work. To renew them: "
                "lamella ingest DB SOURCE --replace"
            )
        job = Job(path, *calibration(values), region)
        try:
            described = describe_file(job, settings)
        except IngestError as error:
            raise InputError(f"Cannot search by {path}: {error}") from None
        return NewItem(described.features, {**described.values, **values}, name=str(path))


def stored_image(snapshot: Snapshot, position: int, values: dict[str, Any]) -> tuple[Path, dict[str, Any]]:
    """Its file, to be read with the bar and pixel size that it is stored with."""
    item_id = snapshot.ids[position]
    names = [name for name in ("databar_px", "pixel_size_nm") if snapshot.collection.find(name)]
    (known,) = snapshot.columns(names).select(names).slice(position, 1).to_pylist() or [{}]
    return original(snapshot.file.path, item_id, snapshot.sources.get(item_id)), known | values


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
