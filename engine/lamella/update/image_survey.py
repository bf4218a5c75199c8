"""Compares the files in the sources with the images that are stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from lamella.errors import some_of
from lamella.parallel import map_slices
from lamella.store.items import Source
from lamella.update.image_ids import assign_ids
from lamella.update.report import IngestReport
from lamella_ingest.images.digest import content_digest
from lamella_ingest.images.folder import ImageFile, as_id, find_images


@dataclass(frozen=True)
class Survey:
    found: Sequence[Source]
    """The files as they are now."""
    former_ids: dict[str, str] = field(default_factory=dict)
    """For an image that was renamed or moved to another subfolder: the id under which it is stored."""


def survey(sources: Sequence[Path], stored: Sequence[Source], report: IngestReport) -> Survey:
    listing = find_images(sources)
    report.skipped += [(str(skipped.path), skipped.reason) for skipped in listing.skipped]
    if listing.ignored:
        report.notes.append(
            f"Not images, so passed over: {some_of([path.name for path in listing.ignored])}."
        )
    digests = _digests(listing.files, stored, report)
    stored_roots = set(map(Path, {source.source for source in stored}))
    files = [_below_stored_root(file, stored_roots) for file in listing.files if file.path in digests]
    ids, stored_ids = assign_ids(files, digests, stored), {source.id for source in stored}
    found = [
        Source(
            ids[f.path],
            str(f.root),
            f.path.relative_to(f.root).as_posix(),
            f.size,
            f.modified_ns,
            digests[f.path],
        )
        for f in files
    ]

    seen = set(ids.values())
    gone = [source for source in stored if source.id not in seen and not source.path.exists()]
    orphans = {source.digest: source.id for source in gone}
    former_ids = {
        s.id: orphans.pop(s.digest) for s in found if s.id not in stored_ids and s.digest in orphans
    }
    roots, followed = {source.source for source in found}, set(former_ids.values())
    for names, sentence in (
        (list(former_ids), "These images have moved, and their ids with them: {}."),
        (
            [ids[f.path] for f in files if ids[f.path] != f.id and ids[f.path] not in stored_ids],
            "Other images have these files' names, so their ids are {}.",
        ),
        (
            [source.id for source in gone if source.source in roots and source.id not in followed],
            "The files of {} are gone. The items stay until you `remove` them.",
        ),
    ):
        report.notes += [sentence.format(some_of(names, 3))] if names else []
    return Survey(found, former_ids)


def _digests(files: Sequence[ImageFile], stored: Sequence[Source], report: IngestReport) -> dict[Path, str]:
    """A file whose size and time are as stored is not read."""
    known = {(source.path, source.size, source.modified_ns): source.digest for source in stored}
    digests = {}

    def read(part: slice) -> None:
        for file in files[part]:
            try:
                digests[file.path] = known.get((file.path, file.size, file.modified_ns)) or content_digest(
                    file.path
                )
            except OSError as error:
                report.skipped.append((str(file.path), f"it cannot be read: {error.strerror}"))

    map_slices(read, len(files), 64)
    return digests


def _below_stored_root(file: ImageFile, stored_roots: set[Path]) -> ImageFile:
    """Part of a folder that was ingested whole keeps the ids of the whole."""
    root = (
        None if file.root in stored_roots else next((p for p in file.root.parents if p in stored_roots), None)
    )
    return file if root is None else replace(file, root=root, id=as_id(file.path.relative_to(root).parts))
