"""Chooses between the CPU and a GPU."""

import shutil

from lamella_ingest.errors import IngestError


def usable_device(device: str | None) -> str:
    """CUDA where it is present, unless the caller chooses."""
    if device not in (None, "cpu", "cuda"):
        raise IngestError(f"There is no device {device!r}. Choose cpu or cuda.")
    # Importing torch takes seconds, so first look for NVIDIA's driver.
    if device == "cpu" or (device is None and not shutil.which("nvidia-smi")):
        return "cpu"

    import torch

    if device and not torch.cuda.is_available():
        raise IngestError("There is no device 'cuda' here: torch finds no GPU. Choose cpu.")
    return "cuda" if torch.cuda.is_available() else "cpu"
