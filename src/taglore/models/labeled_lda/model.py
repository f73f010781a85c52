"""Labeled LDA (Ramage, Hall, Nallapati and Manning): a topic for each tag, learned from text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taglore import _checks
from taglore.answers import audit, explain, suggest
from taglore.answers.question import Names, one_or_many
from taglore.data import needs
from taglore.data.catalog import Catalog
from taglore.data.lexicon import Lexicon
from taglore.models.labeled_lda.fitted import FittedWords
from taglore.models.model import Model
from taglore.models.training import TrainingInput


@dataclass(kw_only=True, eq=False)
class LabeledLDA(Model[FittedWords]):
    """LDA in which a text's topics are its item's tags, by collapsed Gibbs sampling.

        θ[text] ~ Dirichlet(α), over its own tags        tag  ~ θ[text]
        β[tag]  ~ Dirichlet(η)                           word ~ β[tag]

    The score of `suggest` is the tag's share of the text, θ. `audit` scores a tag by its share of
    the item's words, and an even share scores 0.5.

    Args:
        alpha: α, for each tag.
        eta: η, for each word.
        background: give every text one more topic, for the words that no tag is about.
        stop_words: "english", None or a list. Text that is already in words has none by default.
        min_df: leave out words that fewer texts have; by default 2, or 1 under a thousand texts.
        max_df: leave out words that more than this share of the texts have.
        threshold: the least share of a text at which a tag fits it. By default it is learned, by a
            short run that holds out some texts.
        n_sweeps, average_last, tolerance, seed, threads, progress: as for `LDA`.
        chains: independent runs, whose counts are averaged. Each uses one thread.
    """

    _name = "labeledlda"

    alpha: float = 1.0
    eta: float = 0.2
    background: bool = False
    stop_words: str | Iterable[str] | None = "english"
    min_df: int | None = None
    max_df: float = 1.0
    threshold: float | None = None
    average_last: int | None = None

    suggest = suggest.suggest
    explain, snippet = explain.explain, explain.snippet
    audit, doubtful = audit.audit, audit.doubtful

    def top_words(self, tag: Names | None = None, *, n: int = 10) -> pl.DataFrame:
        """The likeliest words of some tags, or of all: `query`, `rank`, `tag`, `word`, `score`."""
        tags = self.tags_ if tag is None else one_or_many(tag).values
        return self._fitted.top_words(tags, _checks.whole_number("n", n, least=1))

    def assignments(self, chain: int = 0) -> pl.DataFrame:
        """A row a token, with the `tag` that the chain's last sweep gave it; null is background."""
        last = len(self._fitted.topics) - 1
        return self._fitted.tokens(_checks.whole_number("chain", chain, least=0, most=last))

    @property
    def items_(self) -> list[str]:
        """The items that have both words and tags."""
        return self._catalog.data.items.names.gather(self._fitted.items).to_list()

    @property
    def n_topics_(self) -> int:
        """Topics are in the order of `tags_`, and any background topic comes last."""
        return self._fitted.words.counts.shape[1]

    @property
    def item_topics_(self) -> NDArray[np.float64]:
        """θ, [item, topic], from the last sweep of every chain."""
        return self._fitted.item_topics()

    @property
    def words_(self) -> list[str]:
        return self._fitted.words.lexicon.words.names.to_list()

    @property
    def tag_words_(self) -> NDArray[np.float64]:
        """β, [topic, word]."""
        return self._fitted.words.distributions()

    @property
    def threshold_(self) -> float:
        return self._fitted.words.threshold

    def _given_settings(self) -> dict[str, Any]:
        if isinstance(self.stop_words, Iterator):  # an iterator can be read only once
            self.stop_words = list(self.stop_words)
        settings = super()._given_settings()
        if isinstance(self.stop_words, Iterable) and not isinstance(self.stop_words, str):
            settings["stop_words"] = sorted(self.stop_words, key=str)  # a set cannot be stored
        return settings

    def _train(self, inputs: TrainingInput[FittedWords]) -> FittedWords:
        data, like = inputs.catalog.data, inputs.like
        needs.TAGGED_TEXTS.check(inputs.catalog, "LabeledLDA needs")
        rules = (inputs.settings.values[name] for name in ("stop_words", "min_df", "max_df"))
        lexicon = like.words.lexicon if like else Lexicon.of(data, *rules)
        from taglore.models.labeled_lda.training import fit_tag_words

        return fit_tag_words(inputs, lexicon)

    def _restore(self, catalog: Catalog, state: dict[str, Any]) -> FittedWords:
        return FittedWords.from_state(catalog, state)
