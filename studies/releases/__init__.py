"""Named, frozen copies of a study's datasets."""
