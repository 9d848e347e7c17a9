"""Starting a study: from a preset, or as the clone of another."""
