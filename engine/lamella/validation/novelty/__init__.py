"""How unlike a reference an item is: for `match`, `outliers`, `predict` and `screen`."""
