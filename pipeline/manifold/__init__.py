"""The geometry of persona vectors, after PersonaManifold (arXiv 2609.34571). NumPy in and out, and no torch."""
