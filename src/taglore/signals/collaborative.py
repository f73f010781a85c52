"""How well an item suits a user's profile. Each is 1 for the best item that they have not seen."""

import numpy as np
from scipy.sparse import csr_array

from taglore.data import matrices
from taglore.data.matrices import Positions, Scores, rows_of
from taglore.data.needs import AUDIENCE, TAGGINGS, TITLES_OR_TEXTS, Need
from taglore.models import HybridPLSA
from taglore.ranking.rank import top_n
from taglore.ranking.reasons import shared_tags
from taglore.ranking.scorer import ALL, Batch, DenseScorer, Query, Reasons
from taglore.signals.ease import Ease, linked_popularity, relative_to_best
from taglore.signals.embeddings import Embeddings, beyond_chance
from taglore.signals.fitting import FitContext
from taglore.signals.signal import Context, Signal, State
from taglore.signals.words import TitleCosine, WordCosine

_TAGS_SHOWN, _PROFILE_TERMS = 2, 100


class _ProfileSignal(Signal, DenseScorer):
    """It weighs a user's items as EASE was tuned to."""

    needs: tuple[Need, ...] = (AUDIENCE,)

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self._ease = context.signal(Ease)


class TagProfile(_ProfileSignal):
    """The TF-IDF weights of the item's tags against those of the profile's items."""

    id, label, needs = "tag_profile", "tags", (AUDIENCE, TAGGINGS)

    def score_all(self, batch: Batch) -> Scores:
        tags = self.catalog.tag_weights
        return relative_to_best((tags @ (tags.T @ batch.cached(self._ease.profiles))).T, batch)

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        own, strengths = query.liked(self._ease.preferences)
        places, tags, weights = rows_of(self.catalog.tag_weights, own)
        profile = np.bincount(tags, strengths[places] * weights, len(self.catalog.data.tags))
        return shared_tags(self.catalog, profile.astype(np.float32), answers, _TAGS_SHOWN)


class WordProfile(_ProfileSignal):
    """The same for the words of the texts, or failing that of the titles."""

    id, label, needs = "word_profile", "words", (AUDIENCE, TITLES_OR_TEXTS)

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self._words = context.signal(WordCosine if context.has_signal(WordCosine) else TitleCosine)

    @classmethod
    def fit(cls, context: FitContext) -> State | None:
        return {} if context.has_signal(WordCosine) or context.has_signal(TitleCosine) else None

    def score_all(self, batch: Batch) -> Scores:
        words, profiles = self._words.rows, batch.cached(self._ease.profiles).T
        scores = np.zeros(profiles.shape, np.float32)
        for row, profile in zip(scores, profiles, strict=True):
            places, terms, weights = rows_of(words, own := np.flatnonzero(profile))
            sums = np.bincount(terms, weights * profile[own][places], words.shape[1]).astype("f")
            best = np.sort(top_n(sums, _PROFILE_TERMS, sums > 0, sums))
            row += self._words.products((best, sums[best]), ALL)
        return relative_to_best(scores, batch)


class EmbeddingProfile(_ProfileSignal):
    """The meaning of the item's text against the mean of those of the profile's items."""

    id, label = "embedding_profile", "meaning"

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self._embeddings = context.signal(Embeddings)

    @classmethod
    def fit(cls, context: FitContext) -> State | None:
        return {} if context.has_signal(Embeddings) else None

    def score_all(self, batch: Batch) -> Scores:
        vectors, profiles = self._embeddings.items, csr_array(batch.cached(self._ease.profiles).T)
        cosines = matrices.cosines(matrices.whole_rows(profiles @ vectors), vectors)
        return relative_to_best(beyond_chance(cosines), batch)


class UserKNN(_ProfileSignal):
    """The items of other users, by the square of their similarity to the profile."""

    id, label = "user_knn", "like minds"

    def score_all(self, batch: Batch) -> Scores:
        users, profiles = self._ease.preferences, batch.cached(self._ease.profiles)
        item_scale = 1 / np.sqrt(1 + self.catalog.n_users.astype(np.float32)[:, None])
        n_items = np.diff(users.indptr).astype(np.float32)
        votes = np.square(users @ (profiles * item_scale)) / (1 + n_items[:, None])
        for column, query in enumerate(batch):
            if query.user is not None:
                votes[query.user, column] = 0
        return relative_to_best(((users.T @ votes) * np.sqrt(item_scale)).T, batch)


class LinkedPopularity(_ProfileSignal):
    """Popularity, as far as the item shares users or tags with the profile."""

    id, label = "linked_popularity", "popularity"

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        kinds: list[type[Signal]] = [Ease, TagProfile, EmbeddingProfile, UserKNN]
        self._linking = [context.signal(kind) for kind in kinds if context.has_signal(kind)]

    def score_all(self, batch: Batch) -> Scores:
        return linked_popularity(self.catalog, batch.cached(self.links), batch)

    def links(self, batch: Batch) -> Scores:
        return np.max([signal.score(batch, ALL) for signal in self._linking], axis=0)


class PLSA(_ProfileSignal):
    """Hybrid PLSA's P(item | user). It says nothing of a profile that links to no item."""

    id, label, is_evidence = "plsa", "topics", False

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self._scorer = context.fitted(HybridPLSA).scorers["recommend"]
        self._popularity = context.signal(LinkedPopularity)

    def score_all(self, batch: Batch) -> Scores:
        is_linked = batch.cached(self._popularity.links).any(axis=1, keepdims=True)
        return relative_to_best(self._scorer.score(batch, ALL) * is_linked, batch)
