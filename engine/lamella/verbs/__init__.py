"""One file a question. Each takes a snapshot and returns a result."""
