"""The vocabulary's own structure: which tags are the same, and which are broader."""

from functools import cached_property

import numpy as np

from taglore.answers.proposals import proposals
from taglore.answers.vocabulary import Match, broader, narrower, synonyms
from taglore.data.needs import TAGGINGS
from taglore.signals.fitting import FitContext
from taglore.signals.hierarchy import Hierarchy
from taglore.signals.signal import Context, State
from taglore.signals.synonymy import Synonymy
from taglore.signals.tag_meaning import TagMeaning
from taglore.tasks.task import Task

_LEAST_FOR_A_MERGE, _LEAST_FOR_A_PARENT, _MOST_CHILDREN = 0.9, 0.7, 1000


class Tidy(Task):
    """No collection says which of its tags are synonyms, so there are no weights to learn."""

    title, needs = "Synonyms and proposals", (TAGGINGS,)
    questions = synonyms, broader, narrower, proposals

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        meaning = context.signal(TagMeaning) if context.has_signal(TagMeaning) else None
        self._synonymy = Synonymy(context.catalog, meaning)
        self._hierarchy = Hierarchy(context.catalog, self._synonymy, meaning)

    @classmethod
    def fit(cls, context: FitContext, previous: State | None) -> State | None:
        context.has_signal(TagMeaning)  # which fits it
        return super().fit(context, previous)

    def synonyms(self, tag: int) -> list[Match]:
        return self._synonymy.of(tag)

    def broader(self, tag: int) -> list[Match]:
        return self._hierarchy.broader(tag)

    def narrower(self, tag: int) -> list[Match]:
        return self._hierarchy.narrower(tag)

    def merges(self) -> list[Match]:
        return self._synonymy.merges(_LEAST_FOR_A_MERGE)

    def parents(self) -> list[Match]:
        return self._parents

    @cached_property
    def _parents(self) -> list[Match]:
        """The best of each common tag that has none yet, and that is not about to be merged."""
        going, stated = {match.tag for match in self.merges()}, self.catalog.tag_tree.parents
        same = {frozenset(m[1:3]) for m in self._synonymy.likely if m.score > _LEAST_FOR_A_PARENT}
        sizes, found = np.diff(self.catalog.tag_items.indptr), []
        common = np.argsort(-sizes, kind="stable")[: min(_MOST_CHILDREN, (sizes > 1).sum())]
        for tag in (tag for tag in common.tolist() if tag not in going and tag not in stated):
            matches = (one for one in self.broader(tag) if one.other not in going)
            best = next((one for one in matches if frozenset(one[1:3]) not in same), None)
            if best and best.score >= _LEAST_FOR_A_PARENT:
                found.append(best)
        return found
