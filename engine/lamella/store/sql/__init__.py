"""Reads, checks and runs the SQL that users write."""
