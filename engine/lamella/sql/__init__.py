"""Lamella's questions as SQL functions. Each parses its arguments and calls `Archive`."""
