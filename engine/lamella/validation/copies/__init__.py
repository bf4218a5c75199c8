"""Finds copies: of images by their pictures, of rows by their cells, of anything by a gap."""
