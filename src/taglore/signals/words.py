"""Similarity of items and drafts by their words, which needs no tags, users or encoder."""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property, lru_cache

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from taglore.data import matrices, terms
from taglore.data.lexicon import is_telling
from taglore.data.matrices import Mask, Positions, Scores
from taglore.data.needs import TEXTS, TITLES_OR_TEXTS, Need
from taglore.data.sparse_rows import n_cells, rows_of, strongest
from taglore.data.terms import Bag
from taglore.data.vocabulary import Vocabulary
from taglore.ranking.reasons import shared_columns
from taglore.ranking.scorer import Batch, Candidates, Query, Reason, Reasons
from taglore.signals.cooccurrence import SparseSimilarity, Vector
from taglore.signals.fitting import FitContext
from taglore.signals.signal import Context, Signal, State

_TERMS_AN_ITEM = 200  # its weightiest, so that the model stays small
_AMPLE_TERMS = 100
_COMMON_SHARE, _FEW_ITEMS = 0.15, 5  # a word in more items than both is no reason
_SPELLINGS_FROM = 5000  # texts
_SAME_TITLE = 0.8, 1  # cosines
_BY_TITLE, _BY_TITLE_ALONE = 0.6, 0.95  # the least scores of a text with an item's title


class WordCosine(SparseSimilarity):
    """The cosine of the stems' TF-IDF weights, with those of a title counted twice."""

    id, label = "word_cosine", "words"
    needs: tuple[Need, ...] = (TEXTS,)
    _transient = ("_vector",)

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        lengths = np.diff(self.rows.indptr)
        # Between short texts one shared word gives a high cosine.
        self.prior_factor = min(float(np.median(lengths[lengths > 0]) / _AMPLE_TERMS) ** 0.5, 1)

    @classmethod
    def fit(cls, context: FitContext) -> State | None:
        if context.parent:  # no split holds texts out
            return context.parent.states[cls.id] if context.parent.has_signal(cls) else None
        documents = terms.documents_of(context.catalog.data)
        bag = cls._bag(documents.to_list(), stop_words := context.config.listed_stop_words)
        if not bag.counts.nnz:
            return None
        n_texts = int(np.count_nonzero(np.diff(bag.counts.indptr)))
        sizes = np.bincount(bag.counts.indices, minlength=len(bag.terms))
        words = pl.DataFrame({"name": bag.terms, "n_items": sizes.astype(np.uint32)})
        return {
            "weights": _vectors(bag.counts, matrices.bm25_idf(sizes, n_texts)),
            "words": words.join(_spellings(documents), "name", "left", maintain_order="left"),
            "n_texts": n_texts,
            "stop_words": stop_words,
        }

    @property
    def rows(self) -> csr_array:
        return self.state["weights"]

    def abstains(self, query: Query) -> bool:
        return query.text is None and not n_cells(self.rows, query.items)

    def to_text(self, text: str, candidates: Candidates) -> Scores:
        return self.products(self._vector(text), candidates)

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        profile = np.zeros(self.rows.shape[1], np.float32)
        if query.text is None:
            own = rows_of(self.rows, query.items)
            profile[own.columns] = own.values
        else:
            np.put(profile, *self._vector(terms.as_string(query.text)))
        words, is_shown = self._shown
        shared = list(shared_columns(self.rows, profile * is_shown, answers))
        if query.text is not None and not all(shared):  # "teleportation" for "teleport"
            by_prefix = np.append(profile, 0)[self._prefixes] * is_shown
            inflected = shared_columns(self.rows, by_prefix, answers, 1)
            shared = [own or other for own, other in zip(shared, inflected, strict=True)]
        return [[Reason("word", None, words[code]) for code in codes] for codes in shared]

    @staticmethod
    def _bag(documents: list[str], stop_words: Collection[str]) -> Bag:
        return Bag.of(list(map(terms.with_title_twice, documents)), stop_words).split(terms.stems)

    @cached_property
    def _vector(self) -> Callable[[str], Vector]:
        return lru_cache(1)(self._vector_of)  # for the reasons too

    def _vector_of(self, text: str) -> Vector:
        """Terms that no item has count in its length, so that they make a draft less like any."""
        bag = self._bag([text], self.state["stop_words"])
        codes = np.array([self._terms.code(term) for term in bag.terms], float)
        is_known, sizes = ~np.isnan(codes), np.zeros(len(codes))
        sizes[is_known] = self._sizes[codes[is_known].astype(np.intp)]
        rarity = matrices.bm25_idf(np.maximum(sizes, 1), self.state["n_texts"])
        own, weights = matrices.row_of(_vectors(bag.counts, rarity), 0)
        return codes[own[is_known[own]]].astype(np.intp), weights[is_known[own]]

    @cached_property
    def _terms(self) -> Vocabulary:
        return Vocabulary(self.state["words"]["name"])

    @cached_property
    def _prefixes(self) -> Positions:
        """Each word's, or -1 where it has none that few items share."""
        names = self.state["words"]["name"]
        (codes,) = self._is_rare.nonzero()
        found = terms.prefixes(names).replace_strict(names.gather(codes), codes, default=-1)
        return found.to_numpy()

    @cached_property
    def _sizes(self) -> Positions:
        return self.state["words"]["n_items"].to_numpy()

    @cached_property
    def _shown(self) -> tuple[pl.Series, Mask]:
        """Each term's spelling, and whether it is fit to be a reason."""
        words = self.state["words"]
        shown = words.get_column("spelling", default=words["name"])  # format 1 has whole words
        return shown, is_telling(shown).to_numpy() & self._is_rare

    @cached_property
    def _is_rare(self) -> Mask:
        sizes = np.diff(self.postings.indptr)
        return sizes <= max(_COMMON_SHARE * self.rows.shape[0], _FEW_ITEMS)


class TitleCosine(WordCosine):
    """The same for a draft's first line and the titles, stop words and all."""

    id, label, needs = "title_cosine", "title", (TITLES_OR_TEXTS,)

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        # The texts' words include these, less the stop words, which link everything.
        self.is_evidence = not context.has_signal(WordCosine)

    def abstains(self, query: Query) -> bool:
        return not terms.title_of(terms.as_string(query.text or ""))

    @staticmethod
    def _bag(documents: list[str], stop_words: Collection[str]) -> Bag:
        return Bag.of([terms.title_of(one) for one in documents]).split(terms.stems)


def own_title_first(
    signals: Mapping[str, Signal], query: Query, scores: Scores, candidates: Candidates
) -> Scores:
    """A text that all but repeats a title scores high, and near the top if it says nothing else."""
    if query.text is None or TitleCosine.id not in signals:
        return scores
    sameness = signals[TitleCosine.id].score(Batch([query]), candidates)[0]
    most = _BY_TITLE if "\n" in terms.as_string(query.text) else _BY_TITLE_ALONE
    certainty = np.interp(sameness, _SAME_TITLE, (0, most)).astype(np.float32)
    return certainty + (1 - certainty) * scores


def _vectors(counts: csr_array, rarity: np.ndarray) -> csr_array:
    return matrices.unit_rows(strongest(matrices.tf_idf(counts, rarity), _TERMS_AN_ITEM))


def _spellings(documents: pl.Series) -> pl.DataFrame:
    """For each stem that is a word: its commonest `spelling` in an even sample of the texts."""
    found = terms.spelled_words(documents.gather_every(len(documents) // _SPELLINGS_FROM + 1))
    spelling = pl.when(pl.col("piece").str.contains(r"^[\p{L}--\p{Han}]+$")).then("piece")
    counts = found.group_by("word", spelling=spelling.otherwise("word")).len()
    names = pl.Series([terms.stems(word)[0] for word in counts["word"]], dtype=pl.String)
    counts = counts.with_columns(name=names).sort(
        "len", pl.col("spelling").str.len_chars(), "spelling", descending=[True, False, True]
    )
    return counts.unique("name", keep="first").select("name", "spelling")
