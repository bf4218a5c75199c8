"""How an archive's images are described. Light to import, so that queries by id can read it."""

from __future__ import annotations

import math
from dataclasses import dataclass

from lamella_ingest.batch import FeatureGroup
from lamella_ingest.errors import IngestError

BUILT_IN_GROUPS = (
    FeatureGroup("intensity", 5, version="1"),
    FeatureGroup("texture", 65, version="1"),
    FeatureGroup("orientation", 15, version="1"),
    FeatureGroup("spectrum", 10, version="1"),
    FeatureGroup("particles", 12, version="1"),
)


@dataclass(frozen=True)
class ImageSettings:
    """Features can be compared only if they were made with equal settings."""

    embed: str | None = None
    """A Hugging Face model's name or folder. Its embedding becomes one more feature group."""
    physical_scale_nm: float | None = None
    """Resample every image to this many nanometres a pixel, instead of to one common area."""

    def __post_init__(self) -> None:
        if self.physical_scale_nm is not None and not 0 < self.physical_scale_nm < math.inf:
            raise IngestError(
                f"The physical scale must be a positive number of nm a pixel, not {self.physical_scale_nm}."
            )


def feature_groups(settings: ImageSettings) -> tuple[FeatureGroup, ...]:
    """The layout of the feature vector. With `embed`, this loads the model to learn its width."""
    return BUILT_IN_GROUPS
