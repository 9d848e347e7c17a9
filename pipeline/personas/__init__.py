"""Runs a model as personas. Their geometry, which needs no model, is in `pipeline.manifold`."""
