"""Turns files into Arrow batches. Import the reader you need: each loads its own libraries."""
