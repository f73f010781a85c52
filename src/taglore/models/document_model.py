"""What the topic models and Labeled LDA can do with documents, by scikit-learn's conventions."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Generic

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csr_array

from taglore import _checks
from taglore.data import matrices
from taglore.data.encoded import Encoded
from taglore.data.folksonomy import unwrap
from taglore.data.lexicon import Lexicon
from taglore.data.tokenizer import words_of
from taglore.errors import DataError
from taglore.models import inference
from taglore.models.documents import (
    Documents,
    are_rows,
    as_documents,
    as_rows,
    collection_of,
    column_words,
    in_order,
    listed_words,
    n_documents,
)
from taglore.models.model import Given, Model, Result
from taglore.models.targets import targets_of
from taglore.models.terms import Probs, TopicTerms, coherence_table, joint_probs, term_table


@dataclass(frozen=True)
class Counted:
    """New documents, with columns for the model's tags and for its words."""

    tags: csr_array
    words: csr_array
    items: pl.Series | None = None  # where they are a collection's

    def of(self, kinds: Iterable[TopicTerms]) -> csr_array:
        tables = [self.tags if kind.kind == "tag" else self.words for kind in kinds]
        return csr_array(sparse.hstack(tables, format="csr"))


class DocumentModel(Model[Result]):
    """A model's *main terms* are its words, or its tags if it has no words."""

    def transform(self, data: Any, tags: Any = None) -> Any:
        """New documents' topic mixes, as an array [document, topic]. A text always gets the same.

        Args:
            data: texts, lists of main terms, or a matrix with a column for each of them. Unknown
                terms are passed over. A `Folksonomy` gives a frame of each `item` and its `mix`.
            tags: each document's own, for a model of both tags and words.
        """
        mixes = self._mixes(counted := self._counted(data, tags))
        if counted.items is None:
            return mixes
        return pl.DataFrame({"item": counted.items, "mix": mixes})

    def fit_transform(self, data: Any, y: Any = None, **options: Any) -> Any:
        """`fit`, and then `transform` the same data."""
        data = list(data) if isinstance(data, Iterator) else data
        return self.fit(data, y, **options).transform(data)

    def perplexity(self, data: Any, tags: Any = None) -> float:
        """Of unseen documents, by document completion. Lower is better.

        A random half of each one's known tokens gives its mix, which predicts the other half. The
        chains' probabilities are averaged. The arguments are those of `transform`.
        """
        logs, sizes = self._completed(self._counted(data, tags))
        if not sizes.any():
            raise DataError("These documents have too few known terms to hold any out.")
        return math.exp(-logs.sum() / sizes.sum())

    def coherence(self, n: int = 10, *, reference: Any = None) -> pl.DataFrame:
        """A row a `topic`: the `npmi` and `umass` of its top `n` main `terms`. Higher is better.

        Args:
            reference: the documents to count pairs of terms in; by default those trained on.
        """
        terms, count = self._terms()[-1], _checks.whole_number("n", n, least=2)
        counted = self._trained_on if reference is None else self._counted(reference)
        return coherence_table(terms, counted.of([terms]), count)

    def topic_terms(self, n: int = 10) -> pl.DataFrame:
        """Each topic's likeliest tags and words; see `Lore.topic_terms`."""
        return term_table(self._terms(), _checks.whole_number("n", n, least=1))

    def pyldavis_inputs(self) -> dict[str, Any]:
        """The arguments of `pyLDAvis.prepare`, which keep this model's topic numbers."""
        terms = self._terms()[-1]
        counts = self._trained_on.of([terms]).astype(np.int64)
        items = [self._catalog.item_code(name, required=True) for name in self.items_]
        return {
            "topic_term_dists": terms.distributions(),
            "doc_topic_dists": self.item_topics_,
            "doc_lengths": counts.sum(axis=1)[np.array(items)],
            "vocab": terms.names.names.to_list(),
            "term_frequency": counts.sum(axis=0),
            "sort_topics": False,
            "start_index": 0,
        }

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Names for the columns of `transform`."""
        return np.array([f"topic{k}" for k in range(self._terms()[-1].counts.shape[1])], object)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, TransformerTags

        tags = super().__sklearn_tags__()
        tags.input_tags = InputTags(sparse=True, positive_only=True, string=True)
        tags.transformer_tags = TransformerTags()
        return tags

    @property
    def components_(self) -> Probs:
        """[topic, main term], with rows that sum to 1. A matrix's columns keep their order."""
        return self._terms()[-1].distributions()

    @property
    def n_features_in_(self) -> int:
        return len(self._terms()[-1].names)

    @property
    def words_(self) -> list[str]:
        return [] if self._lexicon is None else self._lexicon.words.names.to_list()

    @property
    @abstractmethod
    def item_topics_(self) -> Probs: ...

    @property
    @abstractmethod
    def _lexicon(self) -> Lexicon | None: ...

    @abstractmethod
    def _terms(self, chain: int = 0) -> Sequence[TopicTerms]:
        """Those that the topics give: tags first, and then words."""

    @abstractmethod
    def _priors(self, counted: Counted) -> Sequence[inference.Priors]:
        """For each chain, the priors on the documents' topics."""

    def _mixes(self, counted: Counted) -> Probs:
        kinds = self._terms()
        probs = partial(joint_probs, kinds)
        return inference.mixes_of(counted.of(kinds), probs, self._priors(counted)[0])

    def _completed(self, counted: Counted) -> tuple[Probs, Probs]:
        """For each document: the log-likelihood of its held-out tokens, and their number."""
        (seen, held), by_chain = inference.halves(counted.of(self._terms())), []
        for chain, priors in enumerate(self._priors(counted)):
            probs = partial(joint_probs, self._terms(chain))
            mixes = inference.mixes_of(seen, probs, priors)
            by_chain.append(inference.cell_probs(held, probs, mixes))
        logs = held.copy()
        logs.data *= np.log(np.mean(by_chain, axis=0))
        return logs.sum(axis=1), held.sum(axis=1)

    @property
    def _trained_on(self) -> Counted:
        self._catalog.data.check_item_tags("This needs")
        tags = self._catalog.tag_counts
        return Counted(tags, self._lexicon.counts if self._lexicon else tags[:, :0])

    def _counted(self, data: Any, tags: Any = None) -> Counted:
        if are_rows(data):
            if tags is not None:
                raise DataError("A collection has its own tags, so leave out tags=.")
            return self._counted_items(unwrap(as_rows(data)))
        size = n_documents(documents := as_documents(data))
        if not isinstance(documents, list):
            documents = in_order(data, documents, self._terms()[-1].names)
            if documents.shape[1] != self.n_features_in_:
                raise DataError(
                    f"X has {documents.shape[1]} features, but {type(self).__name__} is expecting "
                    f"{self.n_features_in_} features as input: a column for each of its terms."
                )
        given = self._tag_counts([[]] * size if tags is None else self._tag_lists(tags, size))
        if self._lexicon is None:
            return Counted(csr_array(given + self._tag_counts(documents)), given[:, :0])
        words = self._lexicon.count(documents) if isinstance(documents, list) else documents
        return Counted(given, words)

    def _tag_lists(self, tags: Any, size: int) -> list[Any]:
        return targets_of(tags, size, self._classes.labels if self._classes else self.tags_)[0]

    def _counted_items(self, data: Encoded) -> Counted:
        own = self._tag_counts([[tag] for tag in data.tags.listed])
        counts = matrices.tag_counts(data.counted_as(self._catalog.data.counts))
        tags = csr_array(counts @ own)
        words = self._lexicon.count_items(data) if self._lexicon else tags[:, :0]
        return Counted(tags, words, data.items.names)

    def _tag_counts(self, documents: Documents) -> csr_array:
        if not isinstance(documents, list):
            return documents
        texts = pl.Series([t if isinstance(t, str) else None for t in documents], dtype=pl.String)
        written = dict(words_of(texts).group_by("text").agg("word").iter_rows())
        lists = (t if isinstance(t, list) else written.get(row) for row, t in enumerate(documents))
        rows = [self._catalog.used_tags(tags, required=False)[0] for tags in lists]
        codes, starts = np.concatenate([np.arange(0), *rows]), np.cumsum([0, *map(len, rows)])
        shape = len(documents), len(self._catalog.data.tags)
        counts = csr_array((np.ones(len(codes), np.float32), codes, starts), shape)
        counts.sum_duplicates()
        return counts


@dataclass(kw_only=True, eq=False)
class WordModel(DocumentModel[Result], Generic[Result]):
    """A model that can be trained on documents."""

    _needs_y: ClassVar[bool] = False

    stop_words: str | Iterable[str] | None = "english"
    min_df: int | None = None
    max_df: float = 1.0
    vocabulary: Iterable[str] | None = None

    def _given(self, data: Any, y: Any) -> Given:
        if are_rows(data):
            return super()._given(data, y)
        documents, words, tags, classes = as_documents(data), None, None, None
        if isinstance(documents, csr_array):
            words = Lexicon(column_words(data, documents, self.vocabulary), documents)
        if self._needs_y:
            if y is None:
                raise DataError(
                    f"{type(self).__name__} requires y to be passed, but the target y is None."
                )
            tags, classes = targets_of(y, n_documents(documents))
        collection = collection_of(documents, words.words if words else None, tags)
        return Given(unwrap(collection), words, classes)

    def _given_settings(self) -> dict[str, Any]:
        if isinstance(self.stop_words, Iterator):  # an iterator can be read only once
            self.stop_words = list(self.stop_words)
        settings = super()._given_settings()
        if isinstance(self.stop_words, Iterable) and not isinstance(self.stop_words, str):
            settings["stop_words"] = sorted(self.stop_words, key=str)  # a set cannot be stored
        if self.vocabulary is not None:
            settings["vocabulary"] = listed_words(self.vocabulary)
        return settings
