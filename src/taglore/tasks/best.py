"""The best items for a tag: PFSM's scores, with a plain count of what the tag's fans choose."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from taglore.answers.best import best
from taglore.data.matrices import Scores, shares
from taglore.data.needs import CHOICES
from taglore.evaluation.examples import answerable_fans
from taglore.evaluation.holdouts import Example, Holdout, Splits
from taglore.models import CPFSM, PFSM
from taglore.ranking.scorer import ALL, Batch, Candidates, Query
from taglore.signals.fans import FanVotes, PFSMQuality
from taglore.tasks.task import Task, Variant


class Best(Task):
    title, needs, questions = "Best items", (CHOICES,), (best,)
    models = PFSM, CPFSM  # the second is for `related_tags`
    transform = None  # a tag's scores are shares, so their size depends on its number of items
    sampled_by, bytes_a_cell = "user", 45
    variants = (Variant("default", "best", {PFSMQuality: 0.6, FanVotes: 0.4}),)

    @classmethod
    def holdouts(cls, splits: Splits) -> Iterator[Holdout]:
        """A tag's list should have what its fans went on to like."""
        train, held_out = splits.pairs(splits.likes, "best")
        items_of = cache(lambda tag: train.cells_of_tag(tag)[0])
        examples = [
            Example(
                Query(tags=np.array([tag]), seen=train.seen_by(user)), items, user, items_of(tag)
            )
            for user, tag, items in answerable_fans(
                train.data, held_out, splits.most, splits.random()
            )
        ]
        yield Holdout(train, examples, train.popularity, np.flatnonzero(train.item_sizes))

    def score(self, batch: Batch, candidates: Candidates) -> Scores:
        return shares(super().score(batch, ALL))[:, candidates]

    def score_chains(self, query: Query, candidates: Candidates) -> Scores:
        weights = self.blends["default"].weights
        items = self.catalog.cells_of_tag(query.tags[0])[0]
        parts = [weights[n] * one.score_chains(query, items) for n, one in self.signals.items()]
        found = np.zeros((max(map(len, parts)), len(self.catalog.data.items)), np.float32)
        found[:, items] = shares(sum(parts[1:], parts[0]))
        return found[:, candidates]

    def features(self, names: list[str], batch: Batch, candidates: Candidates) -> Scores:
        """Scaled alike, or a tag with many items would have only tiny shares to learn from."""
        features = super().features(names, batch, ALL)
        return features[..., candidates] / features.max(axis=(1, 2), keepdims=True)
