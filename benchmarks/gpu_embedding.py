"""Times `--embed` on the CPU and on CUDA over the demo's images, and shows how far the vectors differ."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from lamella.demo.alumina import write_alumina
from lamella_ingest.images.embedding import load_embedder

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="facebook/dinov2-small")
    model = parser.parse_args().model
    with tempfile.TemporaryDirectory() as scratch:
        write_alumina(Path(scratch))
        images = [np.asarray(Image.open(path), np.float32) / 255 for path in Path(scratch).rglob("*.png")]
    vectors = []
    for device in ("cpu", "cuda"):
        embedder, started = load_embedder(model, device), time.perf_counter()
        vectors.append(np.array([embedder.embed(image) for image in images]))
        print(f"{device}: {(time.perf_counter() - started) / len(images) * 1e3:.1f} ms an image")
    print(f"The unit vectors lie at most {np.linalg.norm(vectors[0] - vectors[1], axis=1).max():.1g} apart.")
