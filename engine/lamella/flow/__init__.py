"""The continuous planar flow, in torch, and the ball map."""
