"""Answers that take in the events which a journal has had since the model was trained."""
