"""A topic model's posterior samples, and the distributions φ, ψ and θ that they give."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csr_array

from taglore.data.corpus import Codes, Corpus
from taglore.data.encoded import Encoded
from taglore.data.lexicon import Lexicon
from taglore.data.matrices import Positions, count_by_row, shares
from taglore.data.sparse_rows import rows_of
from taglore.data.vocabulary import Vocabulary
from taglore.models.inference import ROUNDS
from taglore.models.priors import Prior
from taglore.models.terms import Probs, TopicTerms
from taglore.ranking.scorer import Reason

_STORED = ("codes", "summed_counts", "n_summed", "priors", "labels")
_STORED_PLAIN = ("tag_priors", "trace", "converged", "tag_scales", "tag_counts", "user_topics")


@dataclass(frozen=True, eq=False)
class Mixtures:
    """Each chain's topic counts by item, or its interest counts by user."""

    codes: Codes  # of the items, or users, that have rows
    summed_counts: NDArray[np.unsignedinteger]  # [chain, row, label], over the averaged states
    n_summed: int
    priors: NDArray[np.float64]  # [chain, label]; 0 pads the chains that found fewer labels
    labels: NDArray[np.uint16]  # [chain, token of a tag]: the last state

    @property
    def n_chains(self) -> int:
        return len(self.priors)

    def n_labels(self, chain: int) -> int:
        return int(np.count_nonzero(self.priors[chain]))

    def row(self, code: int) -> int | None:
        row = int(np.searchsorted(self.codes, code))
        return row if row < len(self.codes) and self.codes[row] == code else None

    def of_code(self, code: int) -> NDArray[np.float64] | None:
        """[chain, label]: one item's φ or one user's ψ, if it has tokens."""
        if (row := self.row(code)) is None:
            return None
        smoothed = self.summed_counts[:, row] / self.n_summed + self.priors
        return smoothed / smoothed.sum(axis=1, keepdims=True)

    def counts(self, chain: int) -> NDArray[np.unsignedinteger]:
        return self.summed_counts[chain, :, : self.n_labels(chain)]

    def sparse_counts(self, chain: int, n_codes: int) -> csr_array:
        """Summed counts as [code, label], including the padding labels."""
        counts = self.summed_counts[chain]
        cells = np.flatnonzero(counts > 0)
        rows, labels = np.divmod(cells, counts.shape[1])
        starts = np.searchsorted(self.codes[rows], np.arange(n_codes + 1, dtype=self.codes.dtype))
        values = counts.ravel()[cells].astype(np.float32)
        return csr_array(
            (values, labels.astype(np.int32), starts.astype(np.int32)),
            shape=(n_codes, counts.shape[1]),
        )

    def prior(self, chain: int) -> NDArray[np.float64]:
        return self.priors[chain, : self.n_labels(chain)]

    def distributions(self, chain: int, dtype: type[np.floating] = np.float64) -> NDArray[Any]:
        """φ or ψ (equations 4 and 5), from the mean counts."""
        smoothed = self.counts(chain).astype(dtype)
        smoothed += (self.prior(chain) * self.n_summed).astype(dtype)
        smoothed /= smoothed.sum(axis=1, keepdims=True)
        return smoothed

    def without_labels(self) -> "Mixtures":
        return replace(self, labels=self.labels[:, :0].copy())

    def state(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in _STORED}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Mixtures":
        return cls(*(state[key] for key in _STORED))


@dataclass(frozen=True, eq=False)
class WordTopics:
    """The words that were sampled, and their topics."""

    lexicon: Lexicon
    labels: NDArray[np.uint16]  # [chain, token]
    priors: NDArray[np.float64]  # [chain]: their η, or its mean
    scales: Probs | None  # [word]: its η over the mean

    @cached_property
    def corpus(self) -> Corpus:
        counts = self.lexicon.counts
        return Corpus.of_words(counts, np.arange(counts.shape[0], dtype=np.uint32))

    def state(self) -> dict[str, Any]:
        lexicon = {"words": self.lexicon.words.names.to_frame(), "counts": self.lexicon.counts}
        return lexicon | {"labels": self.labels, "priors": self.priors, "scales": self.scales}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "WordTopics":
        lexicon = Lexicon(Vocabulary(state["words"].to_series()), state["counts"])
        return cls(lexicon, state["labels"], state["priors"], state["scales"])


@dataclass(frozen=True, eq=False)
class Posterior:
    """A *term* is a tag's code, or a word's code plus the number of tags that are modelled."""

    data: Encoded
    topics: Mixtures
    interests: Mixtures | None  # None where there is just one
    tag_priors: NDArray[np.float64]  # [chain]: η
    trace: pl.DataFrame
    converged: bool | None
    tag_scales: Probs | None = None  # [tag]: its η over the mean
    words: WordTopics | None = None
    tag_counts: list[csr_array] | None = None  # `by_tag`, where there are no rows to count
    user_topics: csr_array | None = None  # likewise; see `TopicSearch.user_topics`

    @property
    def has_tags(self) -> bool:
        return self.topics.labels.size > 0 or bool(self.tag_counts)

    @property
    def first_word(self) -> int:
        return len(self.data.tags) * self.has_tags

    @property
    def n_chains(self) -> int:
        return len(self.tag_priors)

    @property
    def shape(self) -> tuple[int, int, int]:
        """The numbers of chains, interests and topics, including the padding."""
        n_interests = self.interests.priors.shape[1] if self.interests else 1
        return self.n_chains, n_interests, self.topics.priors.shape[1]

    def last(self, column: str) -> float:
        """The first chain's last entry in the trace."""
        return float(self.trace.filter(chain=0)[column][-1])

    @cached_property
    def corpus(self) -> Corpus:
        """The tags' tokens."""
        data = self.data if self.has_tags else self.data.keeping(taggings=False, interactions=False)
        return Corpus.of(data, self.topics.codes)

    def terms(self, chain: int = 0) -> list[TopicTerms]:
        """The tags, pooled over the interests, and the words: whichever the model has."""
        if chain not in self._terms:
            self._terms[chain] = list(self._count_terms(chain))
        return self._terms[chain]

    def etas(self, tags: NDArray[np.integer] | slice) -> Probs:
        """[chain, tag], or [chain, 1] where it is the same for all."""
        return np.outer(self.tag_priors, 1 if self.tag_scales is None else self.tag_scales[tags])

    def tokens_of(self, tag: int) -> slice:
        tags = self.corpus.tag
        return slice(*np.searchsorted(tags, np.array([tag, tag + 1], tags.dtype)))

    @cached_property
    def by_tag(self) -> list[csr_array]:
        """Each chain's tokens in its last sweep, [tag, interest and topic]."""
        if self.tag_counts:
            return self.tag_counts
        sizes, (_, n_interests, n_topics) = self.data.tokens_by("tag") * self.has_tags, self.shape
        by_chain = []
        for chain, topics in enumerate(self.topics.labels):
            columns = topics.astype(np.int32)
            if self.interests:
                columns += self.interests.labels[chain] * np.int32(n_topics)
            by_chain.append(count_by_row(columns, sizes, n_interests * n_topics))
        return by_chain

    @cached_property
    def by_tag_and_chain(self) -> csr_array:
        """The same side by side."""
        return csr_array(sparse.hstack(self.by_tag, format="csr", dtype=np.float32))

    def without_labels(self) -> "Posterior":
        """For data without its rows."""
        return replace(
            self,
            topics=self.topics.without_labels(),
            interests=self.interests and self.interests.without_labels(),
            tag_counts=self.by_tag if self.has_tags else None,
        )

    def theta(self, terms: Positions, user: int | None = None) -> Probs:
        """p(term | topic) as [chain, topic, term], with the tags before the words.

        That of a tag is under the user's ψ, or else pooled over the interests.
        """
        is_word = terms >= self.first_word
        parts = [] if is_word.all() else [self._tag_theta(terms[~is_word], user)]
        if is_word.any():
            words = terms[is_word] - self.first_word
            parts.append(np.zeros((self.n_chains, self.shape[2], len(words))))
            for chain, own in enumerate(parts[-1]):
                own[: self.topics.n_labels(chain)] = self.terms(chain)[-1].probs(words).T
        return np.concatenate(parts, axis=2)

    def _tag_theta(self, tags: Positions, user: int | None) -> Probs:
        psi = self.interests.of_code(user) if self.interests and user is not None else None
        counts = rows_of(self.by_tag_and_chain, tags).dense().T.reshape(*self.shape, -1)
        totals, smoothing = self.totals, self.tag_priors[:, None, None] * len(self.data.tags)
        if psi is None:
            counts, totals = counts.sum(axis=1, keepdims=True), totals.sum(axis=1, keepdims=True)
            psi = np.ones((self.n_chains, 1))
        weights = psi[..., None] / (totals + smoothing)
        of_prior = weights.sum(axis=1)[..., None] * self.etas(tags)[:, None]
        return np.einsum("cxz,cxzt->czt", weights, counts) + of_prior

    def fold_in(self, terms: Positions) -> Probs:
        """A new item's expected counts [chain, topic], by Asuncion et al.'s CVB0 with θ fixed.

        Unlike sampling, it always gives the same result for the same terms.
        """
        priors, (terms, uses) = self.topics.priors, np.unique(terms, return_counts=True)
        theta = np.moveaxis(self.theta(terms), -1, 0)
        beliefs = shares(theta * priors)
        counts = np.einsum("t,tcz->cz", uses, beliefs)
        for _ in range(ROUNDS):
            for term, belief in enumerate(beliefs):
                updated = shares(theta[term] * (np.maximum(counts - belief, 0) + priors))
                counts += uses[term] * (updated - belief)
                belief[:] = updated
        return np.maximum(counts, 0)

    @cached_property
    def _terms(self) -> dict[int, list[TopicTerms]]:
        return {}

    def _count_terms(self, chain: int) -> Iterator[TopicTerms]:
        def counts(terms: Any, topics: Any, values: Any, n_terms: int) -> csr_array:
            cells = terms.astype(np.int32), topics.astype(np.int32)
            return csr_array((values.astype(float), cells), (n_terms, self.topics.n_labels(chain)))

        if self.has_tags:
            prior, cells = Prior(float(self.tag_priors[chain]), self.tag_scales), self.cells(chain)
            tags, topics, sizes = (cells[name].to_numpy() for name in ("tag", "topic", "len"))
            own = counts(tags, topics, sizes, len(self.data.tags))
            yield TopicTerms("tag", self.data.tags, own, prior)
        if words := self.words:
            prior, corpus = Prior(float(words.priors[chain]), words.scales), words.corpus
            own = counts(corpus.tag, words.labels[chain], np.ones(len(corpus)), corpus.n_tags)
            yield TopicTerms("word", words.lexicon.words, own, prior)

    @cached_property
    def totals(self) -> NDArray[np.int64]:
        """The tags' tokens, by [chain, interest, topic]."""
        return np.reshape([own.sum(axis=0, dtype=np.int64) for own in self.by_tag], self.shape)

    def cells(self, chain: int) -> pl.DataFrame:
        """A row for each `tag`, `interest` and `topic` that have tokens, with their `len`."""
        cells = self.by_tag[chain].tocoo()
        interests, topics = np.divmod(cells.col, self.shape[2])
        columns = {"tag": cells.row, "interest": interests, "topic": topics, "len": cells.data}
        return pl.DataFrame(columns).cast({"tag": pl.UInt32, "interest": int, "topic": int})

    def tokens(self, chain: int) -> pl.DataFrame:
        """A row a token: codes for its item, tag and user, and its topic and interest."""
        corpus, interests = self.corpus, self.interests
        user = pl.Series(corpus.user_codes[corpus.user])
        return pl.DataFrame(
            {
                "item": corpus.item_codes[corpus.item],
                "tag": corpus.tag,
                "user": user.set(user == len(self.data.users), None),
                "topic": self.topics.labels[chain],
                "interest": interests.labels[chain] if interests else np.zeros_like(corpus.tag),
            }
        ).cast({"topic": pl.Int64, "interest": pl.Int64})

    def top_tags(self, by: list[str], n: int) -> pl.DataFrame:
        """For each combination of the `by` columns: its tokens, and its most used tags."""
        counts = self.cells(0).group_by(*by, "tag").agg(pl.col("len").sum())
        ranked = self.data.decode(counts.sort("len", "tag", descending=[True, False]))
        return ranked.group_by(by).agg(tokens=pl.col("len").sum(), tags=pl.col("tag").head(n))

    def largest_topic(self, weights: NDArray[Any]) -> list[Reason]:
        """Name the first chain's heaviest topic as a reason, unless all weights are zero."""
        if weights[topic := int(weights.argmax())] == 0:
            return []
        return [Reason("topic", str(topic), f"near {self._names.get(topic, '')}")]

    @cached_property
    def _names(self) -> dict[int, str]:
        table = self.top_tags(["topic"], 2)
        names = dict(zip(table["topic"], table["tags"].list.join(" and "), strict=True))
        if self.words:
            of_words = self.terms()[-1]
            for topic, words in enumerate(of_words.top_terms(2)):
                names.setdefault(topic, " and ".join(of_words.names.names.gather(words)))
        return names

    def state(self) -> dict[str, Any]:
        interests = self.interests.state() if self.interests else None
        plain = {key: getattr(self, key) for key in _STORED_PLAIN}
        plain["words"] = self.words and self.words.state()
        return {"topics": self.topics.state(), "interests": interests, **plain}

    @classmethod
    def from_state(cls, data: Encoded, state: dict[str, Any]) -> "Posterior":
        topics = Mixtures.from_state(state["topics"])
        interests = Mixtures.from_state(state["interests"]) if state["interests"] else None
        words = WordTopics.from_state(state["words"]) if state["words"] else None
        return cls(
            data, topics, interests, **{key: state[key] for key in _STORED_PLAIN}, words=words
        )
