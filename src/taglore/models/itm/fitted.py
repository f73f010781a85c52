"""A trained topic model: its scorers, and tables of its first chain's topics and interests."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csr_array

from taglore.answers.suggest import batch_size_for
from taglore.data.catalog import Catalog
from taglore.data.encoded import Encoded
from taglore.data.lineage import Lineage
from taglore.data.matrices import Positions, Scores, shares, slices
from taglore.data.sparse_rows import rows_of
from taglore.models.itm.posterior import Posterior
from taglore.models.terms import Probs
from taglore.ranking.rank import top_n
from taglore.ranking.reasons import matching_tags, tags_in_common
from taglore.ranking.scorer import Batch, DenseScorer, Query, Reasons, Scorer

_MIXES_AT_ONCE = 1024  # so that the intermediate arrays stay in the cache
_NEGLIGIBLE_COUNT = 0.1
_AVERAGE_ITEMS = 2  # pseudo-items that smooth a user's topics towards the collection's
_THRESHOLD = 0.05  # the probability from which a tag is said to fit
_ROWS_AT_ONCE = 64


def topic_table(posterior: Posterior, n: int) -> pl.DataFrame:
    data, topics = posterior.data, posterior.topics
    counts = topics.counts(0)
    # A topic's typical items have both a high count of it and a high φ for it.
    typicality = np.ascontiguousarray((counts * topics.distributions(0, np.float32)).T, np.float32)
    items = [topics.codes[top_n(row, n, row > 0, row)] for row in typicality]
    sizes = sum(kind.counts.sum(axis=0) for kind in posterior.terms())
    table = pl.DataFrame(
        {
            "topic": np.arange(topics.n_labels(0)),
            "share": sizes / np.sum(sizes),
            "items": [data.items.names.gather(codes) for codes in items],
            "titles": [data.titles.gather(codes) for codes in items],
        }
    )
    tags = posterior.top_tags(["topic"], n)
    table = table.join(tags, on="topic", how="left", maintain_order="left").select(
        "topic", "share", pl.col("tags").fill_null([]), "items", "titles"
    )
    if not posterior.words:
        return table
    words = posterior.terms()[-1]
    return table.with_columns(words=pl.Series(map(words.names.names.gather, words.top_terms(n))))


def interest_table(posterior: Posterior, n: int) -> pl.DataFrame:
    table = posterior.top_tags(["topic", "interest"], n)
    share = pl.col("tokens") / pl.col("tokens").sum().over("topic")
    return table.select("topic", "interest", share.alias("share"), "tags").sort(
        "topic", "share", "interest", descending=[False, True, False]
    )


class FittedTopics:
    def __init__(self, posterior: Posterior, catalog: Catalog) -> None:
        self.posterior, self.catalog = posterior, catalog
        self.trace, self.converged = posterior.trace, posterior.converged
        self.similarity = TopicSimilarity(posterior, catalog)
        self.search = TopicSearch(posterior, catalog)
        self.tags = TopicTags(posterior, catalog)
        self.scorers: dict[str, Scorer] = {"similar": self.similarity, "search": self.search}
        if posterior.has_tags:
            self.scorers["suggest"] = self.tags

    def item_topics(self) -> csr_array:
        """[item, topic]: the first chain's counts."""
        topics = self.posterior.topics
        return topics.sparse_counts(0, len(self.catalog.data.items))[:, : topics.n_labels(0)]

    def state(self) -> dict[str, Any]:
        return {"posterior": self.posterior.state()}


class _ItemScorer(DenseScorer):
    """Ranks the items that have tokens."""

    def __init__(self, posterior: Posterior, catalog: Catalog) -> None:
        self._posterior, self._catalog = posterior, catalog
        self._topics, self.rankable = posterior.topics, posterior.topics.codes.astype(np.intp)
        self.reads_text = posterior.words is not None
        self.ignores = () if posterior.has_tags else ("tags",)


def terms_of(posterior: Posterior, query: Query) -> Positions:
    """The query's tags, and the known words of its text, as often as each occurs."""
    if not (posterior.words and query.text):
        return query.tags
    words = posterior.words.lexicon.found_in([query.text])["code"].drop_nulls().to_numpy()
    return np.concatenate([query.tags, words.astype(np.intp) + posterior.first_word])


class TopicSimilarity(_ItemScorer):
    """One minus the Jensen-Shannon divergence in bits, averaged over the chains."""

    def score_all(self, batch: Batch) -> Scores:
        scores = np.zeros((len(batch), len(self._catalog.data.items)), np.float32)
        for row, query in zip(scores, batch, strict=True):
            if mixes := self._mixes(query):
                pairs = zip(self._chains, mixes, strict=True)
                divergence = sum(jensen_shannon(*chain, mix) for chain, mix in pairs)
                row[self._topics.codes] = np.clip(1 - divergence / len(mixes), 0, 1)
        return scores

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        """Shared tags, or else the topic that both have most of."""
        reasons = tags_in_common(self._catalog, query, answers)
        if not all(reasons) and (own := self._query_shares(query)) is not None:
            for found, item in zip(reasons, answers.tolist(), strict=True):
                if not found and (theirs := self._shares(item)) is not None:
                    found += self._posterior.largest_topic(np.minimum(own, theirs))
        return reasons

    def _mixes(self, query: Query) -> list[Scores]:
        """φ in each chain, or nothing if the query has no tokens."""
        if len(terms := terms_of(self._posterior, query)):
            smoothed = self._posterior.fold_in(terms) + self._topics.priors
            return [(row[row > 0] / row.sum()).astype(np.float32) for row in smoothed]
        row = None if query.item is None else self._topics.row(query.item)
        return [] if row is None else [mixes[row] for mixes, _ in self._chains]

    def _query_shares(self, query: Query) -> NDArray[np.float64] | None:
        if not len(terms := terms_of(self._posterior, query)):
            return None if query.item is None else self._shares(query.item)
        counts = self._posterior.fold_in(terms)[0]
        return np.where(counts < _NEGLIGIBLE_COUNT, 0, counts) / len(terms)

    def _shares(self, item: int) -> NDArray[np.float64] | None:
        """The item's unsmoothed topic shares in the first chain."""
        row = self._topics.row(item)
        return None if row is None else (own := self._topics.summed_counts[0, row]) / own.sum()

    @cached_property
    def _chains(self) -> list[tuple[Scores, Scores]]:
        topics = self._topics
        mixes = (topics.distributions(chain, np.float32) for chain in range(topics.n_chains))
        return [(mix, entropy(mix)) for mix in mixes]


def jensen_shannon(mixes: Scores, entropies: Scores, mix: Scores) -> NDArray[np.float32]:
    """Divergence of each of the mixes from one: H((p + q) / 2) − (H(p) + H(q)) / 2."""
    of_means = [entropy((rows + mix) * np.float32(0.5)) for rows in slices(mixes, _MIXES_AT_ONCE)]
    return np.concatenate(of_means) - (entropies + entropy(mix[None])) / 2


def entropy(mixes: Scores) -> Scores:
    return -np.einsum("ij,ij->i", mixes, np.log2(mixes))


class TopicSearch(_ItemScorer):
    """p(item | tags, user) ∝ p(tags | item, user) · p(item | user).

    The first factor is Σ φ[item, topic] · ψ[user, interest] · θ[interest, topic, tag]. The second
    disambiguates the tags. It is the item's tokens times Σ φ[item, topic] · lift[topic], where the
    lift is a topic's share of the user's items over its share of all tokens.
    """

    def score_all(self, batch: Batch) -> Scores:
        return np.stack([self._score(query) for query in batch])

    def _score(self, query: Query) -> Scores:
        if not len(terms_of(self._posterior, query)):
            return np.zeros(len(self._catalog.data.items), np.float32)
        log_scores = log_match(self.probs(query))
        if self._posterior.has_tags:
            log_scores += np.log(np.maximum(self._catalog.item_sizes, 1))
        if query.user is not None:
            log_scores += self.log_preference(query.user)
        return np.exp(np.minimum(log_scores - log_scores[self.rankable].max(), 0))

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        reasons = matching_tags(self._catalog, query, answers)
        if not all(reasons):
            relevance = query.cached(self._theta)[0]
            relevance = (relevance / (self._shares[0] @ relevance)).sum(axis=1)
            for found, item in zip(reasons, answers, strict=True):
                if not found and (row := self._topics.row(item)) is not None:
                    found += self._posterior.largest_topic(
                        self._topics.summed_counts[0, row] * relevance
                    )
        return reasons

    def probs(self, query: Query) -> Scores:
        """[item, term]: p(term | item, user)."""
        return self._expected(query.cached(self._theta))

    def log_preference(self, user: int) -> Scores:
        """For each item, the log of its topics' mean lift."""
        own, stored = self._catalog.items_of(user), self._posterior.user_topics
        sums, n_own = rows_of(self._mixes, own).summed(np.ones(len(own), np.float32)), len(own)
        if stored is not None and user < stored.shape[0]:
            sums, n_own = rows_of(stored, np.array([user])).dense()[0], self._catalog.n_items[user]
        counts = self._unfolded(sums) + _AVERAGE_ITEMS * self._shares
        lift = counts / (n_own + _AVERAGE_ITEMS) / np.where(self._shares, self._shares, 1)
        return np.log(self._expected(lift[:, :, None]).ravel())

    def user_topics(self) -> csr_array:
        """For each user, the sum of their items' φ, which is all that `log_preference` needs."""
        return csr_array(self._catalog.user_items @ self._mixes)

    def _theta(self, query: Query) -> Probs:
        return self._posterior.theta(terms_of(self._posterior, query), query.user)

    def _expected(self, values: Probs) -> Scores:
        """Average [chain, topic, column] under φ and over the chains, giving [item, column]."""
        of_prior = np.einsum("cz,czt->ct", self._topics.priors, values)
        by_column = np.concatenate([values.reshape(-1, values.shape[2]), of_prior])
        return self._mixes @ (by_column / self._topics.n_chains).astype(np.float32)

    @cached_property
    def _mixes(self) -> csr_array:
        """Every chain's φ in sparse form: the counts' columns, then one prior column a chain."""
        topics, n_items = self._topics, len(self._catalog.data.items)
        counts, scales = [], []
        for chain in range(topics.n_chains):
            summed = topics.sparse_counts(chain, n_items)
            scale = 1 / (summed.sum(axis=1) / topics.n_summed + float(topics.priors[chain].sum()))
            summed.data *= np.repeat(scale / topics.n_summed, np.diff(summed.indptr))
            counts.append(summed)
            scales.append(scale)
        return csr_array(sparse.hstack([*counts, csr_array(np.transpose(scales))], format="csr"))

    @cached_property
    def _shares(self) -> Probs:
        """Each topic's share of all tokens, [chain, topic]."""
        sizes = self._catalog.item_sizes * np.float32(self._posterior.has_tags)
        if words := self._posterior.words:
            sizes = sizes + words.lexicon.counts.sum(axis=1)
        return self._unfolded(sizes @ self._mixes) / sizes.sum()

    def _unfolded(self, row: NDArray[np.floating]) -> Probs:
        """Convert a sum of rows of `_mixes` to [chain, topic]."""
        priors = self._topics.priors
        return row[: priors.size].reshape(priors.shape) + priors * row[priors.size :, None]


def log_match(probs: Scores) -> Scores:
    """Query log-likelihood from p [item, tag]. Tags are correlated, so n of them count as √n."""
    return np.einsum("it->i", np.log(probs)) / np.float32(np.sqrt(probs.shape[1]))


class TopicTags(DenseScorer):
    """Σ φ[item, topic] ψ[user, interest] θ[interest, topic, tag], averaged over the chains."""

    def __init__(self, posterior: Posterior, catalog: Catalog) -> None:
        self._posterior, self.batch_size = posterior, batch_size_for(catalog)
        self.ignores = () if posterior.words else ("text",)

    def thresholds(self, batch: Batch) -> list[float]:
        return [_THRESHOLD] * len(batch)

    def score_all(self, batch: Batch) -> Scores:
        weights = np.stack([self._weights(self._topics(query), query.user) for query in batch])
        by_chain = weights.reshape(*weights.shape[:2], -1).sum(axis=2)
        smoothing = (by_chain[..., None] * self._posterior.etas(slice(None))).sum(axis=1)
        columns = weights.reshape(len(weights), -1).T.astype(np.float32)
        probs = np.add(
            (self._posterior.by_tag_and_chain @ columns).T, smoothing, dtype=np.float32, order="C"
        )
        return np.minimum(probs, 1)

    def log_likelihoods(self, data: Encoded) -> NDArray[np.float64]:
        """log p(tag | item, user) for each tagging, or NaN if the item or tag is unknown."""
        posterior, rows = self._posterior, data.taggings
        codes = Lineage(data, posterior.data)
        items, tags = codes.items[rows["item"]], codes.tags[rows["tag"]]
        taggers = rows["user"].to_list() if "user" in rows else [None] * len(rows)
        users = [None if user is None else codes.users[user] for user in taggers]
        logs = np.full(len(rows), np.nan)
        is_known = np.isin(items, posterior.topics.codes) & (tags >= 0)
        for some in slices(np.flatnonzero(is_known), _ROWS_AT_ONCE):
            mixes = map(posterior.topics.of_code, items[some])
            weights = np.stack(
                [self._weights(m, users[r]) for m, r in zip(mixes, some, strict=True)]
            )
            counts = posterior.by_tag_and_chain[tags[some]].toarray().reshape(weights.shape)
            smoothed = counts + posterior.etas(tags[some]).T[..., None, None]
            logs[some] = np.log((weights * smoothed).sum(axis=(1, 2, 3)))
        return logs

    def _topics(self, query: Query) -> Probs | None:
        """φ [chain, topic]: the item's, or that of the text in its place."""
        posterior = self._posterior
        if query.text is None or not posterior.words:
            return None if query.item is None else posterior.topics.of_code(query.item)
        if not len(terms := terms_of(posterior, query)):
            return None
        return shares(posterior.fold_in(terms) + posterior.topics.priors)

    def _weights(self, topics: Probs | None, user: int | None) -> NDArray[np.float64]:
        """[chain, interest, topic]: what one count of a tag there adds to its probability."""
        posterior, totals = self._posterior, self._totals
        interests = posterior.interests
        mix = None if user is None or interests is None else interests.of_code(user)
        if topics is None and mix is None:
            return np.zeros_like(totals)
        if topics is None:  # without an item, use each interest's own topic distribution
            weights = totals / np.maximum(totals.sum(axis=2, keepdims=True), 1)
        else:
            weights = np.broadcast_to(topics[:, None], totals.shape)
        if mix is None:
            weights = weights * totals / np.maximum(totals.sum(axis=1, keepdims=True), 1)
        else:
            weights = weights * mix[..., None]
        smoothed = totals + posterior.tag_priors[:, None, None] * len(posterior.data.tags)
        return weights / smoothed / posterior.n_chains

    @cached_property
    def _totals(self) -> NDArray[np.float64]:
        return self._posterior.totals.astype(np.float64)
