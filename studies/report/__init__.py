"""One page with both papers' tables and figures for a study, and the comparison of two studies."""
