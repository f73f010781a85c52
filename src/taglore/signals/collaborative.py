"""How well an item suits a user's profile. Each is 1 for the best item that they have not seen."""

from functools import reduce

import numpy as np
from scipy.sparse import csr_array

from taglore.data import matrices
from taglore.data.matrices import Positions, Scores
from taglore.data.needs import AUDIENCE, TAGGINGS, TITLES_OR_TEXTS, Need
from taglore.data.sparse_rows import highest, rows_of, some_rows
from taglore.models import HybridPLSA
from taglore.ranking.reasons import shared_tags
from taglore.ranking.scorer import ALL, Candidates, Query, Reasons
from taglore.signals.ease import Ease, linked_popularity
from taglore.signals.embeddings import Embeddings, beyond_chance
from taglore.signals.fitting import FitContext
from taglore.signals.relative import RelativeSignal
from taglore.signals.signal import Context, State
from taglore.signals.words import TitleCosine, WordCosine

_TAGS_SHOWN, _PROFILE_TERMS = 2, 100


class ProfileSignal(RelativeSignal):
    """It weighs a user's items as EASE was tuned to."""

    needs: tuple[Need, ...] = (AUDIENCE,)

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self._ease = context.signal(Ease)

    def candidates(self, query: Query) -> Positions | None:
        return None if self._ease.is_solved_whole else super().candidates(query)

    def _summed(self, query: Query, matrix: csr_array) -> Scores:
        """The rows of the profile's items."""
        items, weights = query.cached(self._ease.profile)
        return rows_of(matrix, items).summed(weights).astype(np.float32)


class _Reranking(ProfileSignal):
    """It has no candidates but EASE's."""

    def shortlist(self, query: Query) -> Positions | None:
        return self._ease.shortlist(query)


class TagProfile(_Reranking):
    """The TF-IDF weights of the item's tags against those of the profile's items."""

    id, label, needs = "tag_profile", "tags", (AUDIENCE, TAGGINGS)

    def unscaled(self, query: Query, items: Candidates) -> Scores:
        tags = self.catalog.tag_weights
        return some_rows(tags, items) @ query.cached(self._summed, tags)

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        if len(query.tags) or query.repeats:  # only what they like is a reason
            query = Query(query.items, user=query.user, strengths=query.strengths)
        profile = query.cached(self._summed, self.catalog.tag_weights)
        return shared_tags(self.catalog, profile, answers, _TAGS_SHOWN)


class WordProfile(ProfileSignal):
    """The same for the words of the texts, or failing that of the titles."""

    id, label, needs = "word_profile", "words", (AUDIENCE, TITLES_OR_TEXTS)

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self._words = context.signal(WordCosine if context.has_signal(WordCosine) else TitleCosine)

    @classmethod
    def fit(cls, context: FitContext) -> State | None:
        return {} if context.has_signal(WordCosine) or context.has_signal(TitleCosine) else None

    def unscaled(self, query: Query, items: Candidates) -> Scores:
        leading = highest(sums := self._summed(query, self._words.rows), _PROFILE_TERMS)
        return self._words.products((leading, sums[leading]), ALL)


class EmbeddingProfile(ProfileSignal):
    """The meaning of the item's text against the mean of those of the profile's items."""

    id, label = "embedding_profile", "meaning"

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self._embeddings = context.signal(Embeddings)

    @classmethod
    def fit(cls, context: FitContext) -> State | None:
        return {} if context.has_signal(Embeddings) else None

    def unscaled(self, query: Query, items: Candidates) -> Scores:
        vectors, (own, weights) = self._embeddings.items, query.cached(self._ease.profile)
        mean = matrices.whole_rows(np.einsum("i,id->d", weights, vectors[own])[None])[0]
        return beyond_chance(matrices.cosines(mean, vectors))


class UserKNN(_Reranking):
    """The items of other users, by the square of their similarity to the profile."""

    id, label = "user_knn", "like minds"

    def unscaled(self, query: Query, items: Candidates) -> Scores:
        """EASE's matrix has all the scaling that this needs, but for one more of a user's."""
        (users, scale), overlaps = self._ease.linking_users, query.cached(self._ease.overlaps)
        votes = np.zeros_like(overlaps)
        votes[: len(users)] = np.square(overlaps[: len(users)]) * scale
        if query.user is not None:
            votes[slice(*users.searchsorted([query.user, query.user + 1]))] = 0
        return query.cached(self._ease.features_of, items) @ votes


class LinkedPopularity(_Reranking):
    """Popularity, as far as the item shares users or tags with the profile."""

    id, label = "linked_popularity", "popularity"

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        kinds: list[type[RelativeSignal]] = [Ease, TagProfile, EmbeddingProfile, UserKNN]
        self._linking = [context.signal(kind) for kind in kinds if context.has_signal(kind)]

    def unscaled(self, query: Query, items: Candidates) -> Scores:
        return linked_popularity(self.catalog, query.cached(self.links, items), items)

    def links(self, query: Query, items: Candidates) -> Scores:
        return reduce(np.maximum, (signal.relative(query, items) for signal in self._linking))


class PLSA(_Reranking):
    """Hybrid PLSA's P(item | user). It says nothing of a profile that links to no item."""

    id, label, is_evidence = "plsa", "topics", False

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self._plsa = context.fitted(HybridPLSA)
        self._popularity = context.signal(LinkedPopularity)

    def unscaled(self, query: Query, items: Candidates) -> Scores:
        mix = self._plsa.recommender.mix(query).ravel().astype(np.float32)
        is_linked = query.cached(self._popularity.links, items).any()
        return some_rows(self._plsa.item_chances, items) @ (mix * is_linked)
