"""The published models, each usable on its own."""

from taglore.models.itm import ITM
from taglore.models.lda import LDA

__all__ = ["ITM", "LDA"]
