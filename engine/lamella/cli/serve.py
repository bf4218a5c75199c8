"""The `serve` command: the gallery."""

from __future__ import annotations

from contextlib import suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING

import click

from lamella.cli.common import note, with_archive
from lamella.errors import LamellaError

if TYPE_CHECKING:
    from lamella.archive import Archive

_WEB_PACKAGES = ("starlette", "uvicorn", "psutil")


@click.command()
@with_archive
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="0 takes any free port.  [default: 8750 if it is free]",
)
def serve(archive: Archive, port: int | None) -> None:
    """Browse, search and teach in a page that only this computer can reach.

    \b
    Example:
      lamella serve steel.duckdb --port 8000
    """
    if not all(map(find_spec, _WEB_PACKAGES)):
        raise LamellaError(
            'The gallery needs the extra `web`. In Lamella\'s folder, run: pip install ".[web]"'
        )
    from lamella.web.server import listen, make_server

    if not archive.metrics:
        note("The archive has no metric yet, so there are no neighbours. Make one with `lamella index`.")
    with listen(port) as listener, suppress(KeyboardInterrupt):
        server = make_server(archive)
        click.echo("http://{}:{}/".format(*listener.getsockname()))
        note("Open this address in a browser. Ctrl-C stops the gallery.")
        server.run([listener])


COMMANDS = (serve,)
