"""One module a question, the cheap signals that they draw on, and blending."""
