"""Situation and Behaviour: what a model chooses under steering (triad paper, sections 4.3 and 4.4)."""
