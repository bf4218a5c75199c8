"""The `serve` command: the gallery."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

import click

from lamella.cli.common import note, with_archive
from lamella.errors import requiring_extra

if TYPE_CHECKING:
    from lamella.archive import Archive


@click.command()
@with_archive
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="0 takes any free port.  [default: 8750 if it is free]",
)
def serve(archive: Archive, port: int | None) -> None:
    """Browse, search and teach in a browser. Only this computer can reach the page.

    \b
    Example:
      lamella serve steel.duckdb --port 8000
    """
    with requiring_extra("web"):
        from lamella.web.server import listen, make_server

    if not archive.metrics:
        note("The archive has no metric yet, so there are no neighbours. Make one with `lamella index`.")
    with listen(port) as listener, suppress(KeyboardInterrupt):
        server = make_server(archive)
        click.echo("http://{}:{}/".format(*listener.getsockname()))
        note("Open this address in a browser. Ctrl-C stops the gallery.")
        server.run([listener])


COMMANDS = (serve,)
