"""Parts: a short code for each cell of a grid over an image, by which places are compared."""
