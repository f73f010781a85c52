"""Search by tags or a typed query, with popularity and the user's preferences."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from taglore.answers.items import search
from taglore.data import matrices
from taglore.data.catalog import Catalog
from taglore.data.matrices import Mask, Positions, Scores
from taglore.data.needs import SEARCHABLE, TAGGINGS, USERS
from taglore.data.sparse_rows import rows_of
from taglore.data.terms import as_string
from taglore.evaluation.examples import Post, answerable_posts
from taglore.evaluation.holdouts import Example, Holdout, Splits
from taglore.models import ITM
from taglore.ranking.reasons import matching_tags
from taglore.ranking.scorer import ALL, Batch, Candidates, Query, Reasons
from taglore.signals.bm25 import BM25
from taglore.signals.embeddings import Embeddings
from taglore.signals.fitting import FitContext
from taglore.signals.query_likelihood import (
    LogSignal,
    RelevantPopularity,
    TagLikelihood,
    TopicLikelihood,
    TopicPreference,
    UserAffinity,
)
from taglore.signals.signal import Context, State
from taglore.signals.words import TitleCosine, own_title_first
from taglore.tasks.blend import Coefficients, exponential, total_weight, weighted_sum
from taglore.tasks.task import Priors, Task, Variant

_PRIORS: Priors = {TagLikelihood: 0.8, TopicLikelihood: 0.6, RelevantPopularity: 1}
_USER_PRIORS: Priors = {
    TopicLikelihood: 0.5,
    RelevantPopularity: 0.5,
    TopicPreference: 0.4,
    UserAffinity: 2,
}
_RELEVANCE: Priors = {Embeddings: 1, BM25: 0.4, TitleCosine: 0.1}  # of an item to a typed query
_FACTORS: Priors = {  # by which that is scaled, to these powers
    TagLikelihood: 0.6,
    TopicLikelihood: 0.3,
    RelevantPopularity: 0.1,
    TopicPreference: 0.08,
    UserAffinity: 0.2,
}
_RELEVANCE_OF_A_TAG = 0.05  # the least, for an item that has one of the query's
_NESTED = 0.9  # of the lowest score among the items with the tags themselves
_VALIDATION_EXAMPLES = 500


class Search(Task):
    """The signals of tags are logarithms, so the score is their weighted geometric mean."""

    title, metric, is_logarithmic = "Searches", "recall@10", True
    transform = staticmethod(exponential)
    optional_needs = {  # noqa: RUF012
        "search": (TAGGINGS,),
        "search for a user": (TAGGINGS, USERS),
        "search for a text": (SEARCHABLE,),
    }
    needs, questions, models = (SEARCHABLE,), (search,), (ITM,)
    variants = (
        Variant("default", "search", _PRIORS, (TagLikelihood,)),
        Variant("user", "search for a user", _PRIORS | _USER_PRIORS, (TagLikelihood, UserAffinity)),
        Variant(
            "text",
            "search for a text",
            _RELEVANCE | _FACTORS,
            (BM25,),
            is_validated=False,
            settable=(*_RELEVANCE,),
        ),
    )

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self.reads_text = "text" in self.blends

    @classmethod
    def priors(cls, variant: Variant, context: FitContext) -> dict[str, float]:
        """The factors are as strong with embeddings as without."""
        weights = super().priors(variant, context)
        relevance = {kind.id: weights[kind.id] for kind in _RELEVANCE if kind.id in weights}
        return weights | {name: w / sum(relevance.values()) for name, w in relevance.items()}

    @classmethod
    def most_trust(cls, context: FitContext) -> float:
        """Users' posts say little of searches for a catalogue's own tags, such as its genres."""
        rows = context.catalog.data.taggings
        return min(2 * rows["user"].count() / len(rows), 1) if "user" in rows and len(rows) else 1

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

    def weights(self, batch: Batch) -> list[Coefficients]:
        return [self.coefficients[_variant(query)] for query in batch]

    def candidates(self, query: Query) -> None:
        return None

    def score(self, batch: Batch, candidates: Candidates) -> Scores:
        return np.stack([self._scores(query)[candidates] for query in batch])

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        found = super().reasons(self._corrected(query), answers)
        for tag in query.tags.tolist():
            if len(under := self.catalog.nested_under(tag)):
                nested = matching_tags(self.catalog, Query(tags=under), answers)
                found = [more[:1] + own for more, own in zip(nested, found, strict=True)]
        return [sorted(reasons, key=lambda reason: reason.kind == "item") for reasons in found]

    def _scores(self, query: Query) -> Scores:
        if query.text is None:
            scores = np.exp(super().score(Batch([query]), ALL)[0]) * self._is_linked(query.tags)
            return self._with_nested(scores, query.tags)
        (weights,) = self.weights(batch := Batch([self._corrected(query)]))
        linear = {n: w for n, w in weights.items() if not isinstance(self.signals[n], LogSignal)}
        factors = {name: own for name, own in weights.items() if name not in linear}
        scale = 1 / (total_weight(linear) or 1)
        relevance, logs = (
            self.blended([weighted_sum((scale, own))], batch, ALL)[0] for own in (linear, factors)
        )
        least = _RELEVANCE_OF_A_TAG * self.catalog.uses(query.tags).any(axis=1)
        scores = relevance.clip(least.astype(np.float32), 1) * np.exp(logs)
        return own_title_first(self.signals, query, scores, ALL)

    def _with_nested(self, scores: Scores, tags: Positions) -> Scores:
        """An item with `software/mac` comes just after those with `software`."""
        nested = [self.catalog.nested_under(tag) for tag in tags.tolist()]
        if not any(map(len, nested)):
            return scores
        has_tag = self.catalog.uses(tags) > 0
        has_nested = np.stack([self.catalog.uses(own).any(axis=1) for own in nested], axis=1)
        is_exact, fits = has_tag.all(axis=1), (has_tag | has_nested).all(axis=1)
        level = _NESTED * (scores[is_exact].min() if is_exact.any() else max(scores.max(), _NESTED))
        return np.where(fits & ~is_exact, np.maximum(scores, np.float32(level)), scores)

    def _corrected(self, query: Query) -> Query:
        """An encoder forgives no typo."""
        words, meaning = self.signals.get(BM25.id), self.signals.get(Embeddings.id)
        if query.text is None or not (isinstance(words, BM25) and isinstance(meaning, Embeddings)):
            return query
        return replace(query, text=words.corrected(as_string(query.text), meaning.knows))

    def _is_linked(self, tags: Positions) -> Mask:
        """The items that share a tag with one that has any of these. Of others nothing is known."""
        marks, met = self.catalog.tag_counts, np.zeros(len(self.catalog.data.tags), np.float32)
        met[rows_of(marks, rows_of(self.catalog.tag_items, tags).columns).columns] = 1
        return marks @ met > 0


def _variant(query: Query) -> str:
    if query.text is not None:
        return "text"
    return "default" if query.user is None else "user"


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
