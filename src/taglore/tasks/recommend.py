"""Recommendations: EASE, with hybrid PLSA, tags, similar users and popularity."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from taglore.answers.items import recommend
from taglore.data.matrices import Positions, Scores
from taglore.data.needs import AUDIENCE
from taglore.evaluation.holdouts import Holdout, Splits, held_out_likes
from taglore.models import HybridPLSA
from taglore.ranking.scorer import Batch, Candidates, Query, Reasons
from taglore.signals.collaborative import (
    PLSA,
    EmbeddingProfile,
    LinkedPopularity,
    TagProfile,
    UserKNN,
)
from taglore.signals.ease import Ease
from taglore.signals.fitting import FitContext
from taglore.tasks.blend import Coefficients
from taglore.tasks.task import Task, Variant

_NEWCOMERS_ITEMS = 2
_VALIDATION_EXAMPLES, _NEWCOMER_EXAMPLES = 600, 400
_NO_WEIGHT = np.zeros(2)
_OFF_SUBJECT = 0.75


class Recommend(Task):
    title, batch_size = "Recommendations", Ease.batch_size
    needs, questions, models = (AUDIENCE,), (recommend,), (HybridPLSA,)
    variants = (
        Variant(
            "default",
            "recommend",
            {
                Ease: 0.7,
                PLSA: 0.04,
                TagProfile: 0.04,
                EmbeddingProfile: 0.1,
                UserKNN: 0.04,
                LinkedPopularity: 0.18,
            },
        ),
        # From one or two items EASE mostly finds their obscure twins.
        Variant(
            "newcomer",
            "recommend for a newcomer",
            {
                Ease: 0.05,
                PLSA: 0.2,
                TagProfile: 0.25,
                EmbeddingProfile: 0.25,
                UserKNN: 0.3,
                LinkedPopularity: 0.2,
            },
        ),
    )

    @classmethod
    def holdouts(cls, splits: Splits) -> Iterator[Holdout]:
        yield held_out_likes(splits)

    @classmethod
    def validation(cls, context: FitContext) -> Iterator[Holdout]:
        holdout, newcomers = held_out_likes(splits := context.splits()), []
        yield replace(holdout, examples=holdout.examples[:_VALIDATION_EXAMPLES])
        for example in holdout.examples[:_NEWCOMER_EXAMPLES]:
            own = splits.random().permutation(holdout.train.items_of(example.group))
            query = Query(np.sort(own[:_NEWCOMERS_ITEMS]), seen=example.query.seen)
            newcomers.append(example._replace(query=query))
        yield replace(holdout, examples=newcomers, variant="newcomer")

    def weights(self, batch: Batch) -> list[Coefficients]:
        """Between a newcomer's and the usual ones, which the median user's items earn in full."""
        usual, first = (self.blends[name].coefficients for name in ("default", "newcomer"))
        sizes = np.array([self._n_items(query) + len(query.tags) for query in batch])
        shares = (sizes - _NEWCOMERS_ITEMS) / max(self._median_size - _NEWCOMERS_ITEMS, 1)
        return [
            {
                name: (1 - share) * first.get(name, _NO_WEIGHT)
                + share * usual.get(name, _NO_WEIGHT)
                for name in self.signals
            }
            for share in shares.clip(0, 1).tolist()
        ]

    def score(self, batch: Batch, candidates: Candidates) -> Scores:
        total = super().score(batch, candidates)
        for row, query in zip(total, batch, strict=True):
            if len(query.tags):
                row *= self._on_subject(query)[candidates]
        return np.minimum(total, 1)

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        found = super().reasons(query, answers)
        return [sorted(reasons, key=lambda reason: reason.kind) for reasons in found]

    def _on_subject(self, query: Query) -> Scores:
        """A factor that lowers the items without the query's tags, the more those are of the query.

        The signals see a tag only as the items that have it, and those link to every famous one.
        """
        weights = self.catalog.tag_weights[:, query.tags].toarray()
        usual = np.array([np.median(column[column > 0]) for column in weights.T])
        share = len(query.tags) / (len(query.tags) + self._n_items(query))
        return 1 - _OFF_SUBJECT * share**2 * (1 - np.minimum((weights / usual).max(axis=1), 1))

    def _n_items(self, query: Query) -> int:
        return len(query.items) + (
            0 if query.user is None else int(self.catalog.n_items[query.user])
        )

    @cached_property
    def _median_size(self) -> float:
        return float(np.median(self.catalog.n_items[self.catalog.n_items > 0]))
