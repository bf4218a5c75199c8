"""The `serve` command: the gallery."""

from __future__ import annotations

import signal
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
    """Browse, search and teach in a browser. The printed address holds the secret that opens the page.

    \b
    Example:
      lamella serve steel.duckdb --port 8000
    """
    with requiring_extra("web"):
        from lamella.web.keys import Keys, lasting_keys, secret_file
        from lamella.web.server import DEFAULT_PORT, address, listen, make_server

    if not archive.metrics:
        note("The archive has no metric yet, so there are no neighbours. Make one with `lamella index`.")
    with listen(port) as listener, suppress(KeyboardInterrupt):
        taken = listener.getsockname()[1]
        if port is None and taken != DEFAULT_PORT:
            note(f"Another program has port {DEFAULT_PORT}, so bookmarks with that port now lead to it.")
        try:
            keys = lasting_keys(archive.file, taken)
        except OSError as error:
            keys = Keys()
            note(
                f"Bookmarks work only until the gallery stops, since {secret_file()} cannot be kept: {error}"
            )
        server = make_server(archive, keys)
        _stop_with_the_terminal()
        click.echo(address(listener, keys))
        note("Open this address in a browser. Whoever has it can edit the archive. Ctrl-C stops the gallery.")
        server.run([listener])


def _stop_with_the_terminal() -> None:
    """Stop in good order when the terminal closes, so that dropped files are deleted. Not under `nohup`."""
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))


COMMANDS = (serve,)
