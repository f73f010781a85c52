"""Tag suggestions, from an item's text, its tags and the user's habits."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from taglore.answers.suggest import batch_size_for, missing, suggest, words_of
from taglore.data.catalog import Catalog
from taglore.data.lexicon import has_texts, items_with_text
from taglore.data.matrices import Positions, Scores, row_of
from taglore.data.needs import TAGGINGS
from taglore.evaluation.examples import Post, posts_of
from taglore.evaluation.holdouts import (
    FEWEST_TO_LEARN_FROM,
    HELD_OUT_SHARE,
    Example,
    Holdout,
    Splits,
    ValidationSplits,
)
from taglore.evaluation.splits import by_text
from taglore.models import ITM, ContentITM, LabeledLDA
from taglore.models.itm.topic_model import TopicModel
from taglore.ranking.scorer import NONE, Batch, Candidates, Query, Reason, Reasons
from taglore.signals.embeddings import EmbeddingKNN, EmbeddingRidge, NameEmbedding
from taglore.signals.fitting import FitContext
from taglore.signals.letters import LetterSVM, NameLetters
from taglore.signals.posts import ItemKNN, ItemTags, ITMTags, UserPosts, UserTags
from taglore.signals.signal import Context, State
from taglore.signals.text import KeywordKNN, LabeledLDAShares, LinearSVM, TagName, TextKNN
from taglore.signals.title_votes import TitleKNN
from taglore.tasks.blend import Blend, Coefficients
from taglore.tasks.task import Priors, Task, Variant

_TEXT: Priors = {
    LinearSVM: 0.6,
    LabeledLDAShares: 0.1,
    TextKNN: 0.1,
    KeywordKNN: 0.12,
    TagName: 0.06,
    LetterSVM: 0.45,
    NameLetters: 0.2,
    EmbeddingRidge: 0.3,
    EmbeddingKNN: 0.1,
    NameEmbedding: 0.35,
}
_ITEM: Priors = {ItemTags: 0.45, ItemKNN: 0.2, ITMTags: 0.35}
_USER: Priors = {UserTags: 0.5, UserPosts: 0.3}
_TEXT_USER = _TEXT | {signal: weight / 3 for signal, weight in _USER.items()}
_TAGGED = {signal: weight / 3 for signal, weight in _TEXT.items()} | _ITEM
# Hidden tags are mostly common ones, and would teach that those are what an item lacks.
_NEW: Priors = {
    NameEmbedding: 1,
    NameLetters: 0.5,
    TagName: 0.2,
    EmbeddingKNN: 1.5,
    EmbeddingRidge: 1.5,
    TextKNN: 0.8,
    ItemKNN: 0.3,
}
_WHY_NEW = {
    NameEmbedding.id: "names what its text is about",
    **dict.fromkeys((NameLetters.id, TagName.id), "named in its text"),
    **dict.fromkeys((EmbeddingKNN.id, EmbeddingRidge.id, TextKNN.id), "common on similar texts"),
    ItemKNN.id: "common on items with similar tags",
    TitleKNN.id: "common on similar titles",
}
_SPECIFICITY = 8  # a power of the share of items that lack a tag
_FEWEST_ITEMS = 100  # so that in a small collection a few items make no tag common
_OWN_TAGS_FROM = 0.9
_LENIENCY = 0.04  # a power of the tag's size
_OF_TEXTS = LabeledLDA, ContentITM


class Suggest(Task):
    title, metric = "Tag suggestions", "nDCG@5"
    needs, questions, models = (TAGGINGS,), (suggest, missing), (LabeledLDA, ITM)
    pool_size = 5  # a post has few tags, so only the very top of a list matters
    variants = (
        Variant("text", "suggest from text", _TEXT, threshold=0.34),
        Variant("text_user", "suggest from text for a user", _TEXT_USER, (TextKNN, UserTags), 0.34),
        Variant("item", "suggest for an item", _TAGGED, threshold=0.28),
        Variant("item_user", "suggest for a user and item", _TAGGED | _USER, (UserTags,), 0.28),
        Variant("new", "absent tags", _NEW, threshold=0.25, is_validated=False, is_reported=False),
        Variant(
            "title",
            "title alone",
            {TitleKNN: 1},
            threshold=0.5,
            is_validated=False,
            is_reported=False,
        ),
    )

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self.batch_size, self._own = batch_size_for(context.catalog), context.signal(ItemTags)
        self._lexicon = (
            context.fitted(LabeledLDA).words.lexicon if context.has_signal(TextKNN) else None
        )
        self.ignores = () if self._lexicon else ("text",)

    @classmethod
    def holdouts(cls, splits: Splits) -> Iterator[Holdout]:
        if splits.has_posts:
            train, held_out = splits.pairs("taggings", "suggest")
            posts = posts_of(held_out, splits.most, splits.random())
            yield replace(_holdout("item_user", train, posts), models=TopicModel)
        else:
            train, held_out = splits.hidden_tags("suggest")
            posts = posts_of(held_out, splits.most, splits.random(), by_user=False)
            posts = [post for post in posts if train.item_sizes[post.item]]
            yield replace(_holdout("item", train, posts, new_only=True), models=TopicModel)
        if has_texts(splits.data):
            if not splits.by_time:
                random = splits.random(for_split=True)
                rest, held_out = by_text(splits.data, HELD_OUT_SHARE, splits.most, random)
                train = Catalog(rest)
            with_text = set(items_with_text(splits.data))
            posts = posts_of(held_out, len(splits.data.items), splits.random(), by_user=False)
            posts = [p for p in posts if p.item in with_text and not train.item_sizes[p.item]]
            if has_texts(train.data):
                yield replace(_holdout("text", train, posts[: splits.most]), models=_OF_TEXTS)

    @classmethod
    def validation(cls, context: FitContext) -> Iterator[Holdout]:
        split, has_posts = context.tag_split, _has_posts(context)
        train, n_words = split.train, np.zeros(len(context.catalog.data.items))
        if context.has_model(LabeledLDA):
            n_words = np.diff(context.fitted(LabeledLDA).words.lexicon.counts.indptr)
        of_items = split.latest_posts if has_posts else split.hidden_tags
        for variant, posts in {
            "text": split.new_items,
            "text_user": split.posts_of_new_items,
            "item": [post._replace(user=None) for post in of_items if train.item_sizes[post.item]],
            "item_user": split.latest_posts,
        }.items():
            posts = posts[: ValidationSplits.most]
            posts = [
                p for p in posts if _variant(train, p.item, p.user, n_words[p.item]) == variant
            ]
            yield _holdout(variant, train, posts, new_only=variant == "item" and not has_posts)

    @classmethod
    def fit(cls, context: FitContext, previous: State | None) -> State | None:
        """Hidden tags say nothing of how far to trust an item's own, so then those come first."""
        own_first = (
            previous["own_first"] if previous else not _has_posts(context.sample(cls.sampled_by))
        )
        return (super().fit(context, previous) or {}) | {
            "own_first": own_first,
            "leniency": _LENIENCY,
        }

    def weights(self, batch: Batch) -> list[Coefficients]:
        return [blend.coefficients for blend in batch.cached(self._blends)]

    def thresholds(self, batch: Batch) -> list[Scores]:
        return [(blend.threshold or 0) * self._leniency for blend in batch.cached(self._blends)]

    def score(self, batch: Batch, candidates: Candidates) -> Scores:
        total = super().score(batch, candidates)
        if (are_new := np.array([[query.new_only] for query in batch])).any():
            total = np.where(are_new, total * self._specificity[candidates], total)
        if self.state["own_first"]:
            own = self._own.score(batch, candidates)
            first = _OWN_TAGS_FROM + (1 - _OWN_TAGS_FROM) * own
            total = np.where(own > 0, first, np.minimum(total, _OWN_TAGS_FROM))
        return np.minimum(total, 1)

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        """Only `missing` shows any, and it asks about one tag at a time."""
        if not query.new_only or len(answers) > 1:
            return [[] for _ in answers]
        (weights,) = self.weights(batch := Batch([query]))
        names = [name for name in _WHY_NEW if name in weights and name in self.signals]
        if not names:
            return [[] for _ in answers]
        parts = self.features(names, batch, answers)[0].T * [sum(weights[n]) for n in names]
        leading = ([names[i] for i in np.argsort(-row) if row[i] > row.max() / 3] for row in parts)
        phrases = (dict.fromkeys(_WHY_NEW[name] for name in own) for own in leading)
        return [[Reason("evidence", None, phrase) for phrase in own] for own in phrases]

    @cached_property
    def _specificity(self) -> Scores:
        n_items = max(int(np.count_nonzero(self.catalog.item_sizes)), _FEWEST_ITEMS)
        shares = np.diff(self.catalog.tag_items.indptr) / (n_items + 1)
        factors = (1 - shares) ** _SPECIFICITY * np.where(self.catalog.is_personal, 0.1, 1)
        return factors.astype(np.float32)

    @cached_property
    def _leniency(self) -> Scores:
        """A factor for each tag's threshold, since even a right rare tag seldom scores high."""
        sizes = np.maximum(np.diff(self.catalog.tag_items.indptr), 1)
        typical = np.exp(np.average(np.log(sizes), weights=sizes))
        return (np.minimum(sizes / typical, 1) ** self.state["leniency"]).astype(np.float32)

    def _blends(self, batch: Batch) -> list[Blend]:
        n_words = np.zeros(len(batch))
        if self._lexicon:
            n_words = np.diff(batch.cached(words_of, self._lexicon).indptr)
        if LetterSVM.id in self.signals:  # which reads words that are new, too
            n_words = n_words + [bool(query.text) for query in batch]
        return [self._blend(query, length) for query, length in zip(batch, n_words, strict=True)]

    def _blend(self, query: Query, n_words: float) -> Blend:
        if query.user is None:
            is_bare = query.item is not None and not self.catalog.item_sizes[query.item]
            for name, applies in ("title", is_bare), ("new", query.new_only):
                if applies and name in self.blends:
                    return self.blends[name]
        return self.blends[_variant(self.catalog, query.item, query.user, n_words)]


def _variant(catalog: Catalog, item: int | None, user: int | None, n_words: float) -> str:
    """A user alone is treated as if with an item."""
    subject = "item" if not n_words or (item is not None and catalog.item_sizes[item]) else "text"
    return f"{subject}_user" if user is not None and catalog.is_tagger[user] else subject


def _has_posts(context: FitContext) -> bool:
    """Whether enough users' posts on tagged items can be held out."""
    sizes, posts = context.tag_split.train.item_sizes, context.tag_split.latest_posts
    return bool(sum(sizes[post.item] > 0 for post in posts) >= FEWEST_TO_LEARN_FROM)


def _holdout(variant: str, train: Catalog, posts: list[Post], *, new_only: bool = False) -> Holdout:
    examples = []
    for user, item, tags in posts:
        shown = row_of(train.tag_counts, item)[0] if new_only else NONE
        if len(wanted := np.setdiff1d(tags, shown)):
            query = Query.about(item, user=user, seen=shown)
            examples.append(Example(query, wanted, item if user is None else user))
    return Holdout(train, examples, train.tag_popularity, variant=variant, has_thresholds=True)
