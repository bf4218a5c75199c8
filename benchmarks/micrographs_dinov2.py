"""The baseline for image retrieval: DINOv2-small's class token and mean patch token, at 224 x 224 pixels."""

from __future__ import annotations

import hashlib
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

CACHE = Path(tempfile.gettempdir()) / "lamella-dinov2-vectors"
SIDE, BATCH = 224, 8
MEAN, SPREAD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


@cache
def _model():
    try:
        import transformers
    except ImportError:
        raise SystemExit(
            'The baseline needs the extra `embed`: .venv/bin/pip install -e ".[embed]"'
        ) from None
    transformers.utils.logging.disable_progress_bar()
    return transformers.AutoModel.from_pretrained("facebook/dinov2-small").eval()


def _prepared(path: Path) -> np.ndarray:
    image = Image.open(path)
    if image.mode == "I;16":  # Pillow's own conversion would clip it.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    square = image.convert("RGB").resize((SIDE, SIDE), Image.Resampling.BICUBIC)
    return ((np.asarray(square, np.float32) / 255 - MEAN) / SPREAD).transpose(2, 0, 1)


def vectors(paths: Sequence[Path]) -> np.ndarray:
    """One row of length 1 an image."""
    import torch

    rows = []
    for start in range(0, len(paths), BATCH):
        batch = torch.tensor(np.stack([_prepared(path) for path in paths[start : start + BATCH]]))
        with torch.inference_mode():
            tokens = _model()(pixel_values=batch).last_hidden_state
        rows.append(torch.cat([tokens[:, 0], tokens[:, 1:].mean(dim=1)], dim=1))
    return torch.nn.functional.normalize(torch.cat(rows)).numpy()


def cached_vectors(paths: Sequence[Path]) -> np.ndarray:
    digest = hashlib.sha256()
    for path in paths:
        digest.update(path.read_bytes())
    file = CACHE / f"{digest.hexdigest()}.npy"
    if not file.exists():
        CACHE.mkdir(exist_ok=True)
        np.save(file, vectors(paths))
    return np.load(file)
