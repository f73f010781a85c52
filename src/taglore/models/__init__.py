"""The published models, each usable on its own."""

from taglore.models.hdp import HDP
from taglore.models.hdpitm import HDPITM
from taglore.models.hybrid_plsa import HybridPLSA
from taglore.models.itm import ITM
from taglore.models.labeled_lda import LabeledLDA
from taglore.models.lda import LDA

__all__ = ["HDP", "HDPITM", "ITM", "LDA", "HybridPLSA", "LabeledLDA"]
