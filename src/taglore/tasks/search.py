"""Search by tags: query likelihood and ITM's topics, with popularity and the user's preferences."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice

import numpy as np

from taglore.answers.items import search
from taglore.data import matrices
from taglore.data.catalog import Catalog
from taglore.data.matrices import Positions, Scores
from taglore.data.needs import TAGGINGS, USERS
from taglore.evaluation.examples import Post, answerable_posts
from taglore.evaluation.holdouts import Example, Holdout, Splits
from taglore.models import ITM
from taglore.ranking.scorer import Batch, Candidates, Query
from taglore.signals.fitting import FitContext
from taglore.signals.query_likelihood import (
    RelevantPopularity,
    TagLikelihood,
    TopicLikelihood,
    TopicPreference,
    UserAffinity,
)
from taglore.tasks.task import Priors, Task, Variant

_PRIORS: Priors = {TagLikelihood: 0.8, TopicLikelihood: 0.6, RelevantPopularity: 1}
_USER_PRIORS: Priors = {
    TopicLikelihood: 0.5,
    RelevantPopularity: 0.5,
    TopicPreference: 0.4,
    UserAffinity: 2,
}
_VALIDATION_EXAMPLES = 500


class Search(Task):
    """The signals are logarithms, so the score is their weighted geometric mean."""

    title, metric, is_logarithmic = "Searches", "recall@10", True
    optional_needs = {"search for a user": (TAGGINGS, USERS)}  # noqa: RUF012
    needs, questions, models = (TAGGINGS,), (search,), (ITM,)
    variants = (
        Variant("default", "search", _PRIORS),
        Variant("user", "search for a user", _PRIORS | _USER_PRIORS, requires=(UserAffinity,)),
    )

    @classmethod
    def holdouts(cls, splits: Splits) -> Iterator[Holdout]:
        if splits.has_posts:
            train, held_out = splits.pairs("taggings", "search")
            posts = islice(answerable_posts(train.data, held_out, splits.random()), splits.most)
            return _of_posts(train, list(posts))
        return _of_hidden_tags(splits)

    @classmethod
    def validation(cls, context: FitContext) -> Iterator[Holdout]:
        return _of_posts(context.tag_split.train, context.tag_split.posts[:_VALIDATION_EXAMPLES])

    def weights(self, batch: Batch) -> list[Mapping[str, float]]:
        return [self.blends["default" if q.user is None else "user"].weights for q in batch]

    def score(self, batch: Batch, candidates: Candidates) -> Scores:
        return np.exp(super().score(batch, candidates)) * (self.catalog.item_sizes[candidates] > 0)


def _of_posts(train: Catalog, posts: list[Post]) -> Iterator[Holdout]:
    """A post's tags should find its item, among those that are new to its user."""
    for variant in "default", "user":
        examples = []
        for user, item, tags in posts:
            assert user is not None
            asker = user if variant == "user" and len(train.items_of(user)) else None
            query = Query(tags=tags, user=asker, seen=train.seen_by(user))
            examples.append(Example(query, np.array([item]), user))
        baseline = "tag match", partial(_tag_match, train)
        yield Holdout(train, examples, train.popularity, _tagged(train), variant, baseline=baseline)


def _of_hidden_tags(splits: Splits) -> Iterator[Holdout]:
    """Without posts, a tag should find the items that it was taken from."""
    train, held_out = splits.hidden_tags("search")
    hidden, examples = matrices.tag_counts(held_out).T.tocsr(), list[Example]()
    for tag in splits.random().permutation(np.flatnonzero(train.tag_sizes)).tolist():
        items, shown = matrices.row_of(hidden, tag)[0], matrices.row_of(train.tag_items, tag)[0]
        if len(items := np.setdiff1d(items[train.item_sizes[items] > 0], shown)):
            examples.append(Example(Query(tags=np.array([tag]), seen=shown), items, tag))
        if len(examples) == splits.most:
            break
    yield Holdout(train, examples, train.popularity, _tagged(train))


def _tagged(train: Catalog) -> Positions:
    return np.flatnonzero(train.item_sizes)


def _tag_match(train: Catalog, query: Query) -> Scores:
    """By how many of the tags an item has, and then by their uses."""
    uses = train.uses(query.tags)
    n_uses = uses.sum(axis=1)
    return (uses > 0).sum(axis=1, dtype=np.float32) + n_uses / (n_uses.max() + 1)
