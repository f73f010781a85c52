"""The defaults beside the published models and a baseline, on held-out data."""

from taglore.evaluation.comparing import evaluate

__all__ = ["evaluate"]
