"""Tagging data in memory: the three tables, their vocabularies, and their tokens."""
