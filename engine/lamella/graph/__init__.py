"""Sparse graphs and shortest paths, on arrays."""
