"""A round's agreement report: one list of figures, shown as pages, JSON and CSV."""
