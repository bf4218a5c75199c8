"""Work over a whole archive: clusters, scores, descriptions and exports."""
