"""A whole signal: items whose ids start alike are similar."""

import numpy as np

from taglore.ranking.scorer import Reason
from taglore.signals.signal import Signal


class SameInitial(Signal):
    id, label = "same_initial", "initials"

    @classmethod
    def fit(cls, context):
        return {"initials": np.array([ord(name[0]) for name in context.catalog.data.items.listed])}

    def score(self, batch, candidates):
        initials = self.state["initials"]
        return np.array([np.isin(initials[candidates], initials[q.items]) for q in batch], "f")

    def reasons(self, query, answers):
        is_same = np.isin(self.state["initials"][answers], self.state["initials"][query.items])
        return [[Reason("initial", None, "same initial")] * same for same in is_same.tolist()]
