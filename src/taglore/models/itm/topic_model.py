"""What LDA, ITM and their relatives share: settings, questions and parameters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import polars as pl

from taglore import _checks
from taglore.answers import items, suggest
from taglore.answers.question import Names, OnUnknown
from taglore.data import needs
from taglore.data.catalog import Catalog
from taglore.data.encoded import Encoded
from taglore.data.folksonomy import unwrap
from taglore.data.lexicon import Lexicon, thinned
from taglore.errors import UnsupportedJobError
from taglore.models.document_model import Counted, DocumentModel
from taglore.models.documents import are_rows, as_rows
from taglore.models.inference import Priors
from taglore.models.itm.config import Config
from taglore.models.itm.fitted import FittedTopics, topic_table
from taglore.models.itm.posterior import Mixtures, Posterior
from taglore.models.itm.senses import sense_table
from taglore.models.priors import PriorSetting, is_vector
from taglore.models.terms import Probs, TopicTerms
from taglore.models.training import TrainingInput


@dataclass(kw_only=True, eq=False)
class TopicModel(DocumentModel[FittedTopics]):
    _token_columns: ClassVar[tuple[str, ...]] = ("item", "tag", "user", "topic")
    _can_scan = True

    n_topics: int | None = None
    alpha: PriorSetting = 0.1
    eta: PriorSetting = 0.01
    learn_priors: bool = True
    average_last: int | None = None
    shards: int | None = None

    similar = items.similar
    search = items.search
    suggest = suggest.suggest

    def senses(self, tag: Names, *, n: int = 10, on_unknown: OnUnknown = "raise") -> pl.DataFrame:
        """The distinct meanings of a tag; see `Lore.senses`."""
        self._catalog.data.check_rows("Senses need")
        return sense_table(self._of_tags, self._catalog, tag, n, on_unknown)

    def topics(self, n: int = 10) -> pl.DataFrame:
        """A row a topic: its `share`, and its top `tags`, `items`, `titles` and any `words`."""
        return topic_table(self._posterior, _checks.whole_number("n", n, least=1))

    def assignments(self, chain: int = 0) -> pl.DataFrame:
        """A row a token, with what the chain's last sweep assigned to it. Words follow tags."""
        posterior, tables = self._posterior, []
        posterior.data.check_rows("Assignments need")
        chain = _checks.whole_number("chain", chain, least=0, most=posterior.n_chains - 1)
        if posterior.has_tags:
            tables.append(posterior.tokens(chain).select(self._token_columns))
        if words := posterior.words:
            tokens = {
                "item": words.corpus.item.astype(np.uint32),
                "word": words.lexicon.words.names.gather(words.corpus.tag),
                "topic": words.labels[chain].astype(np.int64),
            }
            tables.append(pl.DataFrame(tokens))
        return pl.concat(map(posterior.data.decode, tables), how="diagonal")

    def log_likelihood(self, data: Any) -> pl.DataFrame:
        """Some held-out taggings, each with the `log_likelihood` of its tag given item and user.

        It is null where the item or the tag was not trained on. For unseen items, use `perplexity`.
        """
        self._check_tags()
        logs = self._fitted.tags.log_likelihoods(unwrap(data := as_rows(data)))
        return data.taggings.with_columns(pl.Series("log_likelihood", logs, nan_to_null=True))

    def score(self, data: Any, y: Any = None) -> float:
        """The mean `log_likelihood` of held-out taggings, or for documents −log `perplexity`."""
        if are_rows(data) and self._posterior.has_tags:
            return super().score(data)
        return -float(np.log(self.perplexity(data)))

    @property
    def items_(self) -> list[str]:
        """The items that have tokens."""
        posterior = self._posterior
        return posterior.data.items.names.gather(posterior.topics.codes).to_list()

    @property
    def n_topics_(self) -> int:
        return self._posterior.topics.n_labels(0)

    @property
    def item_topics_(self) -> Probs:
        """φ, [item, topic], averaged over the first chain's last sweeps."""
        return self._posterior.topics.distributions(0)

    @property
    def topic_tags_(self) -> Probs:
        """θ over all interests, [topic, tag], from the first chain's last sweep."""
        has_tags = self._posterior.has_tags
        return self._terms()[0].distributions() if has_tags else np.empty((self.n_topics_, 0))

    @property
    def alpha_(self) -> Any:
        """As learned. This and the other priors are arrays where they were given as vectors."""
        return self._prior("alpha", self._posterior.topics)

    @property
    def eta_(self) -> Any:
        return self._terms()[0].prior.shown()

    @property
    def _posterior(self) -> Posterior:
        return self._fitted.posterior

    @property
    def _of_tags(self) -> Posterior:
        self._check_tags()
        return self._posterior

    @property
    def _lexicon(self) -> Lexicon | None:
        words = self._posterior.words
        return words.lexicon if words else None

    def _check_tags(self) -> None:
        if not self._posterior.has_tags:
            raise UnsupportedJobError("This needs tags, and this model has only words.")

    def _prior(self, name: str, mixtures: Mixtures) -> float | Probs:
        is_given = is_vector(self._settings[name])
        return mixtures.prior(0).copy() if is_given else self._posterior.last(name)

    def _terms(self, chain: int = 0) -> Sequence[TopicTerms]:
        return self._posterior.terms(chain)

    def _priors(self, counted: Counted) -> Sequence[Priors]:
        topics = self._posterior.topics
        return [topics.prior(chain) for chain in range(topics.n_chains)]

    def _observed(self, inputs: TrainingInput[FittedTopics]) -> tuple[Encoded, Lexicon | None]:
        """The taggings and the words that it models."""
        needs.TAGGINGS.check(inputs.catalog, f"{type(self).__name__} needs")
        return inputs.catalog.data, None

    def _train(self, inputs: TrainingInput[FittedTopics]) -> FittedTopics:
        data, words = self._observed(inputs)
        config = Config.checked(inputs.settings, data, words)
        from taglore.models.itm.training import sample_posterior

        return FittedTopics(sample_posterior(inputs, config, data, words), inputs.catalog)

    def _state_without_rows(self) -> dict[str, Any]:
        posterior = self._posterior.without_labels()
        if not self._catalog.data.marginals:
            posterior = replace(posterior, user_topics=self._fitted.search.user_topics())
        return {"posterior": posterior.state()}

    def _restore(self, catalog: Catalog, state: dict[str, Any]) -> FittedTopics:
        return FittedTopics(Posterior.from_state(catalog.data, state["posterior"]), catalog)


def sampled_words(inputs: TrainingInput[FittedTopics], most: int | None) -> Lexicon | None:
    """At most so many of each item's words, or None if no item has one that is kept."""
    if not needs.TEXTS.is_met(inputs.catalog):
        return None
    lexicon = inputs.lexicon(of_tagged=False)
    return replace(lexicon, counts=thinned(lexicon.counts, most)) if lexicon.counts.nnz else None
