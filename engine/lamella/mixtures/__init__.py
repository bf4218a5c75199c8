"""Explains a spectrum as a sum of a few references."""
