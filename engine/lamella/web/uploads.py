"""Files that were dropped on the page. They last as long as the server, and never enter the archive."""

import hashlib
import re
import threading
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from lamella.errors import NotFoundError

MAX_UPLOAD_BYTES = 100_000_000
KEPT_UPLOADS = 16


class Uploads:
    def __init__(self) -> None:
        self._folder = TemporaryDirectory(prefix="lamella-uploads-")
        self._paths: dict[str, Path] = {}
        self._turn = threading.Lock()

    def add(self, name: str, content: bytes) -> str:
        """Returns the file's token. Of its name only the suffix is kept, which tells some formats apart."""
        suffix = PurePath(name).suffix.lower()
        token = hashlib.sha256(content).hexdigest()[:20] + (
            suffix if re.fullmatch(r"\.\w{1,8}", suffix) else ""
        )
        with self._turn:
            path = self._paths.pop(token, None)
            if path is None:
                path = Path(self._folder.name, token)
                path.write_bytes(content)
            self._paths[token] = path
            for oldest in list(self._paths)[:-KEPT_UPLOADS]:
                self._paths.pop(oldest).unlink()
        return token

    def path(self, token: str) -> Path:
        if (path := self._paths.get(token)) is None:
            raise NotFoundError("The server no longer has that file. Drop it on the page again.")
        return path

    def close(self) -> None:
        self._folder.cleanup()
