"""Finds an image's file again, also after the folder that holds it and the archive has moved."""

from collections.abc import Iterator
from pathlib import Path

from lamella.errors import NotFoundError
from lamella.store.items import Source
from lamella_ingest.images.digest import content_digest
from lamella_ingest.images.folder import find_images, is_image

_LEVELS_UP = 3


def original(archive: Path, item_id: str, source: Source | None) -> Path:
    """The archive may be somebody else's and name any path, so the file must be the one that was ingested."""
    if source is not None and (path := next((p for p in _places(archive, source) if _is(p, source)), None)):
        return path
    raise NotFoundError(
        f"The file of {item_id!r} has moved or changed since it was ingested. "
        "If its folder has moved away from the archive, ingest it again from there."
    )


def _places(archive: Path, source: Source) -> Iterator[Path]:
    """Where it was, then each end of that path from the archive's folder, and from those above it."""
    yield source.path
    parts = [part for part in source.source.replace("\\", "/").split("/")[1:] if part]
    for folder in archive.resolve().parents[: _LEVELS_UP + 1]:
        for start in range(len(parts) + 1):
            yield folder.joinpath(*parts[start:], source.file)


def _is(path: Path, source: Source) -> bool:
    try:
        if not (is_image(path) and path.is_file()):
            return False
        stamps = [(file.size, file.modified_ns) for file in find_images([path]).files]
        untouched = path == source.path and stamps == [(source.size, source.modified_ns)]
        return untouched or content_digest(path) == source.digest
    except (OSError, ValueError):
        return False
