"""The kinds of distance. Each fits, places and searches in its own folder."""
