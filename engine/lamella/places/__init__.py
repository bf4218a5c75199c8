"""The search for places in images, on arrays of parts."""
