"""The persona manifold: its data, results and pages."""
