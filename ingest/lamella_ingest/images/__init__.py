"""Reads micrographs, measures them and describes each by a feature vector."""
