"""Finds what gives the labels away: a column, or a metric that has seen them."""
