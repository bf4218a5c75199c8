"""Synthetic data for `lamella demo`."""
