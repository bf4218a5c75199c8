"""The continuous planar flow and the ball map, on arrays. Only `gpu` imports torch."""
