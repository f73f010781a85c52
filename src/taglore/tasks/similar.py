"""Similar items, by topics, tags, users and words."""

from collections.abc import Iterator

import numpy as np

from taglore.answers.items import similar
from taglore.data import matrices
from taglore.data.catalog import Catalog
from taglore.data.matrices import Positions, Scores
from taglore.data.needs import ITEM_FEATURES
from taglore.evaluation.examples import Neighbours
from taglore.evaluation.holdouts import Example, Holdout, Splits, has_times
from taglore.models import ITM
from taglore.ranking.rank import top_n
from taglore.ranking.scorer import ALL, Batch, Candidates, Query, Reason, Reasons
from taglore.signals.content import LSA, PopularityMatch, TagCosine, TopicOverlap, WordCosine
from taglore.signals.cooccurrence import SharedLikes, SharedTaggers
from taglore.tasks.task import Priors, Task, Variant

_PRIORS: Priors = {
    TopicOverlap: 0.3,
    TagCosine: 0.15,
    LSA: 0.15,
    SharedTaggers: 0.2,
    SharedLikes: 0.4,
    WordCosine: 0.3,
    PopularityMatch: 0.05,
}
_FEEDBACK_ITEMS = 10


class Similar(Task):
    title, metric = "Similar items", "precision@10"
    needs, questions, models = (ITEM_FEATURES,), (similar,), (ITM,)
    variants = (Variant("default", "similar", _PRIORS),)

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

    def score(self, batch: Batch, candidates: Candidates) -> Scores:
        if not any(len(query.tags) for query in batch):
            return np.minimum(super().score(batch, candidates), 1)
        return np.minimum([self._new_item(query)[candidates] for query in batch], 1)

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        """Words are given only where no tag is shared, and users come last."""

        def tidied(reasons: list[Reason]) -> list[Reason]:
            if any(reason.kind == "tag" for reason in reasons):
                reasons = [reason for reason in reasons if reason.kind != "word"]
            return sorted(reasons, key=lambda reason: reason.kind == "users")

        return [tidied(reasons) for reasons in super().reasons(query, answers)]

    def _new_item(self, query: Query) -> Scores:
        """Pseudo-relevance feedback: signals that cannot read tags score its nearest items."""
        weights = self.blends["default"].weights

        def blended(asked: Query, *, by_tags: bool) -> Scores:
            total = np.zeros(len(self.catalog.data.items), np.float32)
            for name, signal in self.signals.items():
                if by_tags != ("tags" in signal.ignores):
                    total += np.float32(weights[name]) * signal.score(Batch([asked]), ALL)[0]
            return total

        scores = blended(query, by_tags=True)
        nearest = top_n(scores, _FEEDBACK_ITEMS, scores > 0, self.catalog.popularity)
        return scores + blended(Query(nearest), by_tags=False)
