"""`info` and `check`."""

import json

from lamella.query.learned_labels import stale_notes
from lamella.query.snapshot import Snapshot
from lamella.results import Records
from lamella.store import audit, items, metrics
from lamella.store.file import ArchiveFile
from lamella.store.schema import FORMAT_VERSION, Connection

REBUILD_SHARE = 0.2
"""A rebuild is advised once this share of the items has come or gone."""


def info(snapshot: Snapshot) -> Records:
    layout = snapshot.layout
    rows = [
        (
            "archive",
            "file",
            f"{snapshot.file.path} ({snapshot.stamp[1] / 1e6:,.1f} MB, format {FORMAT_VERSION})",
        ),
        ("archive", "kind", layout.kind or "empty"),
        ("archive", "items", str(snapshot.count)),
    ]
    for key, value in json.loads(snapshot.image_settings or "{}").items():
        rows += [("archive", key, str(value))] if value is not None else []
    rows += [("feature", g.name, f"{g.width} values" if g.width > 1 else "numeric") for g in layout.groups]
    for column in layout.columns:
        if column.role != "feature":
            rows.append((column.role, column.name, f"{column.scale} {' < '.join(column.levels)}".strip()))
    with snapshot.reading() as connection:
        for entry in snapshot.entries.values():
            default = "; the default" if entry == snapshot.entry(None) else ""
            rows.append(("metric", entry.name, _summary(connection, entry) + default))
            rows.append(("axioms", entry.name, _axioms(entry)))
            rows += [("changes", entry.name, note) for note in stale_notes(snapshot, entry.name)]
            added = items.count_from(connection, entry.next_item)
            removed = entry.built_on - (snapshot.count - added)
            if entry.kind != "learned" and (added or removed):
                worth = added + removed >= REBUILD_SHARE * entry.built_on
                advice = "a rebuild with `index` is worth it" if worth else "no need to rebuild"
                rows.append(
                    (
                        "changes",
                        entry.name,
                        f"{added:,} added and {removed:,} removed since it was built: {advice}",
                    )
                )
    return Records(["section", "name", "value"], rows)


def _summary(connection: Connection, entry: metrics.Entry) -> str:
    settings = json.loads(entry.settings)
    if entry.kind == "learned":
        return f"learned: {settings['summary']}"
    nodes, edges = metrics.node_count(connection, entry.name), metrics.edge_count(connection, entry.name)
    return f"{entry.kind}: {nodes:,} distinct points" + (f", {edges:,} edges" if edges else "")


def _axioms(entry: metrics.Entry) -> str:
    kept = "non-negative, symmetric, triangle inequality; 0 only between items with equal features"
    return str(json.loads(entry.settings).get("axioms", kept))


def problems(file: ArchiveFile) -> list[str]:
    """Everything that is wrong with the archive, a sentence each."""
    from lamella.graph.cells import is_connected

    with file.reading() as connection:
        found = audit.problems(connection)
        for entry in () if found else metrics.entries(connection).values():
            if entry.kind in ("adaptive", "laminar") and not is_connected(
                metrics.graph(connection, entry.name)
            ):
                found.append(f"The graph of {entry.name!r} has fallen apart. Make it again with `index`.")
    return found
