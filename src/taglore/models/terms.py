"""Topics as distributions over terms, which are tags or words: their top terms and coherence."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.data.matrices import Positions, row_of
from taglore.data.vocabulary import Vocabulary
from taglore.models.priors import Prior

Probs = NDArray[np.float64]

_EPSILON = 1e-12  # added before a logarithm, in the same places as by tomotopy
_COHERENCE: dict[str, Any] = {"topic": int, "npmi": float, "umass": float, "terms": list[str]}
_SCHEMA = {"topic": int, "kind": str, "rank": int, "term": str, "score": float}


@dataclass(frozen=True, eq=False)
class TopicTerms:
    """One chain's p(term | topic), for one kind of term, as counts and a prior."""

    kind: str  # "tag" or "word"
    names: Vocabulary
    counts: csr_array  # [term, topic]
    prior: Prior

    def probs(self, terms: Positions) -> Probs:
        """[term, topic]."""
        return (self.counts[terms].toarray() + self._priors[terms, None]) / self._totals

    def distributions(self) -> Probs:
        """[topic, term]."""
        return np.ascontiguousarray(self.probs(np.arange(len(self.names))).T)

    def top(self, topic: int, n: int) -> tuple[Positions, Probs]:
        """The likeliest terms among those with tokens in the topic, and their probabilities."""
        terms, counts = row_of(self._by_topic, topic)
        probs = (counts + self._priors[terms]) / self._totals[topic]
        best = np.argsort(-probs, kind="stable")[:n]
        return terms[best], probs[best]

    def top_terms(self, n: int) -> list[Positions]:
        return [self.top(topic, n)[0] for topic in range(self.counts.shape[1])]

    @cached_property
    def _by_topic(self) -> csr_array:
        by_topic = self.counts.T.tocsr(copy=True)
        by_topic.eliminate_zeros()
        return by_topic

    @cached_property
    def _priors(self) -> Probs:
        return self.prior.values(len(self.names))

    @cached_property
    def _totals(self) -> Probs:
        return self.counts.astype(np.float64).sum(axis=0) + self._priors.sum()


def joint_probs(kinds: Sequence[TopicTerms], terms: Positions) -> Probs:
    """[term, topic], for sorted terms that are numbered through the kinds in turn."""
    starts = np.cumsum([0, *(len(kind.names) for kind in kinds[:-1])])
    parts = zip(kinds, np.split(terms, terms.searchsorted(starts[1:])), starts, strict=True)
    return np.concatenate([kind.probs(own - start) for kind, own, start in parts])


def term_table(kinds: Iterable[TopicTerms], n: int) -> pl.DataFrame:
    rows = [
        (topic, kind.kind, rank, kind.names.listed[term], prob)
        for kind in kinds
        for topic in range(kind.counts.shape[1])
        for rank, (term, prob) in enumerate(zip(*kind.top(topic, n), strict=True), start=1)
    ]
    return pl.DataFrame(rows, _SCHEMA, orient="row").sort("topic", maintain_order=True)


def coherence_table(terms: TopicTerms, documents: csr_array, n: int) -> pl.DataFrame:
    """Means over the pairs of each topic's top terms, which occur together if a document has both.

    With p the share of documents, NPMI is log(p(a, b) / p(a) p(b)) / −log p(a, b), and UMass is
    log(p(a, b) / p(a)), where a is the likelier in the topic.
    """
    marks, rows = (documents > 0).astype(np.float64).T.tocsr(), []
    n_documents = max(int(np.count_nonzero(np.diff(documents.indptr))), 1)
    for topic, top in enumerate(terms.top_terms(n)):
        names, top = terms.names.names.gather(top), top[np.diff(marks.indptr)[top] > 0]
        together = (marks[top] @ marks[top].T).toarray() / n_documents
        first, second = np.triu_indices(len(top), 1)
        alone, joint = together.diagonal(), together[first, second] + _EPSILON
        umass = np.log(together[first, second] / alone[first] + _EPSILON)
        pmi = np.log(joint / (alone[first] * alone[second]))
        npmi = np.where(joint > 1, 1, pmi / -np.log(joint))  # 1 where all documents have both
        means = (float(v.mean()) if len(v) else None for v in (npmi, umass))
        rows.append((topic, *means, names.to_list()))
    return pl.DataFrame(rows, _COHERENCE, orient="row")
