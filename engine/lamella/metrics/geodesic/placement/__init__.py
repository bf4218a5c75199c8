"""Joins new points to a built graph, by the rule that built it and with no retraining."""
