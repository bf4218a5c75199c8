"""Curves: one a row, one a column, in long form, or one a file."""
