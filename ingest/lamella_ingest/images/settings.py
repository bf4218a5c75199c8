"""How an archive's images are described. Light to import, so that queries by id can read it."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from lamella_ingest.batch import FeatureGroup
from lamella_ingest.errors import IngestError
from lamella_ingest.images.weights import RESNET_18, RESNET_50, Weights

VERSION = "3"
"""Raise it whenever the same image would give other features."""

# The largest resolves fine lamellae and bounds the time; the smallest still holds four octaves.
SMALLEST_FRAME_PX, LARGEST_FRAME_PX = 128, 384


def _group(name: str, width: int, influence: float) -> FeatureGroup:
    """`influence` is the spread of the whole group after standardising, however many entries it has."""
    return FeatureGroup(name, width, weight=influence / math.sqrt(width), version=VERSION)


# A group counts half where it follows the microscope as much as the specimen (brightness, sharpness,
# magnification), or partly repeats `texture`.
BUILT_IN_GROUPS = (
    _group("intensity", 9, 0.5),
    _group("texture", 144, 1.0),
    _group("polarity", 32, 0.5),
    _group("orientation", 18, 1.0),
    _group("straightness", 18, 1.0),
    _group("spectrum", 12, 0.5),
    _group("particles", 14, 0.5),
    _group("elongation", 12, 1.0),
)
# Standardised, the drift of white balance in a collection of one colour would count as much as straw against
# blue does in another. With this weight, those two are about as far apart as two unrelated textures.
COLOUR_GROUP = FeatureGroup("colour", 20, True, 8.0, f"absolute {VERSION}")


def _network_groups(weights: Weights, **groups: tuple[int, float]) -> tuple[FeatureGroup, ...]:
    """From each group's width and influence."""
    return tuple(
        FeatureGroup(name, width, True, influence / math.sqrt(width), f"{VERSION} {weights.sha256[:16]}")
        for name, (width, influence) in groups.items()
    )


NETWORK_GROUPS: dict[str | None, tuple[FeatureGroup, ...]] = {
    RESNET_50.name: _network_groups(RESNET_50, motifs=(512, 1.5), patterns=(512, 3), details=(1024, 5)),
    RESNET_18.name: _network_groups(RESNET_18, patterns=(512, 2), details=(512, 2)),
}
"""ResNet-18 serves only the collections that were described with it."""


@dataclass(frozen=True)
class ImageSettings:
    """Features can be compared only if they were made with equal settings.

    A default is what holds for a stored collection that lacks the setting. `renewed` gives today's.
    """

    embed: str | None = None
    """A Hugging Face model's name or folder. Its embedding becomes one more feature group."""
    physical_scale_nm: float | None = None
    """Resample every image to this many nanometres a pixel, instead of to one common area."""
    frame_px: int = LARGEST_FRAME_PX
    """The side of a square with that common area. `describe.fit_frame` chooses it for an archive."""
    network: str | None = None
    """The name of the pretrained network that gives `NETWORK_GROUPS`. None for the model-free ones alone."""
    colour: bool = False
    """Whether colours count, in the features, the parts and the search for copies."""
    ignores_marks: bool = False
    """Whether borders and scale bars are taken out before a picture is described."""

    def renewed(self) -> ImageSettings:
        """With all that has been added since. Settings that are up to date stay as they are."""
        network = self.network and RESNET_50.name
        return replace(
            self, network=network, colour=self.colour or not self.ignores_marks, ignores_marks=True
        )

    def as_stored(self) -> dict[str, Any]:
        """Without the later settings that are off, since collections from before them lack those keys."""
        later = ("network", "colour", "ignores_marks")
        return {key: value for key, value in asdict(self).items() if value or key not in later}

    def __post_init__(self) -> None:
        if self.physical_scale_nm is not None and not 0 < self.physical_scale_nm < math.inf:
            raise IngestError(
                f"The physical scale must be a positive number of nm a pixel, not {self.physical_scale_nm}."
            )
        if self.embed and (folder := Path(self.embed).expanduser()).is_dir():
            # An archive keeps its settings, and is later queried from other directories.
            object.__setattr__(self, "embed", str(folder.resolve()))


def feature_groups(settings: ImageSettings, device: str | None = None) -> tuple[FeatureGroup, ...]:
    """The layout of the feature vector. With `embed`, this loads the model to learn its width."""
    groups = BUILT_IN_GROUPS + (COLOUR_GROUP,) * settings.colour + NETWORK_GROUPS.get(settings.network, ())
    if settings.embed is None:
        return groups

    from lamella_ingest.images.embedding import load_embedder

    embedder = load_embedder(settings.embed, device)
    # The embedding counts as much as the model-free groups together.
    weight = math.sqrt(sum(group.width * group.weight**2 for group in BUILT_IN_GROUPS) / embedder.width)
    version = f"{VERSION} {embedder.digest}"
    return (*groups, FeatureGroup("embedding", embedder.width, True, weight, version))
