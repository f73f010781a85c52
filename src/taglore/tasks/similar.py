"""Similar items, by topics, tags, users, words and meaning."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from taglore.answers.items import similar
from taglore.data import matrices
from taglore.data.catalog import Catalog
from taglore.data.lexicon import items_with_text
from taglore.data.matrices import Positions, Scores
from taglore.data.needs import ITEM_FEATURES
from taglore.data.terms import stems
from taglore.evaluation.examples import Neighbours
from taglore.evaluation.holdouts import Example, Holdout, Splits, has_times
from taglore.models import ITM
from taglore.ranking.rank import top_n
from taglore.ranking.scorer import ALL, Batch, Candidates, Query, Reason, Reasons
from taglore.signals.content import LSA, LatentUsers, PopularityMatch, TagCosine, TopicOverlap
from taglore.signals.cooccurrence import SharedLikes, SharedTaggers
from taglore.signals.embeddings import Embeddings
from taglore.signals.fitting import FitContext
from taglore.signals.signal import Context, State
from taglore.signals.words import TitleCosine, WordCosine, own_title_first
from taglore.tasks.blend import Coefficients
from taglore.tasks.task import Priors, Task, Variant

_PRIORS: Priors = {
    TopicOverlap: 0.2,
    TagCosine: 0.3,
    LSA: 0.15,
    SharedTaggers: 0.2,
    SharedLikes: 0.4,
    LatentUsers: 0.25,
    WordCosine: 4,
    Embeddings: 4,
    PopularityMatch: 0.05,
}
_OF_TEXTS: Priors = {WordCosine: 4, TitleCosine: 0.5, Embeddings: 4}
_FEEDBACK_ITEMS, _FEW_TAGS, _MOST_SUBJECTS = 10, 3, 3
# The share of the way from the baseline to a perfect score: for no belief, and for full belief.
_BARELY_ABOVE_CHANCE, _WELL_ABOVE_CHANCE = 0.05, 0.2
_MOST_TRUST_WITH_TEXTS = 0.3
_VALIDATION_EXAMPLES = 500  # each of which has up to 30 right answers
_TO_FIND_FEEDBACK = 0.01  # a weight


class Similar(Task):
    title, metric = "Similar items", "precision@10"
    needs, questions, models = (ITEM_FEATURES,), (similar,), (ITM,)
    variants = (
        Variant("default", "similar", _PRIORS),
        Variant(
            "text",
            "similar to a draft",
            {TagCosine: 0.6, **_OF_TEXTS},
            is_validated=False,
            settable=(*_OF_TEXTS,),
        ),
    )

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self.reads_text = "text" in self.blends

    @classmethod
    def priors(cls, variant: Variant, context: FitContext) -> dict[str, float]:
        """Where many people tag each item, its text has less of the say."""
        sizes = context.catalog.item_sizes
        share = (_FEW_TAGS / max(float(np.median(sizes)), _FEW_TAGS)) ** 0.5
        of_texts, weights = {kind.id for kind in _OF_TEXTS}, super().priors(variant, context)
        if variant.id == "text" and not of_texts & weights.keys():
            return {}
        return {name: w * share if name in of_texts else w for name, w in weights.items()}

    @classmethod
    def reliability(cls, score: float, baseline: float) -> float:
        """Shared users only stand in for likeness, and among few of them they are mostly chance."""
        skill = (score - baseline) / max(1 - baseline, 1e-9)
        return float(np.interp(skill, (_BARELY_ABOVE_CHANCE, _WELL_ABOVE_CHANCE), (0, 1)))

    @classmethod
    def most_trust(cls, context: FitContext) -> float:
        """People call two texts related for what they say, more than for who read them."""
        data = context.catalog.data
        return _MOST_TRUST_WITH_TEXTS if 2 * len(items_with_text(data)) > len(data.items) else 1

    @classmethod
    def holdouts(cls, splits: Splits) -> Iterator[Holdout]:
        """Train on part of the data, and ask for the items that the rest of it puts together."""
        if splits.by_time:
            is_timed = has_times(getattr(splits.data, splits.likes))
            train, future = splits.pairs(splits.likes if is_timed else "taggings", "similar")
            truth = Neighbours.of(train.data, matrices.audience(future), splits.fewest)
        elif truth := Neighbours.hold_out(splits.data, splits.random(), splits.fewest):
            train = Catalog(truth.train)
        if truth:
            judged = truth.judged[train.popularity[truth.judged] > 0]
            asked = splits.random().permutation(judged)[: splits.most]
            examples = [
                Example(Query.about(item, seen=np.array([item])), nearest, item)
                for item, nearest in truth.nearest(asked, judged, train.popularity)
            ]
            yield Holdout(train, examples, train.popularity, judged)

    @classmethod
    def validation(cls, context: FitContext) -> Iterator[Holdout]:
        for holdout in cls.holdouts(context.splits()):
            yield replace(holdout, examples=holdout.examples[:_VALIDATION_EXAMPLES])

    def weights(self, batch: Batch) -> list[Coefficients]:
        return [self.coefficients["default" if q.text is None else "text"] for q in batch]

    def score(self, batch: Batch, candidates: Candidates) -> Scores:
        rows = []
        for query in batch:
            if query.text is None and len(query.tags):
                rows.append(self._new_item(query)[candidates])
            else:
                scores = super().score(Batch([query]), candidates)[0]
                rows.append(own_title_first(self.signals, query, scores, candidates))
        return np.minimum(rows, 1)

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        """Tags come first, unless most items have them; then words, and then users."""

        def tidied(reasons: list[Reason]) -> list[Reason]:
            subjects = [reason for reason in reasons if reason.kind != "users"]
            subjects = [one for one in subjects if one.id not in self._usual_tags] or subjects
            tags = " ".join(one.label for one in subjects if one.kind == "tag").lower()
            subjects = [
                one
                for one in subjects
                if one.kind != "word" or stems(one.label.lower())[0] not in tags
            ]
            return subjects[:_MOST_SUBJECTS] + [one for one in reasons if one.kind == "users"]

        return [tidied(reasons) for reasons in super().reasons(query, answers)]

    @cached_property
    def _usual_tags(self) -> set[str]:
        is_usual = 2 * np.diff(self.catalog.tag_items.indptr) > len(self.catalog.data.items)
        return set(self.catalog.data.tags.names.filter(is_usual))

    def _new_item(self, query: Query) -> Scores:
        """Pseudo-relevance feedback: signals that cannot read tags score its nearest items."""
        weights = self.coefficients["default"]
        others = {n: own for n, own in weights.items() if "tags" in self.signals[n].ignores}
        by_tags = {name: own for name, own in weights.items() if name not in others}
        if not by_tags:  # by a user's weights, which tags must still enter
            by_tags = {TagCosine.id: (_TO_FIND_FEEDBACK, 0)}
        scores = self.blended([by_tags], Batch([query]), ALL)[0]
        nearest = top_n(scores, _FEEDBACK_ITEMS, scores > 0, self.catalog.popularity)
        return scores + self.blended([others], Batch([Query(nearest)]), ALL, scores > 0)[0]
