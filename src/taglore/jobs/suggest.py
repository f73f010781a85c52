"""The `suggest` job: Labeled LDA and ITM, blended with classifiers, neighbours and habits."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from taglore.answers.batches import bounded_slices
from taglore.answers.catalog import Catalog
from taglore.answers.ranking import Scores
from taglore.answers.suggest import Drafts
from taglore.data.matrices import row_of
from taglore.jobs.blending import FEWEST_QUESTIONS, Blend, Question
from taglore.jobs.effort import Effort
from taglore.jobs.job import Job, Stored
from taglore.jobs.signals.posts import PostSignals
from taglore.jobs.signals.texts import TextSignals
from taglore.jobs.workshop import Workshop
from taglore.models import ITM, LabeledLDA
from taglore.runtime.executor import in_threads
from taglore.validation.posts import Post

_METRIC = "nDCG@5"

_OF_TEXT = {
    "classifiers": 0.6,
    "labeled LDA": 0.1,
    "similar texts": 0.1,
    "key words": 0.12,
    "name": 0.08,
}
_OF_ITEM = {"item's tags": 0.45, "similar items": 0.2, "topics": 0.35}
_OF_USER = {"user's tags": 0.5, "user's similar posts": 0.3}
# By whether the item has tags or else only a text, and whether there is a user.
_NAMES = {
    (False, False): "suggest from text",
    (False, True): "suggest from text for a user",
    (True, False): "suggest for an item",
    (True, True): "suggest for a user and item",
}
_USUAL_CUTOFFS = {False: 0.36, True: 0.28}  # by whether the item has tags
_FAVOURITES = 5  # a post has few tags, so only the very top of a list matters
_MOST_QUESTIONS = 1000
_MOST_AT_ONCE, _SCORES_AT_ONCE = 50, 2**20  # each thread holds several arrays [post, tag]
_OWN_TAGS_FROM = 0.9


class Suggest(Job):
    """Scores tags for `answer_suggest`."""

    knows_users = True

    def __init__(self, evidence: "_Evidence", blends: dict[str, Blend], own_first: bool) -> None:
        self._evidence, self.blends, self._own_first = evidence, blends, own_first
        self.lexicon = evidence.lexicon

    @classmethod
    def fit(cls, workshop: Workshop) -> "Suggest":
        catalog = workshop.catalog
        texts = _text_signals(catalog, workshop.word_model(), workshop.effort)
        evidence, trial = _Evidence(catalog, workshop.topic_model(), texts), _Trial(workshop)
        blends = {
            name: workshop.blend(
                name,
                usual,
                partial(trial.questions, *kind, list(usual)),
                _METRIC,
                _USUAL_CUTOFFS[kind[0]],
            )
            for kind, name in _NAMES.items()
            if (usual := evidence.usual_weights(*kind))
        }
        earlier = workshop.earlier_jobs.get("suggest")
        return cls(evidence, blends, earlier._own_first if earlier else not trial.has_posts)

    def scores(self, drafts: Drafts) -> tuple[Scores, NDArray[np.floating]]:
        signals, kinds = self._evidence.signals(drafts), self._evidence.kinds(drafts)
        blends = [self.blends[_NAMES[kind]] for kind in kinds]
        total = np.zeros_like(own := signals["item's tags"])
        for name, scores in signals.items():
            total += np.array([[b.weights.get(name, 0)] for b in blends], np.float32) * scores
        if self._own_first:  # hidden tags say nothing of how far to trust those in plain view
            first = _OWN_TAGS_FROM + (1 - _OWN_TAGS_FROM) * own
            total = np.where(own > 0, first, np.minimum(total, _OWN_TAGS_FROM))
        return np.minimum(total, 1), np.array([blend.cutoff for blend in blends])

    def _own_state(self) -> dict[str, Any]:
        texts = self._evidence.texts
        return {"own_first": self._own_first, "texts": texts and texts.state()}

    @classmethod
    def _restored(cls, stored: Stored) -> "Suggest":
        catalog, models, blends, own = stored
        texts = own["texts"] and TextSignals.from_state(
            catalog, models["labeledlda"]._fitted.words, own["texts"]
        )
        return cls(_Evidence(catalog, models["itm"], texts), blends, own["own_first"])


class _Evidence:
    def __init__(self, catalog: Catalog, itm: ITM | None, texts: TextSignals | None) -> None:
        assert itm is not None  # or there would be no tags to suggest
        self.catalog, self.texts, self._topics = catalog, texts, itm._fitted.tag_chances
        self.lexicon, self._posts = texts.topics.lexicon if texts else None, PostSignals(catalog)
        taggings = catalog.data.taggings
        self._is_tagger = np.zeros(len(catalog.data.users), np.bool_)
        if "user" in taggings:
            self._is_tagger[taggings["user"].drop_nulls().to_numpy()] = True

    def usual_weights(self, has_tags: bool, has_user: bool) -> dict[str, float]:
        """Empty for a kind of question that cannot come up."""
        if (has_user and not self._is_tagger.any()) or not (has_tags or self.texts):
            return {}
        groups = ((_OF_TEXT, 0.5 if has_tags else 2, self.texts), (_OF_ITEM, 1, has_tags))
        return {
            name: weight * factor
            for weights, factor, applies in (*groups, (_OF_USER, 1 if has_tags else 0.4, has_user))
            for name, weight in weights.items()
            if applies
        }

    def kinds(self, drafts: Drafts) -> list[tuple[bool, bool]]:
        """Keys of `_NAMES`. A user alone is asked about as if with an item."""
        n_words = [0] * len(drafts.items) if drafts.words is None else np.diff(drafts.words.indptr)
        return [
            (
                not length or (item is not None and bool(self.catalog.item_sizes[item])),
                user is not None and bool(self._is_tagger[user]),
            )
            for item, user, length in zip(drafts.items, drafts.users, n_words, strict=True)
        ]

    def signals(self, drafts: Drafts) -> dict[str, Scores]:
        """[draft, tag]. One that no draft has the evidence for is left out, as it would be 0."""
        subjects = own = self._posts.own_tags(drafts.items)
        found, chances, is_tagged = {}, {"item's tags": own}, own.any(axis=1, keepdims=True)
        if self.texts and drafts.words is not None and drafts.words.nnz:
            found = self.texts.scores(drafts.words)
            subjects = np.where(is_tagged, own, np.square(found["key words"]))
        if is_tagged.any():
            chances["similar items"] = self._posts.similar_items(drafts.items, own)
        has_user = np.array([[user] for _, user in self.kinds(drafts)])
        if has_user.any():
            chances |= self._posts.of_users(drafts.users, subjects)
        if (is_known := is_tagged | has_user).any():
            chances["topics"] = self._topics.scores(drafts)[0] * is_known
        # A sum of roots favours the tags that several signals agree on, as a product would.
        return found | {name: np.sqrt(chance) for name, chance in chances.items()}


class _Trial:
    """Ask for the tags that the rehearsal has not seen."""

    def __init__(self, workshop: Workshop) -> None:
        self._workshop = workshop

    @cached_property
    def has_posts(self) -> bool:
        rehearsal = self._workshop.rehearsal
        sizes, posts = rehearsal.catalog.item_sizes, rehearsal.latest_posts
        return bool(sum(sizes[post.item] > 0 for post in posts) >= FEWEST_QUESTIONS)

    def questions(self, has_tags: bool, has_user: bool, names: list[str]) -> Iterator[Question]:
        rehearsal = self._workshop.rehearsal
        sizes = rehearsal.catalog.item_sizes
        if not has_tags:
            posts = rehearsal.posts_of_new_items if has_user else rehearsal.new_items
        elif has_user:
            posts = rehearsal.latest_posts
        else:
            posts = rehearsal.latest_posts if self.has_posts else rehearsal.hidden_tags
            posts = [post._replace(user=None) for post in posts if sizes[post.item]]
        if len(posts) < FEWEST_QUESTIONS:
            return
        evidence, posts = self._evidence, posts[:_MOST_QUESTIONS]
        is_hidden = has_tags and not has_user and not self.has_posts

        def ask(batch: Sequence[Post]) -> list[Question]:
            drafts = Drafts.of(evidence.lexicon, [p.item for p in batch], [p.user for p in batch])
            found = evidence.signals(drafts)
            absent = np.zeros_like(found["item's tags"])
            signals = np.stack([found.get(name, absent) for name in names], axis=1)
            questions = []
            for post, by_signal, kind in zip(batch, signals, evidence.kinds(drafts), strict=True):
                baseline, relevant = evidence.catalog.tag_popularity.copy(), absent[0] > 0
                relevant[post.tags] = kind == (has_tags, has_user)
                if is_hidden:
                    shown = row_of(evidence.catalog.tag_counts, post.item)[0]
                    by_signal[:, shown] = baseline[shown] = -1
                questions.append(Question(by_signal, baseline, relevant, favourites=_FAVOURITES))
            return questions

        n_tags = len(evidence.catalog.data.tags)
        batches = bounded_slices(posts, n_tags, _SCORES_AT_ONCE, _MOST_AT_ONCE)
        for questions in in_threads(ask, batches, self._workshop.effort.threads):
            yield from questions

    @cached_property
    def _evidence(self) -> _Evidence:
        rehearsal, effort = self._workshop.rehearsal, self._workshop.effort
        catalog = rehearsal.catalog
        words = self._workshop.word_model()
        if words is not None:
            words = effort.word_model(catalog, trial_of=words)
        return _Evidence(catalog, rehearsal.topic_model, _text_signals(catalog, words, effort))


def _text_signals(catalog: Catalog, model: LabeledLDA | None, effort: Effort) -> TextSignals | None:
    return None if model is None else TextSignals.fit(catalog, model._fitted.words, effort)
