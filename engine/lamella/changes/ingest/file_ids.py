"""Gives each file of a folder its id, so that none takes over another's item."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from lamella.store.items import Source

FILES_THAT_PROVE_A_MOVE = 3

Namesake = tuple[tuple[str, str, str], Source]
"""A stored file, after how it relates to a found one: its root, and the folders that either has in front."""


def assign_ids(found: Sequence[Source], stored: Sequence[Source], other_ids: Collection[str]) -> list[Source]:
    """A file keeps the id that it has. Otherwise its id is its path below the folder, if that is free.

    A taken id is the file's own if the folder, or a part of it, has moved or been copied. If not, it gets the
    folder's name in front.
    """
    by_place, by_root = {source.place: source for source in stored}, defaultdict(list)
    settled = {file: file._replace(id=by_place[file.place].id) for file in found if file.place in by_place}
    for file in found:
        if file not in settled:
            by_root[file.source].append(file)
    claimed, namesakes = {file.id for file in settled.values()}, _Namesakes(stored if by_root else ())
    taken = {*other_ids, *(source.id for source in stored)}
    for root, files in by_root.items():
        settled |= _recognised(files, namesakes, claimed)
        strangers = [file for file in files if file not in settled]
        # New files follow their neighbours, if these needed a prefix before.
        earlier = [s.id.removesuffix(s.file) for s in stored if s.source == root and s.id.endswith(s.file)]
        for prefix in _prefixes(Path(root), earlier[:1]):
            wanted = [prefix + file.file if prefix else file.id for file in strangers]
            if taken.isdisjoint(wanted):
                break
        settled |= {file: file._replace(id=item_id) for file, item_id in zip(strangers, wanted, strict=True)}
        taken.update(wanted)
    return [settled[file] for file in found]


def _prefixes(root: Path, first: Sequence[str]) -> Iterator[str]:
    yield from [*first, "", *("/".join(root.parts[-depth:]) + "/" for depth in range(1, len(root.parts)))]
    yield from (f"{root.name} ({number})/" for number in range(2, 1 << 62))


class _Namesakes:
    """Finds the stored files whose path below their folder is a file's, or ends in it, or is its end."""

    def __init__(self, stored: Sequence[Source]) -> None:
        self._roots = {source.source for source in stored if not source.alone}
        self._by_end: dict[str, list[tuple[str, Source]]] = defaultdict(list)
        for source in stored:
            for front, end in _splits(source.file):
                self._by_end[end].append((front, source))

    def of(self, file: Source) -> list[Namesake]:
        is_known = file.source in self._roots  # Within one folder, another path is another file.
        return [
            ((source.source, theirs, own), source)
            for own, end in _splits(file.file)
            for theirs, source in self._by_end.get(end, ())
            if not ((theirs and own) or (is_known and (theirs or own)))
        ]


def _splits(path: str) -> Iterator[tuple[str, str]]:
    yield "", path
    yield from ((path[: at + 1], path[at + 1 :]) for at, sign in enumerate(path) if sign == "/")


def _recognised(files: Sequence[Source], namesakes: _Namesakes, claimed: set[str]) -> dict[Source, Source]:
    """The files that are stored from another folder, where most namesakes have the same content."""
    candidates, alike = {file: namesakes.of(file) for file in files}, defaultdict(list)
    for file, others in candidates.items():
        for folder, source in others:
            alike[folder].append(source.digest == file.digest)
    same = {folder: sum(votes) for folder, votes in alike.items() if 2 * sum(votes) >= len(votes)}
    recognised = {}
    for file, others in candidates.items():
        for folder, source in sorted(others, key=lambda pair: -same.get(pair[0], 0)):
            # One shared reference image must not be enough for a different picture to take over an item.
            has_changed = same.get(folder, 0) >= FILES_THAT_PROVE_A_MOVE and not source.exists()
            if folder in same and source.id not in claimed and (source.digest == file.digest or has_changed):
                claimed.add(source.id)
                recognised[file] = _repointed(source, file, folder[1])
                break
    return recognised


def _repointed(source: Source, file: Source, front: str) -> Source:
    """A part of a folder keeps its place in the whole, which is the stored path's `front`."""
    root = Path(file.source)
    if not front:
        return file._replace(id=source.id)
    if f"{root.as_posix()}/".endswith(f"/{front}"):
        whole = str(root.parents[front.count("/") - 1])
        return file._replace(id=source.id, source=whole, file=source.file, alone=source.alone)
    return source if source.exists() else file._replace(id=source.id)
