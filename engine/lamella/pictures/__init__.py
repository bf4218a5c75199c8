"""Items as pictures: thumbnails, sparklines, overlays and contact sheets."""
