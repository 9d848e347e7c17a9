"""Situation and Behaviour: test items, the features chosen for them, and what the model answered."""
