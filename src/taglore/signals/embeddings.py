"""Similarity in meaning, by the sentence embeddings of the items' texts and the tags' names."""

from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np

from taglore.data import matrices, terms
from taglore.data.catalog import Catalog
from taglore.data.lexicon import items_with_text
from taglore.data.matrices import Positions, Scores
from taglore.data.needs import TAGGINGS, TEXTS, TITLES
from taglore.data.sparse_rows import top_places
from taglore.errors import DataError, SettingError
from taglore.evaluation.sampling import Sample
from taglore.ranking.scorer import NONE, Batch, Candidates, DenseScorer, Query, Reason, Reasons
from taglore.readers.encoder import Encoder
from taglore.runtime.progress import log
from taglore.signals import encoding
from taglore.signals.cooccurrence import ItemSimilarity
from taglore.signals.encoding import Choice, Vectors
from taglore.signals.fitting import FitContext
from taglore.signals.signal import Context, Signal, State
from taglore.signals.text import nearest_vote

_N_CANDIDATES = 100
_UNSEEN_ROWS = 10  # so that the mean of a few texts is not taken for what all texts share
_UNRELATED = 0.15  # the cosine up to which two texts are no more alike than by chance
_ALIKE, _ALIKE_TO_A_TEXT = 0.2, 0.05  # the scores from which meaning is given as a reason
_KEPT_TEXTS = 2048  # more than a batch, whose signals each ask for its vectors
_BEST_NAME = 0.5  # a name is seldom more like a whole text than this
_RIDGE = 1.0


class Embeddings(ItemSimilarity):
    """The cosine of two texts' vectors, less their mean, which is what all the texts share."""

    id, label = "embedding", "meaning"
    _transient = "choice", "_of_text"

    @classmethod
    def fit(cls, context: FitContext) -> State | None:
        if context.parent:  # no split holds texts out
            return context.parent.states[cls.id] if context.parent.has_signal(cls) else None
        if context.origin:
            return _of_sample(*context.origin)
        catalog, setting = context.catalog, context.config.embeddings
        is_wanted = TEXTS.is_met(catalog) or (setting != "auto" and TITLES.is_met(catalog))
        if setting is None or not is_wanted:
            return None
        texts, earlier = _texts_of(catalog), context.earlier
        before = earlier.signal(cls) if earlier and earlier.has_signal(cls) else None
        # A routine update changes neither the encoder nor how much of a text it reads.
        is_routine = (
            context.update and earlier and _n_texts(catalog) <= 2 * _n_texts(earlier.catalog)
        )
        if is_routine and not before and setting == "auto":
            return None
        if before and (is_routine or not before.choice):
            return before.extended(texts, context)
        if not (choice := encoding.chosen(setting, list(filter(None, texts["texts"])))):
            return None
        state: State = {"encoder": choice.encoder.source, "most_tokens": choice.most_tokens}
        if before and state.items() <= before.state.items():
            return before.extended(texts, context)
        return state | {
            what: encoding.embedded(choice, own, {}, context.runtime, what)
            for what, own in texts.items()
        }

    def extended(self, texts: dict[str, list[str]], context: FitContext) -> State:
        """The state for other texts. Without the encoder, new ones wait for a later update."""
        state = dict(self.state)
        for what, old in _texts_of(self.catalog).items():
            known = {text: row for text, row in zip(old, state[what], strict=True) if row.any()}
            if set(texts[what]) - known.keys() - {""} and self.choice:
                rows = encoding.embedded(self.choice, texts[what], known, context.runtime, what)
            else:
                rows = encoding.rows_for(texts[what], known, state[what].shape[1])
            state[what] = rows
        return state

    @cached_property
    def choice(self) -> Choice | None:
        """Loaded for the first new text, since questions by id need no encoder."""
        try:
            encoder = Encoder(self.state["encoder"])
            if encoder.size != self.items.shape[1]:
                raise DataError(f"{encoder.source} has changed since the fit.")
        except (DataError, SettingError) as error:
            log.warning("New texts are read without embeddings. %s", error)
            return None
        return Choice(encoder, self.state["most_tokens"])

    @cached_property
    def items(self) -> Scores:
        """[item, dimension], as `matrices.whole_rows` gives them."""
        return centred(self.state["texts"], self._mean)

    def vector(self, query: Query) -> Scores:
        """That of the query's text, or else of its item; or zeros."""
        if query.text is not None:
            return self._of_text(terms.as_string(query.text))
        return np.zeros_like(self._mean) if query.item is None else self.items[query.item]

    def cosines(self, batch: Batch) -> Scores:
        """[query, item]."""
        return matrices.cosines(np.stack([self.vector(query) for query in batch]), self.items)

    def knows(self, word: str) -> bool:
        return self.choice is not None and self.choice.encoder.n_tokens(word) == 1

    def abstains(self, query: Query) -> bool:
        return not self.vector(query).any()

    def candidates(self, query: Query) -> Positions | None:
        if len(query.items) != 1:
            return None
        if self.abstains(query):
            return NONE
        return top_places(self.items @ self.vector(query), _N_CANDIDATES)

    def to_item(self, item: int, candidates: Candidates) -> Scores:
        return beyond_chance(matrices.cosines(self.items[item], self.items[candidates]))

    def to_text(self, text: str, candidates: Candidates) -> Scores:
        return beyond_chance(matrices.cosines(self._of_text(text), self.items[candidates]))

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        least = _ALIKE if query.text is None else _ALIKE_TO_A_TEXT  # a few words score low
        are_alike = self.score(Batch([query]), answers)[0] >= least
        return [[Reason("meaning", None, "similar in meaning")] * one for one in are_alike.tolist()]

    @cached_property
    def _of_text(self) -> Callable[[str], Scores]:
        return lru_cache(_KEPT_TEXTS)(self._embed)

    def _embed(self, text: str) -> Scores:
        if not text or not self.choice:
            return np.zeros_like(self._mean)
        return centred(encoding.vector_of(self.choice, text)[None], self._mean)[0]

    @cached_property
    def _mean(self) -> Scores:
        return mean_of(self.state["texts"])


class _TagSignal(Signal, DenseScorer):
    """How well each tag fits the meaning of a query's text or item, from 0 to 1."""

    needs = (TAGGINGS,)

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self.embeddings = context.signal(Embeddings)

    @classmethod
    def fit(cls, context: FitContext) -> State | None:
        return {} if context.has_signal(Embeddings) else None

    def abstains(self, query: Query) -> bool:
        return self.embeddings.abstains(query)

    def _vectors(self, batch: Batch) -> Scores:
        return np.stack([self.embeddings.vector(query) for query in batch])


class NameEmbedding(_TagSignal):
    """The text's likeness to the tag's name, which needs no example of the tag."""

    id, label = "name_embedding", "name's meaning"

    def score_all(self, batch: Batch) -> Scores:
        cosines = matrices.cosines(self._vectors(batch), self.names)
        return np.minimum(beyond_chance(cosines) / _BEST_NAME, 1)

    @cached_property
    def names(self) -> Scores:
        """A validation split's vocabulary still has its held-out tags, so those are left out."""
        vectors = self.embeddings.state["tags"]
        return centred(vectors, mean_of(vectors)) * (self.catalog.tag_sizes > 0)[:, None]


class EmbeddingRidge(_TagSignal):
    """Ridge regression from the vectors to each tag. Its last row of weights is the intercept."""

    id, label, is_evidence = "embedding_ridge", "classifiers of meaning", False

    @classmethod
    def fit(cls, context: FitContext) -> State | None:
        from threadpoolctl import threadpool_limits

        if not context.has_signal(Embeddings):
            return None
        catalog, vectors = context.catalog, context.signal(Embeddings).items
        if not len(items := np.flatnonzero(vectors.any(axis=1) & (catalog.item_sizes > 0))):
            return None
        features = _with_ones(vectors[items]).astype(np.float64)
        with threadpool_limits(1):
            gram = features.T @ features + _RIDGE * np.eye(features.shape[1])
            weights = np.linalg.solve(gram, (catalog.tag_marks[items].T @ features).T)
        return {"weights": weights.astype(np.float16)}

    def score_all(self, batch: Batch) -> Scores:
        vectors = self._vectors(batch)
        # BLAS would sum in another order in a batch.
        chances = np.stack([np.einsum("d,dt->t", v, self._weights) for v in _with_ones(vectors)])
        return chances.clip(0, 1) * vectors.any(axis=1, keepdims=True)

    @cached_property
    def _weights(self) -> Scores:
        return self.state["weights"].astype(np.float32)


class EmbeddingKNN(_TagSignal):
    """The vote of the nearest tagged texts."""

    id, label = "embedding_knn", "texts of like meaning"

    def score_all(self, batch: Batch) -> Scores:
        near = beyond_chance(self.embeddings.cosines(batch)) * (self.catalog.item_sizes > 0)
        return np.array([nearest_vote(row, self.catalog.tag_marks) for row in near])


def beyond_chance(cosines: Scores) -> Scores:
    return ((cosines - np.float32(_UNRELATED)) / np.float32(1 - _UNRELATED)).clip(0, 1)


def mean_of(vectors: Vectors) -> Scores:
    n_rows = np.count_nonzero(vectors.any(axis=1)) + _UNSEEN_ROWS
    return (vectors.sum(axis=0, dtype=np.float64) / n_rows).astype(np.float32)


def centred(vectors: Vectors, mean: Scores) -> Scores:
    return matrices.whole_rows((vectors - mean) * vectors.any(axis=1, keepdims=True))


def _of_sample(whole: FitContext, sample: Sample) -> State | None:
    if not whole.has_signal(Embeddings):
        return None
    state = whole.states[Embeddings.id]
    return state | {"texts": state["texts"][sample.items], "tags": state["tags"][sample.tags]}


def _with_ones(vectors: Scores) -> Scores:
    return np.pad(vectors / matrices.WHOLE_LENGTH, ((0, 0), (0, 1)), constant_values=1)


def _n_texts(catalog: Catalog) -> int:
    return len(items_with_text(catalog.data))


def _texts_of(catalog: Catalog) -> dict[str, list[str]]:
    names = [terms.phrase_of(tag) for tag in catalog.data.tags.listed]
    return {"texts": terms.documents_of(catalog.data).to_list(), "tags": names}
