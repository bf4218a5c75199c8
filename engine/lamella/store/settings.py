"""The archive's key-value settings."""

from lamella.store.schema import Connection


def get(connection: Connection, key: str) -> str | None:
    rows = connection.execute("SELECT value FROM archive.archive_settings WHERE key = ?", [key]).fetchall()
    return rows[0][0] if rows else None


def put(connection: Connection, key: str, value: object) -> None:
    """Store a value as text; None removes the key."""
    connection.execute("DELETE FROM archive.archive_settings WHERE key = ?", [key])
    if value is not None:
        connection.execute("INSERT INTO archive.archive_settings VALUES (?, ?)", [key, str(value)])
