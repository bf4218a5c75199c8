"""Fits a learned metric to labels, and tests it on held-out items."""
