"""Builds a metric from feature vectors, and places new vectors in it."""
