"""The ranges within which the samplers' arithmetic is sound."""

SMALLEST_PRIOR, LARGEST_PRIOR = 1e-9, 1e6  # products of such stay well inside float32
MOST_LABELS = 4096  # topics, or interests
