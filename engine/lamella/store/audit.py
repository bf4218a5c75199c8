"""Checks the tables against one another."""

from lamella.errors import ArchiveError
from lamella.store import checksums, edits, layout, settings
from lamella.store.file import SAFE_SEARCH_PATH
from lamella.store.schema import Connection

# Each query returns the rows that break its rule.
_RULES = {
    "item numbers or ids that are used twice": """
        SELECT 1 FROM item_keys GROUP BY item HAVING count(*) > 1
        UNION ALL SELECT 1 FROM item_keys GROUP BY id HAVING count(*) > 1""",
    "items without exactly one feature vector": """
        SELECT 1 FROM item_keys FULL JOIN features USING (item)
        GROUP BY item HAVING count(id) <> 1 OR count(vector) <> 1""",
    "feature vectors of the wrong length": """
        FROM features WHERE len(vector) <> (SELECT coalesce(sum(width), 0) FROM feature_groups)""",
    "items without their curve": """
        FROM item_keys ANTI JOIN curves USING (item)
        WHERE (SELECT value FROM archive_settings WHERE key = 'kind') = 'curve'""",
    "rows of a metric that is not listed in `metrics`": """
        FROM (
            SELECT metric FROM nodes UNION SELECT metric FROM edges
            UNION SELECT metric FROM item_nodes UNION SELECT metric FROM metric_parameters
            UNION SELECT value FROM archive_settings WHERE key = 'default_metric'
        ) ANTI JOIN metrics USING (metric)""",
    "items that a metric has not placed": """
        FROM (SELECT metric, item FROM metrics, item_keys WHERE kind <> 'learned')
        ANTI JOIN item_nodes USING (metric, item)""",
    "items on a node that does not exist": "FROM item_nodes ANTI JOIN nodes USING (metric, node)",
    "edges to a node that does not exist": """
        FROM edges ANTI JOIN nodes ON nodes.metric = edges.metric AND nodes.node = edges.target""",
    "edges whose length is not finite and positive": "FROM edges WHERE NOT (length > 0 AND isfinite(length))",
    "metrics whose edges differ between the two directions": """
        SELECT 1 FROM edges GROUP BY metric
        HAVING sum(hash(hash(source, target, length))) <> sum(hash(hash(target, source, length)))""",
}


def problems(connection: Connection) -> list[str]:
    """One sentence for each thing that is wrong."""
    connection.execute(SAFE_SEARCH_PATH)
    found = []
    for rule, query in _RULES.items():
        if broken := connection.execute(f"SELECT count(*) FROM ({query})").fetchall()[0][0]:
            found.append(f"Found {broken:,} {rule}.")
    if settings.get(connection, "hash_probe"):
        found += checksums.problems(connection)
    try:
        edits.require_only_deletions(connection, layout.read(connection))
    except ArchiveError as error:
        found.append(str(error))
    return list(dict.fromkeys(found))
