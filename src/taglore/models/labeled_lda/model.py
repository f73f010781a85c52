"""Labeled LDA (Ramage, Hall, Nallapati and Manning): a topic for each tag, learned from text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taglore import _checks
from taglore.answers import audit, explain, suggest
from taglore.answers.question import Names, Texts, list_or_lists, one_or_many, texts_of, zipped
from taglore.data import needs
from taglore.data.catalog import Catalog
from taglore.data.lexicon import Lexicon
from taglore.data.matrices import shares_or_even
from taglore.models.document_model import Counted, WordModel
from taglore.models.inference import SWEEPS, Priors, dense_priors, mixes_of
from taglore.models.labeled_lda.fitted import ALPHA, ETA, FittedWords
from taglore.models.priors import PriorSetting
from taglore.models.targets import tag_of
from taglore.models.terms import Probs, TopicTerms
from taglore.models.training import TrainingInput


@dataclass(kw_only=True, eq=False)
class LabeledLDA(WordModel[FittedWords]):
    """LDA in which a text's topics are its item's tags, by collapsed Gibbs sampling.

        θ[text] ~ Dirichlet(α), over its own tags        tag  ~ θ[text]
        β[tag]  ~ Dirichlet(η)                           word ~ β[tag]

    The score of `suggest` is the tag's share of the text, θ. `audit` scores a tag by its share of
    the item's words, and an even share scores 0.5. With `fit(documents, y)` it is a scikit-learn
    classifier, whose `y` is labels, a matrix of 0 and 1, or lists of tags.

    Args:
        alpha: α, for each tag: one number, one for each, or a mapping from some of them.
        eta: η, for each word, likewise.
        inference: how a new text's θ is found. "em" ranks tags better. "gibbs" is the paper's
            sampling, under α.
        background: give every text one more topic, for the words that no tag is about.
        stop_words: "english", None or a list. Text that is already in words has none by default.
        min_df: leave out words that fewer texts have; by default 2, or 1 under a thousand texts.
        max_df: leave out words that more than this share of the texts have.
        vocabulary: the only words to keep, in place of those three rules; or a matrix's columns.
        threshold: the least share of a text at which a tag fits it. By default it is learned, by a
            short run that holds out some texts.
        n_sweeps, average_last, tolerance, seed, threads, progress: as for `LDA`.
        chains: independent runs, whose counts are averaged. Each uses one thread.
    """

    _name, _needs_y = "labeledlda", True

    alpha: PriorSetting = ALPHA
    eta: PriorSetting = ETA
    background: bool = False
    inference: Literal["em", "gibbs"] = "em"
    threshold: float | None = None
    average_last: int | None = None

    suggest = suggest.suggest
    explain, snippet = explain.explain, explain.snippet
    audit, doubtful = audit.audit, audit.doubtful

    def predict_proba(self, data: Any) -> Probs:
        """[document, class]: the tag's share of the text. Tags that an item has play no part."""
        shares = self._class_shares(data)
        return shares_or_even(shares) if self._is_single else shares

    def predict(self, data: Any) -> NDArray[Any]:
        """[document, class], with 1 from `threshold_`; or labels, if it was trained on labels."""
        shares = self._class_shares(data)
        if self._is_single:
            return self.classes_[shares.argmax(axis=1)]
        return ((shares >= self.threshold_) & (shares > 0)).astype(np.int64)

    def score(self, data: Any, y: Any = None) -> float:
        """The share of documents whose tags are all predicted; without `y`, −log `perplexity`."""
        if y is None:
            return -float(np.log(self.perplexity(data)))
        predicted, names = self.predict(data), np.array([*map(tag_of, self.classes_)])
        found = ({tag_of(p)} if self._is_single else {*names[p > 0]} for p in predicted)
        wanted = self._tag_lists(y, len(predicted))
        return float(np.mean([own == {*tags} for own, tags in zip(found, wanted, strict=True)]))

    def log_likelihood(self, data: Any, tags: Any = None) -> pl.DataFrame:
        """A row a document: the `log_likelihood` of the `n_words` that `perplexity` holds out."""
        logs, sizes = self._completed(counted := self._counted(data, tags))
        items = np.arange(len(logs)).astype(str) if counted.items is None else counted.items
        rows = pl.DataFrame({"item": items, "n_words": sizes.astype(np.int64)})
        return rows.with_columns(log_likelihood=pl.when(pl.col("n_words") > 0).then(logs))

    def word_posteriors(self, text: Texts, *, tags: Names | None = None) -> pl.DataFrame:
        """Each known word's distribution over the `tags` given, or else over all tags.

        Unlike `explain`, it sets no share aside for a background that the model does not have.

        Returns:
            A row for each word and tag: `query`, the word's `start` and `end`, the `word`, the
            `tag` and its `probability`. A null tag is the background topic.
        """
        queries = zipped(text=texts_of(text), tags=list_or_lists(tags))
        texts, given = [one["text"] for one in queries], [one["tags"] or [] for one in queries]
        for own in given:
            self._catalog.used_tags(own, required=True)
        mixes = self._mixes(counted := self._counted(texts, given))
        allowed = dense_priors(self._fitted.words.priors(counted.tags), slice(0, len(texts)))
        return self._fitted.word_posteriors(texts, mixes, allowed)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.target_tags.required = "classifier", True
        tags.classifier_tags = ClassifierTags(multi_label=True, poor_score=True)
        return tags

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
    def classes_(self) -> NDArray[Any]:
        """The columns of `predict`: the labels or columns of `y`, or else `tags_`."""
        tags = self.tags_  # read first, since it raises before `fit`
        return np.array(self._classes.labels if self._classes else tags)

    @property
    def tag_words_(self) -> NDArray[np.float64]:
        """β, [topic, word]."""
        return self.components_

    @property
    def threshold_(self) -> float:
        return self._fitted.words.threshold

    @property
    def _is_single(self) -> bool:
        return bool(self._classes and self._classes.is_single)

    @property
    def _lexicon(self) -> Lexicon:
        return self._fitted.words.lexicon

    def _terms(self, chain: int = 0) -> Sequence[TopicTerms]:
        return [self._fitted.words.terms]

    def _priors(self, counted: Counted) -> Sequence[Priors]:
        return [self._fitted.words.priors(counted.tags)]

    def _mixes(self, counted: Counted) -> Probs:
        model, has_tags = self._fitted.words, np.diff(counted.tags.indptr) > 0
        mixes = np.zeros((len(has_tags), self.n_topics_))
        if not has_tags.all():
            mixes[~has_tags] = model.topic_mixes(counted.words[~has_tags])
        if has_tags.any():
            n_sweeps = SWEEPS if model.inference == "gibbs" else None
            given = counted.words[has_tags], model.terms.probs, model.priors(counted.tags[has_tags])
            mixes[has_tags] = mixes_of(*given, n_sweeps=n_sweeps)
        return shares_or_even(mixes)

    def _class_shares(self, data: Any) -> Probs:
        mixes = self._fitted.words.mixes(self._counted(data).words).astype(np.float64)
        codes = [self._catalog.data.tags.code(tag_of(one)) for one in self.classes_]
        return np.pad(mixes, ((0, 0), (0, 1)))[:, [-1 if c is None else c for c in codes]]

    def _train(self, inputs: TrainingInput[FittedWords]) -> FittedWords:
        like = inputs.like
        needs.TAGGED_TEXTS.check(inputs.catalog, "LabeledLDA needs")
        lexicon = like.words.lexicon if like else inputs.lexicon(of_tagged=True)
        from taglore.models.labeled_lda.training import fit_tag_words

        return fit_tag_words(inputs, lexicon)

    def _restore(self, catalog: Catalog, state: dict[str, Any]) -> FittedWords:
        return FittedWords.from_state(catalog, state)
