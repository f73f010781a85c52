"""Splits, held-out examples, metrics and confidence intervals."""
