"""A pretrained vision model's embedding, as one more feature group. Needs the extra `embed`."""

from __future__ import annotations

import hashlib
import threading
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from lamella_ingest.devices import usable_device
from lamella_ingest.errors import IngestError

if TYPE_CHECKING:
    from collections.abc import Iterator

    from numpy.typing import NDArray

USUAL_SIDE = 224
IMAGENET_MEAN, IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

# torch spreads one image over all cores, so threads take turns with it. They also load a model only once.
_TURN = threading.RLock()


class Embedder:
    """`model` is a `transformers` vision model, and `preparation` its preprocessor's configuration."""

    def __init__(self, model: Any, preparation: dict[str, Any], digest: str) -> None:
        self._model = model
        self._side = _input_side(preparation)
        self._mean = np.reshape(preparation.get("image_mean") or IMAGENET_MEAN, (-1, 1, 1))
        self._spread = np.reshape(preparation.get("image_std") or IMAGENET_SPREAD, (-1, 1, 1))
        self.digest = digest
        """Changes when the weights do."""
        self.width = len(self.embed(np.zeros((2, 2), np.float32)))

    def embed(self, pixels: NDArray[np.float32]) -> NDArray[np.float64]:
        """The whole picture as a vector of length 1, so that Euclidean distance ranks as cosine does."""
        import torch

        square = Image.fromarray(pixels).resize((self._side, self._side), Image.Resampling.BICUBIC)
        channels = (np.asarray(square).clip(0, 1) - self._mean) / self._spread
        with _TURN, torch.inference_mode():
            output = self._model(pixel_values=torch.tensor(channels[None]).float().to(self._model.device))
        hidden = output.last_hidden_state[0].cpu().numpy().astype(np.float64)
        if hidden.ndim == 3:  # A convolutional network: channels, rows, columns.
            vector = hidden.mean(axis=(1, 2))
        else:  # A transformer: the class token, then a token a patch.
            vector = np.concatenate([hidden[0], hidden[1:].mean(axis=0)])
        unit: NDArray[np.float64] = vector / (np.linalg.norm(vector) or 1.0)
        return unit


def load_embedder(name: str, device: str | None = None) -> Embedder:
    """The model with this Hugging Face name, or in this folder. Code that comes with a model never runs."""
    with _TURN:
        return _load(name, usable_device(device))


@lru_cache(maxsize=2)
def _load(name: str, device: str) -> Embedder:
    try:
        import transformers
    except ImportError as error:
        raise IngestError(
            'An embedding needs the extra `embed`. In the checkout, run: pip install ".[embed]"'
        ) from error
    try:
        with _quiet(transformers.utils.logging):
            try:
                # What is on disk comes first: no wait for the network, and no silent change of weights.
                return _read(transformers, name, device, local_files_only=True)
            except OSError:
                return _read(transformers, name, device, local_files_only=False)
    except Exception as error:  # Each architecture and file format fails in a way of its own.
        cause = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
        raise IngestError(
            f"Cannot use {name!r} to embed images: {cause}. Give the Hugging Face name of a vision model "
            "that needs no code of its own, such as facebook/dinov2-small, or a folder that holds one."
        ) from error


def _read(transformers: Any, name: str, device: str, local_files_only: bool) -> Embedder:
    model, report = transformers.AutoModel.from_pretrained(
        name, trust_remote_code=False, local_files_only=local_files_only, output_loading_info=True
    )
    # Absent weights are filled at random. Classifiers often lack the pooler, whose output is not used.
    absent = set(report["missing_keys"])
    if needed := sorted(key for key in absent if "pooler" not in key):
        raise ValueError(f"its files lack weights such as {needed[0]}")
    model = model.float().eval()
    digest = hashlib.sha256()
    for key, weights in model.state_dict().items():
        if key not in absent:
            digest.update(weights.contiguous().numpy())
    model = getattr(model, "vision_model", model)
    if model.main_input_name != "pixel_values":
        raise ValueError("it is not a vision model")
    # Only the preprocessor's numbers are read: its classes need torchvision.
    reader = transformers.ImageProcessingMixin.get_image_processor_dict
    try:
        preparation = reader(name, local_files_only=local_files_only)[0]
    except OSError:
        if local_files_only:
            raise
        preparation = {"size": getattr(model.config, "image_size", None)}
    return Embedder(model.to(device), preparation, digest.hexdigest()[:16])


def _input_side(preparation: dict[str, Any]) -> int:
    size = preparation.get("crop_size") or preparation.get("size")
    if isinstance(size, dict):
        size = size.get("height") or size.get("shortest_edge")
    return size if isinstance(size, int) else USUAL_SIDE


@contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    """Keeps the library's load report and progress bars out of the output of every query."""
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
