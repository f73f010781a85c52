"""The default answers: one module a question, and what they share."""
