"""The distance between curves over the range of x that each pair shares."""
