"""What surrounds every write, so that the tables agree with one another when it commits."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np

from lamella.arrays import Floats, Ints32
from lamella.errors import InputError, some_of
from lamella.store import checksums, edits, item_writes, items, layout, metrics, staging
from lamella.store.file import ArchiveFile
from lamella.store.layout import Layout
from lamella.store.schema import Connection
from lamella_ingest.batch import FeatureGroup

UNSEEN_SHARE_TO_REBUILD = 0.1
"""An index is blind to columns that were constant when it was built. If this many vary, it is rebuilt."""


@contextmanager
def editing(file: ArchiveFile, *, create: bool = False) -> Iterator[Connection]:
    """For Lamella's own changes, which start from tables that agree. A failed first one leaves no file."""
    was_absent = not file.stamp()
    with file.writing(create=create) as connection:
        # Another process may have made the archive too, and written to it first.
        is_blank = was_absent and layout.read(connection).kind is None and not staging.read(connection)
        try:
            _absorb_edits(connection)
            yield connection
            _finish(connection)
        except BaseException:
            if is_blank:
                with suppress(OSError):
                    file.path.resolve().unlink()
            raise


@contextmanager
def editing_by_sql(file: ArchiveFile, session: Connection | None = None) -> Iterator[Connection]:
    """For statements that change `items` alone. They may be what mends an earlier edit, so they run first."""
    with file.writing(connection=session) as connection:
        checksums.break_seal(connection)
        yield connection
        _absorb_edits(connection)
        _finish(connection)


def _absorb_edits(connection: Connection) -> None:
    current = layout.read(connection)
    if not edits.untouched(connection, current):
        edits.absorb(connection, current)


def _finish(connection: Connection) -> None:
    for entry in metrics.entries(connection).values():
        if entry.kind != "learned":
            _place_new_items(connection, entry)
    edits.record_agreement(connection, layout.read(connection))


def _place_new_items(connection: Connection, entry: metrics.Entry) -> None:
    numbers = metrics.unplaced(connection, entry.name)
    if not len(numbers):
        return
    from lamella.index.place import Placer
    from lamella.index.space import unseen_share

    model, features = metrics.model(connection, entry), items.features(connection, numbers)
    if unseen_share(model, features) >= UNSEEN_SHARE_TO_REBUILD:
        _rebuild(connection, entry, model.settings["seed"])
        return
    stored = metrics.nodes(connection, entry.name), metrics.graph(connection, entry.name)

    def load_items() -> tuple[Floats, Ints32]:
        placed = np.setdiff1d(items.keys(connection)[0], numbers)
        return items.features(connection, placed), metrics.node_of_item(connection, entry.name, placed)

    added = Placer(model, *stored, load_items).extend(features)
    metrics.append(connection, entry.name, added.nodes, added.edges, numbers, added.node_of_row)


def _rebuild(connection: Connection, entry: metrics.Entry, seed: int) -> None:
    from lamella.index.build import build_index

    numbers = items.keys(connection)[0]
    index = build_index(items.features(connection, numbers), layout.read(connection).groups, entry.kind, seed)
    metrics.put_index(connection, entry.name, index, numbers, item_writes.next_item(connection))


def require_kind(current: Layout, kind: str) -> None:
    if current.kind not in (None, kind):
        hint = " Add --curves if these are curves too." if current.kind == "curve" else ""
        raise InputError(
            f"This archive holds {current.kind} items, and {kind} items cannot be compared with them. "
            f"Use another archive.{hint}"
        )


def require_renewable(
    current: Layout, groups: Sequence[FeatureGroup], left_out: Sequence[str], replace_stored: bool
) -> None:
    """The features may change only on request, and only for all items at once."""
    old, new = [group.name for group in current.groups], [group.name for group in groups]
    lost, gained = [name for name in old if name not in new], [name for name in new if name not in old]
    changes = [f"lacks {some_of(lost)}"] * bool(lost) + [f"adds {some_of(gained)}"] * bool(gained)
    cause = "The input's features differ from the archive's: it " + (
        " and ".join(changes) or "has another width, extractor version or setting"
    )
    if left_out:
        hint = " Name a new column with --attribute." if gained and current.kind == "table" else ""
        raise InputError(
            f"{cause}.{hint} To change the features, ingest all items at once with --replace; "
            f"this input leaves out {some_of(left_out, 3)}."
        )
    if not replace_stored:
        raise InputError(f"{cause}. Add --replace to change them; that drops the stored metrics.")


def adopt_groups(connection: Connection, kind: str, groups: Sequence[FeatureGroup]) -> list[str]:
    """Start again with other features. The caller stores every item's vector. Returns notes."""
    dropped = list(metrics.entries(connection))
    for name in dropped:
        metrics.drop(connection, name)
    metrics.set_default(connection, None)
    item_writes.forget(connection, "true")
    columns = layout.read(connection).columns
    layout.write_columns(
        connection, [replace(c, role="attribute") if c.role == "feature" else c for c in columns]
    )
    layout.write_groups(connection, kind, groups)
    return [f"The features changed, so {some_of(dropped)} had to go. Run `index` again."] if dropped else []
