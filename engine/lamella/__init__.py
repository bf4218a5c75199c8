"""Lamella: similarity search for scientific archives."""
