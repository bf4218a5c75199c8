"""Pictures of a stored metric. Needs the `plot` extra."""
