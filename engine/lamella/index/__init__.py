"""What every index consists of, and its map from features to coordinates."""
