"""Which stored item each file is. Images and curves go by the same rules."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from lamella.changes.ingest.file_ids import assign_ids
from lamella.changes.ingest.renames import follow_content
from lamella.changes.ingest.report import IngestReport
from lamella.errors import some_of
from lamella.store import item_writes
from lamella.store.items import Source
from lamella.store.schema import Connection
from lamella_ingest.images.folder import as_id


@dataclass(frozen=True)
class Survey:
    found: Sequence[Source]
    """The files as they are now, in the order given."""
    former_ids: dict[str, str] = field(default_factory=dict)
    """For a file that was renamed or moved to another subfolder: the id under which it is stored."""
    displaced: Sequence[Source] = ()
    """Stored items that are gone, and whose names other stored ones have taken."""

    def former_id(self, item_id: str) -> str | None:
        """None for a new file under a name that a stored one has left."""
        return self.former_ids.get(item_id, None if item_id in self._left else item_id)

    @cached_property
    def _left(self) -> set[str]:
        return set(self.former_ids.values())

    def rename(self, connection: Connection) -> None:
        item_writes.rename(connection, self.former_ids)
        if self.displaced:
            item_writes.put_sources(connection, as_table(self.displaced))


def as_table(sources: Sequence[Source]) -> pa.Table:
    return pa.table(dict(zip(Source._fields, map(list, zip(*sources, strict=True)), strict=True)))


def survey(
    files: Sequence[Source],
    stored: Sequence[Source],
    other_ids: Collection[str],
    report: IngestReport,
    rows: Sequence[Source] = (),
) -> Survey:
    """`files` come with the ids that they would get in an empty archive. `rows` have ids of their own."""
    roots = {
        os.path.realpath(s.source): s.source for s in {s.source: s for s in stored if not s.alone}.values()
    }
    above = {root: _stored_root(Path(root).resolve(), roots) for root in {file.source for file in files}}
    files = [_below(file, *root) if (root := above[file.source]) else file for file in files]
    found = assign_ids(files, stored, {*other_ids, *(row.id for row in rows)})
    before = {source.id: source for source in stored}
    contents = {source.id: source.digest for source in (*found, *rows)}
    read = {path for source in (*files, *rows) for path in source.possible_files}
    gone = {
        source.id
        for source in stored
        if source.id not in contents and not (source.exists() and read.isdisjoint(source.possible_files))
    }
    former_ids = follow_content(contents, {s.id: s.digest for s in stored}, gone.__contains__, other_ids)
    displaced = [
        before[old]._replace(id=new, file=before[old].file + new.removeprefix(old))
        for new, old in former_ids.items()
        if new not in contents and before[old].is_file
    ]
    report.note_renames(former_ids, contents)
    if prefixed := [new.id for new, old in zip(found, files, strict=True) if old.id != new.id not in before]:
        report.notes.append(f"Other items have these files' names, so their ids are {some_of(prefixed, 3)}.")
    folders = {source.source for source in found}
    if lost := [i for i in sorted(gone - set(former_ids.values())) if before[i].source in folders]:
        report.notes.append(
            f"The files of {some_of(lost, 3)} are gone. The items stay until you `remove` them."
        )
    return Survey(found, former_ids, displaced)


def _stored_root(folder: Path, roots: dict[str, str]) -> tuple[str, tuple[str, ...]] | None:
    """The nearest stored folder that holds this one, and the way down from there."""
    root = next((each for each in (folder, *folder.parents) if str(each) in roots), None)
    return (roots[str(root)], folder.relative_to(root).parts) if root else None


def _below(file: Source, root: str, way: tuple[str, ...]) -> Source:
    """Part of a folder that was ingested whole keeps the ids of the whole."""
    path = "/".join((*way, file.file))
    return file._replace(id=as_id([path]) if way else file.id, source=root, file=path, alone=False)
