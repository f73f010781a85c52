"""Holding data out, and scoring answers against it."""
