"""The state of one running gallery."""

import threading
from collections.abc import Callable
from typing import TypeVar

from lamella.archive import Archive
from lamella.reading.snapshot import Snapshot
from lamella.web.catalogue import Catalogue
from lamella.web.geometry import Geometry
from lamella.web.sql_worker import Limits, SqlWorker
from lamella.web.uploads import Uploads

Answer = TypeVar("Answer")


class Gallery:
    """Text from the page never reaches `Archive`'s own filters, SQL or queries, which trust their caller."""

    def __init__(self, archive: Archive, limits: Limits) -> None:
        self.archive = archive
        self.sql = SqlWorker(archive.read(lambda snapshot: snapshot.file.path.resolve()), limits)
        self.uploads = Uploads()
        self.geometry = Geometry()
        self.teaching = threading.Lock()
        """Held while the page writes, so that a check and its write see the same archive."""
        self._catalogue: Catalogue | None = None

    def read(self, work: Callable[[Catalogue], Answer]) -> Answer:
        """Call `work` on the latest committed state."""

        def on_catalogue(snapshot: Snapshot) -> Answer:
            catalogue = self._catalogue
            if catalogue is None or catalogue.snapshot is not snapshot:
                catalogue = self._catalogue = Catalogue(snapshot, self.sql.matching)
            return work(catalogue)

        return self.archive.read(on_catalogue)

    def close(self) -> None:
        self.sql.close()
        self.uploads.close()
