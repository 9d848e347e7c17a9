"""A study's data and results, the stages that make them, and their pages, imports, exports and API."""
