"""Compares the files in the sources with the images that are stored."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from lamella.changes.ingest.image_ids import assign_ids
from lamella.changes.ingest.renames import follow_content
from lamella.changes.ingest.report import IngestReport
from lamella.errors import some_of
from lamella.parallel import map_slices
from lamella.store.items import Source
from lamella_ingest.images.digest import content_digest
from lamella_ingest.images.folder import ImageFile, as_id, find_images


@dataclass(frozen=True)
class Survey:
    found: Sequence[Source]
    """The files as they are now."""
    former_ids: dict[str, str] = field(default_factory=dict)
    """For an image that was renamed or moved to another subfolder: the id under which it is stored."""
    displaced: Sequence[Source] = ()
    """Stored images that are gone, and whose names other stored ones have taken."""

    def former_id(self, item_id: str) -> str | None:
        """None for a new image under a name that a stored one has left."""
        return self.former_ids.get(item_id, None if item_id in self._left else item_id)

    @cached_property
    def _left(self) -> set[str]:
        return set(self.former_ids.values())


def survey(
    sources: Sequence[Path], stored: Sequence[Source], other_ids: Collection[str], report: IngestReport
) -> Survey:
    listing = find_images(sources)
    report.skipped += [(str(skipped.path), skipped.reason) for skipped in listing.skipped]
    if listing.ignored:
        report.notes.append(
            f"Not images, so passed over: {some_of([path.name for path in listing.ignored])}."
        )
    digests = _digests(listing.files, stored, report)
    stored_roots = set(map(Path, {source.source for source in stored}))
    files = [_below_stored_root(file, stored_roots) for file in listing.files if file.path in digests]
    ids, stored_ids = assign_ids(files, digests, stored, other_ids), {source.id: source for source in stored}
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
    contents, before = ({source.id: source.digest for source in each} for each in (found, stored))
    former_ids = follow_content(contents, before, {source.id for source in gone}.__contains__, other_ids)
    displaced = [
        stored_ids[old]._replace(id=new, file=stored_ids[old].file + new.removeprefix(old))
        for new, old in former_ids.items()
        if new not in contents
    ]
    report.note_renames(former_ids, contents)
    roots, followed = {source.source for source in found}, set(former_ids.values())
    for names, sentence in (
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
    return Survey(found, former_ids, displaced)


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
