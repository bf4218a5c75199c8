"""Recognises an image by its content, wherever it has moved."""

import hashlib
from pathlib import Path

from lamella_ingest.images.folder import sidecar_candidates


def content_digest(path: Path) -> str:
    """SHA-256 over the file and its sidecar."""
    digest = hashlib.sha256()
    for part in [path, *filter(Path.is_file, sidecar_candidates(path))]:
        with part.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()
