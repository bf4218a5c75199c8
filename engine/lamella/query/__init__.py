"""Searches over a stored metric."""
