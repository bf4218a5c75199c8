"""One committed state of an archive in memory, and what a query refers to."""
