"""SAEs, candidate features, their response families and the verdicts on them."""
