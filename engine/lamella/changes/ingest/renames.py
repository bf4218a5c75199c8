"""Lets an item follow its content to another file name, so that its attributes stay with it."""

from collections.abc import Callable, Collection, Hashable, Mapping
from itertools import count


def follow_content(
    found: Mapping[str, Hashable],
    stored: Mapping[str, Hashable],
    is_gone: Callable[[str], bool],
    taken: Collection[str],
) -> dict[str, str]:
    """The former id for each new one. `found` and `stored` have the content under each id.

    `is_gone` tells whether a stored id that was not found has left its place. An item whose content is gone,
    and whose id another needs, steps aside to a new one.
    """
    waiting: dict[Hashable, list[str]] = {}
    arrived = {item_id: content for item_id, content in found.items() if stored.get(item_id) != content}
    wanted = set(arrived.values())
    for item_id, content in stored.items():
        if content in wanted and (item_id in arrived or (item_id not in found and is_gone(item_id))):
            waiting.setdefault(content, []).append(item_id)
    former_ids = {new: waiting[content].pop(0) for new, content in arrived.items() if waiting.get(content)}
    for item_id in sorted((former_ids.keys() & stored.keys()) - set(former_ids.values())):
        spare = (f"{item_id} (replaced{f' {number}' * (number > 1)})" for number in count(1))
        former_ids[next(name for name in spare if name not in stored and name not in taken)] = item_id
    return former_ids
