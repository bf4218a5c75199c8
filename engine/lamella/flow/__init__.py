"""The continuous planar flow and the ball map, on arrays. Only `train` and `likelihood` import torch."""
