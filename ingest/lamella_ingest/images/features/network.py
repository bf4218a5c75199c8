"""What a pretrained ResNet-18 sees in a picture: how much of each pattern, and its strongest instance."""

import numpy as np

from lamella_ingest.images.features.filters import TINY, Plane, Values
from lamella_ingest.images.resnet import ResNet

FRAME_PX = 288
# The last block is tuned to ImageNet's classes, and the one before carries over better.
BLOCK = "layer4.0"
# About the brightness and contrast of a photograph.
GREY, CONTRAST = 0.45, 0.2
FLATTEST = 1e-3


def network_features(network: ResNet, frame: Plane) -> list[Values]:
    """The roots of each channel's mean and of its maximum, as two vectors of length 1.

    The mean describes a texture. The maximum keeps a lone crack or pore, which the mean would dilute.
    """
    standard = (frame - frame.mean()) * (CONTRAST / (frame.std() + FLATTEST))
    (maps,) = network.maps(upright(standard) + GREY, BLOCK)
    pooled = (maps.mean(axis=(0, 1), dtype=np.float64), maps.max(axis=(0, 1)).astype(np.float64))
    return [np.sqrt(values / (values.sum() + TINY)) for values in pooled]


def upright(frame: Plane) -> Plane:
    """The same one of a picture's eight turns and mirror images, whichever it is given.

    The network tells up from down, and a specimen lies as it happens to. Lines come to run down the frame,
    and its darker sides go to the top and the left.
    """
    down, across = (np.abs(np.diff(frame, axis=axis)).mean(dtype=np.float64) for axis in (0, 1))
    frame = frame.T if down > across else frame
    profiles = (frame.mean(axis=axis, dtype=np.float64) for axis in (1, 0))
    rows, columns = (1 if each @ np.linspace(-1, 1, len(each)) >= 0 else -1 for each in profiles)
    return frame[::rows, ::columns]
