"""The gallery: a local page for searching an archive and teaching it. Needs the extra `web`."""
