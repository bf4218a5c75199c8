"""Finds copies: of images by their pictures, of rows by their cells, of curves by a gap in the distances."""
