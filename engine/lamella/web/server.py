"""Serves the gallery on the loopback interface."""

import errno
import socket

import openTSNE  # noqa: F401 (the first map need not wait for it, and a missing extra shows at the start)
import uvicorn

from lamella.archive import Archive
from lamella.errors import InputError
from lamella.web.app import make_app
from lamella.web.keys import Keys
from lamella.web.sql_worker import Limits

HOST = "127.0.0.1"
DEFAULT_PORT = 8750
_SHUTDOWN_SECONDS = 2


def listen(port: int | None) -> socket.socket:
    """Without a port, the usual one, or any free one if that is taken."""
    try:
        return socket.create_server((HOST, DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        cause = "is in use" if error.errno == errno.EADDRINUSE else "cannot be opened"
        raise InputError(f"Port {port} {cause}. Choose another with --port; 0 takes any free one.") from None


def address(listener: socket.socket, keys: Keys) -> str:
    return "http://{}:{}/?token={}".format(*listener.getsockname(), keys.token)


def make_server(archive: Archive, keys: Keys, limits: Limits | None = None) -> uvicorn.Server:
    """Start it with `run([listen(port)])`."""
    config = uvicorn.Config(
        make_app(archive, keys, limits),
        log_level="warning",
        access_log=False,  # Addresses hold keys.
        ws="none",
        lifespan="on",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    return uvicorn.Server(config)
