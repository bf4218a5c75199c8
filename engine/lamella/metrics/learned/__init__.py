"""A weighted sum of components."""
