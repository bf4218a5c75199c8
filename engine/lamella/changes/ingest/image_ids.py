"""Matches the files of a folder with stored images, so that no file takes over another's item."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from lamella.store.items import Source
from lamella_ingest.images.folder import ImageFile

FILES_THAT_PROVE_A_MOVE = 3


def assign_ids(
    files: Sequence[ImageFile],
    digests: Mapping[Path, str],
    stored: Sequence[Source],
    other_ids: Collection[str],
) -> dict[Path, str]:
    """A file keeps the id that it has. Otherwise its id is its path below the folder, if that is free.

    A taken id is the file's own if the folder has moved or been copied. If not, it gets the folder's name in
    front.
    """
    by_path, by_id = {source.path: source for source in stored}, {source.id: source for source in stored}
    by_name = defaultdict(list)
    for source in stored:
        by_name[source.file].append(source)
    ids = {file.path: by_path[file.path].id for file in files if file.path in by_path}
    claimed, by_root = {*ids.values(), *other_ids}, defaultdict(list)
    for file in files:
        if file.path not in ids:
            by_root[file.root].append(file)

    for root, new_files in by_root.items():
        names = {file.path: file.path.relative_to(root).as_posix() for file in new_files}
        # For each stored folder: whether the files of the same name there have the same content.
        alike = defaultdict(list)
        for path, name in names.items():
            for source in by_name[name]:
                alike[source.source].append(source.digest == digests[path])
        earlier = {folder for folder, same in alike.items() if 2 * sum(same) >= len(same)}
        # One shared reference image must not be enough for a different picture to take over an item.
        proven = {folder for folder in earlier if sum(alike[folder]) >= FILES_THAT_PROVE_A_MOVE}
        strangers = []
        for file in new_files:
            for source in by_name[names[file.path]]:
                changed_since = source.source in proven and not source.path.exists()
                same_item = source.digest == digests[file.path] or changed_since
                if source.source in earlier and same_item and source.id not in claimed:
                    claimed.add(ids.setdefault(file.path, source.id))
                    break
            else:
                strangers.append(file)
        # New files follow their neighbours, if these needed a prefix before.
        prefixes = [
            s.id.removesuffix(s.file) for s in stored if s.source == str(root) and s.id.endswith(s.file)
        ][:1]
        prefixes += ["", *("/".join(root.parts[-depth:]) + "/" for depth in range(1, len(root.parts)))]
        prefixes += [f"{root.name} ({number})/" for number in range(2, len(alike) + len(other_ids) + 3)]
        for prefix in prefixes:
            wanted = [prefix + (names[file.path] if prefix else file.id) for file in strangers]
            if not any(item_id in by_id or item_id in claimed for item_id in wanted):
                break
        ids |= {file.path: item_id for file, item_id in zip(strangers, wanted, strict=True)}
        claimed.update(wanted)
    return ids
