"""The `sql` command and its prompt."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from lamella.cli.common import format_option, note, show, with_archive
from lamella.errors import LamellaError

if TYPE_CHECKING:
    from lamella.archive import Archive


@click.command()
@with_archive
@click.argument("query", required=False)
@format_option
def sql(archive: Archive, query: str | None, output_format: str) -> None:
    """Run SQL in which nearest, distance and path are functions. With no QUERY, open a prompt.

    \b
    Example:
      lamella sql steel.duckdb "FROM nearest('a/17.tif', k := 5) JOIN items USING (id)"
    """
    if query is not None:
        show(archive.sql(query), output_format)
        return
    archive.sql("SELECT 1")  # A mistyped path should fail now, not after the first statement.
    interactive = sys.stdin.isatty()
    if interactive:
        with suppress(ImportError):
            import readline  # noqa: F401 (importing it gives `input` history and editing)
        note("End a statement with ; and leave with .quit or Ctrl-D. Try: FROM items LIMIT 5;")
    for statement in _statements(archive, interactive):
        try:
            show(archive.sql(statement), output_format)
        except (LamellaError, KeyboardInterrupt) as error:
            if not interactive:
                raise  # A script's later statements may rest on this one.
            note(f"Error: {error}" if isinstance(error, LamellaError) else "Interrupted.")


def _statements(archive: Archive, interactive: bool) -> Iterator[str]:
    pending = ""
    while True:
        try:
            line = input(("      .. " if pending else "lamella> ") if interactive else "")
        except EOFError:
            break
        except KeyboardInterrupt:
            if not interactive:
                raise
            pending = ""
            click.echo()
            continue
        if not pending and line.strip().rstrip(";").lstrip(".\\") in ("quit", "exit", "q"):
            return
        pending += line + "\n" if pending or line.strip() else ""
        if ";" in line:
            finished, pending = archive.split_sql(pending)
            yield from finished
    if pending:
        yield pending


COMMANDS = (sql,)
