"""Where torch computes."""

from lamella_ingest.errors import IngestError


def usable_device(device: str | None) -> str:
    """CUDA where it is present, unless the caller chooses."""
    import torch

    present = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]
    if device not in (None, *present):
        raise IngestError(f"There is no device {device!r} here. Choose {' or '.join(present)}.")
    return device or present[-1]
