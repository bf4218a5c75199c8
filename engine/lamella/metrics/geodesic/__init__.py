"""`adaptive` and `laminar`: shortest paths over a neighbour graph."""
