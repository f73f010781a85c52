"""The published models, each usable on its own."""

from taglore.models.cpfsm import CPFSM
from taglore.models.ffsm import FFSM
from taglore.models.hdp import HDP
from taglore.models.hdpitm import HDPITM
from taglore.models.hybrid_plsa import HybridPLSA
from taglore.models.itm import ITM
from taglore.models.labeled_lda import LabeledLDA
from taglore.models.lda import LDA
from taglore.models.pfsm import PFSM

__all__ = ["CPFSM", "FFSM", "HDP", "HDPITM", "ITM", "LDA", "PFSM", "HybridPLSA", "LabeledLDA"]
