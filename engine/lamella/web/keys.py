"""The secrets that open a gallery. Every user of a computer can connect to its loopback ports."""

import hmac
import os
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import NamedTemporaryFile

import click

_SECRET_BYTES = 32


def _random_key() -> str:
    return secrets.token_hex(24)


@dataclass(frozen=True, repr=False)
class Keys:
    browser: str = field(default_factory=_random_key)
    """The page gets this in exchange for `token`, and keeps it so that bookmarks work."""
    token: str = field(default_factory=_random_key)
    """In the printed address. It ends with the server, so an old log or a browser's history gives nothing."""
    pictures: str = field(default_factory=_random_key)
    """Opens only pictures, until the server stops. A picture's address goes along when it is copied."""


def lasting_keys(archive: Path, port: int) -> Keys:
    """With a browser key that is the same at each start, for this user, archive and port."""
    message = b"%d %b" % (port, os.fsencode(archive.resolve()))
    return Keys(browser=hmac.new(_user_secret(), message, "sha256").hexdigest())


def secret_file() -> Path:
    return Path(click.get_app_dir("lamella", roaming=False), "gallery-secret")


def _user_secret() -> bytes:
    """Made on first use, and again if others could have read it. Raises OSError if it cannot be private."""
    path = secret_file()
    if not _is_private_secret(path):
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=path.parent, delete=False) as new:  # Its mode is 0600 from the start.
            new.write(secrets.token_bytes(_SECRET_BYTES))
        Path(new.name).replace(path)
    if not _is_private_secret(path):
        raise PermissionError("its file system lets other users read it")
    return path.read_bytes()


def _is_private_secret(path: Path) -> bool:
    if not path.is_file() or (status := path.stat()).st_size != _SECRET_BYTES:
        return False
    # Windows has no such modes, and keeps other users out of the whole profile.
    return os.name == "nt" or (status.st_uid == os.geteuid() and not status.st_mode & 0o077)
