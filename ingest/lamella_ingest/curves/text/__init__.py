"""The general reader of text exports. It accounts for every run of numbers, or refuses the file."""
