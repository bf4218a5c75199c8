"""Checks the tables against one another."""

from lamella.errors import ArchiveError
from lamella.metric_kinds import kinds_that
from lamella.store import checksums, collections, edits, migrations, settings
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
        FROM features JOIN {item_keys} USING (item)
        LEFT JOIN (SELECT collection, sum(width) AS width FROM {feature_groups} GROUP BY ALL)
        USING (collection) WHERE len(vector) <> coalesce(width, 0)""",
    "items without their curve": """
        FROM {item_keys} JOIN {item_collections} USING (collection) ANTI JOIN curves USING (item)
        WHERE kind = 'curve'""",
    "rows of a metric that is not listed in `metrics`": """
        FROM (
            SELECT metric FROM nodes UNION SELECT metric FROM edges
            UNION SELECT metric FROM item_nodes UNION SELECT metric FROM metric_parameters
        ) ANTI JOIN metrics USING (metric)""",
    "default metrics that do not exist": """
        FROM (SELECT collection, default_metric AS name FROM {item_collections} WHERE name NOTNULL)
        ANTI JOIN {metrics} USING (collection, name)""",
    "items that a metric has not placed": """
        FROM (SELECT metric, item FROM {metrics} JOIN {item_keys} USING (collection)
              WHERE list_contains({with_nodes}, kind))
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
    found, renewed = [], ("item_keys", "item_collections", "feature_groups", "metrics")
    tables = {table: migrations.readable(connection, table) for table in renewed}
    tables["with_nodes"] = str(kinds_that("has_nodes"))
    for rule, query in _RULES.items():
        if broken := connection.execute(f"SELECT count(*) FROM ({query.format(**tables)})").fetchall()[0][0]:
            found.append(f"Found {broken:,} {rule}.")
    if settings.get(connection, "hash_probe"):
        found += checksums.problems(connection)
    try:
        edits.require_only_deletions(connection, collections.read(connection))
    except ArchiveError as error:
        found.append(str(error))
    return list(dict.fromkeys(found))
