"""Removes from the features what a column, such as the detector or the batch, explains. Any index follows."""
