"""The published models, each usable on its own."""

from typing import Any

from taglore.models.fsm.models import CPFSM, FFSM, PFSM
from taglore.models.itm.models import HDP, HDPITM, ITM, LDA, ContentITM
from taglore.models.labeled_lda.model import LabeledLDA
from taglore.models.model import Model, name_of
from taglore.models.plsa.model import HybridPLSA

__all__ = [
    "CPFSM",
    "FFSM",
    "HDP",
    "HDPITM",
    "ITM",
    "LDA",
    "PFSM",
    "ContentITM",
    "HybridPLSA",
    "LabeledLDA",
]

MODELS: dict[str, type[Model[Any]]] = {
    name_of(kind): kind
    for kind in (LDA, ITM, ContentITM, HDP, HDPITM, HybridPLSA, LabeledLDA, FFSM, PFSM, CPFSM)
}
