"""Agreement between raters, and between a judge and experts. docs/agreement.md gives the formulas."""
