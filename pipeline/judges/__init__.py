"""Judges say whether a response family is coherent and shifts monotonically with alpha (triad paper, eq. 8)."""
