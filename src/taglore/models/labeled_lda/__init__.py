"""Labeled LDA (Ramage, Hall, Nallapati and Manning)."""
