"""Fits a weighted sum of components to a scientist's groups."""
