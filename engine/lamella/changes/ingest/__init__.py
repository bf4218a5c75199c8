"""From what the readers yield to stored items."""
