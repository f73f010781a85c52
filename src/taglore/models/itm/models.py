"""LDA, ITM, ContentITM, HDP and HDPITM: their equations, settings and own parameters."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import coo_array

from taglore import _checks
from taglore.data import needs
from taglore.data.encoded import Encoded
from taglore.data.lexicon import Lexicon
from taglore.errors import UnsupportedJobError
from taglore.models.document_model import WordModel
from taglore.models.itm.fitted import FittedTopics, interest_table
from taglore.models.itm.topic_model import TopicModel, sampled_words
from taglore.models.priors import PriorSetting
from taglore.models.terms import Probs
from taglore.models.training import TrainingInput

_NO_WORDS = "a word that stop_words, min_df and max_df let through; this data has none."


@dataclass(kw_only=True, eq=False)
class WordTopicModel(TopicModel, WordModel[FittedTopics]):
    @property
    def topic_words_(self) -> Probs:
        """[topic, word], from the first chain's last sweep."""
        return self.components_ if self._lexicon else np.empty((self.n_topics_, 0))


@dataclass(kw_only=True, eq=False)
class TagsOrWords(WordTopicModel):
    tokens: Literal["auto", "tags", "words"] = "auto"

    def _observed(self, inputs: TrainingInput[FittedTopics]) -> tuple[Encoded, Lexicon | None]:
        _checks.one_of("tokens", self.tokens, ("auto", "tags", "words"))
        catalog = inputs.catalog
        has_only_texts = needs.TEXTS.is_met(catalog) and not needs.TAGGINGS.is_met(catalog)
        if inputs.rows and self.tokens == "words":
            raise UnsupportedJobError("A model of words needs its texts here: use taglore.read.")
        if inputs.rows or self.tokens == "tags" or (self.tokens == "auto" and not has_only_texts):
            return super()._observed(inputs)
        if (words := sampled_words(inputs, None)) is None:
            raise UnsupportedJobError(f"{type(self).__name__} on words needs {_NO_WORDS}")
        inputs.settings.values["tokens"] = "words"  # even when an update brings tags
        return catalog.data.keeping(taggings=False, interactions=False), words


@dataclass(kw_only=True, eq=False)
class LDA(TagsOrWords):
    """LDA by collapsed Gibbs sampling, of items' tags or of their words. Who gave a tag is ignored.

        φ[item]  ~ Dirichlet(α)        topic ~ φ[item]
        θ[topic] ~ Dirichlet(η)        tag   ~ θ[topic]

    The score of `similar` is one minus the Jensen-Shannon divergence in bits. That of `search` is
    the tags' likelihood times the item's tokens, as a share of the best item's. That of `suggest`
    is a probability, and a tag fits from 0.05.

    Args:
        n_topics: by default a fifth of the square root of the tokens, from 2 to 128.
        tokens: what to model. "auto" takes the tags, or the words if there are no tags.
        stop_words, min_df, max_df, vocabulary: which words of texts to keep, as for `LabeledLDA`.
        counts: "damped" gives a count n about log₂ n tokens, and "raw" gives it n. "ratings" also
            weighs each interaction by its rating, in the models that have interactions.
        alpha: α, for each topic: one number, or one a topic.
        eta: η, for each tag or word: one number, one for each, or a mapping from some of them.
        learn_priors: resample the priors every tenth sweep, starting from the values given. A
            vector keeps its proportions.
        n_sweeps: the exact number to run. Left out, training stops when it has converged.
        average_last: how many final sweeps to average φ over; by default 100, or a fifth of
            `n_sweeps` if that is less.
        tolerance: converged means that 50 sweeps change the log joint by less than this share.
        chains: independent runs, whose similarities are averaged.
        shards: how many threads a chain can use, which changes the model as a seed does. By
            default it grows with the data. On few cores, fewer are faster.
        seed: the same data, settings and seed give the same model, at any number of threads.
        threads: by default one for each core.
        progress: whether to show a bar; by default on a terminal or in a notebook.
    """

    _name = "lda"


@dataclass(kw_only=True, eq=False)
class ITM(TopicModel):
    """LDA in which each interest has its own tag distribution for a topic, by Gibbs sampling.

        φ[item]            ~ Dirichlet(α)        topic    ~ φ[item]
        ψ[user]            ~ Dirichlet(β)        interest ~ ψ[user]
        θ[interest, topic] ~ Dirichlet(η)        tag      ~ θ[interest, topic]

    Priors are per component, where the paper's are totals. The settings are those of `LDA`, and:

    Args:
        n_interests: by default a fifth of the square root of the taggers, from 2 to 8, or 1 if
            there is a single tagger. With one interest this is LDA.
        beta: β, for each interest: one number, or one an interest.
        warm_sweeps: how many of the sweeps are LDA's, to find topics to start from; by default 500,
            or half of `n_sweeps` if that is less. 0 gives the paper's random start.
    """

    _name = "itm"
    _token_columns = ("item", "tag", "user", "topic", "interest")

    n_interests: int | None = None
    beta: PriorSetting = 0.1
    warm_sweeps: int | None = None

    def interests(self, n: int = 10) -> pl.DataFrame:
        """How each interest tags each topic: its `share` of the topic, and its top `tags`."""
        return interest_table(self._of_tags, _checks.whole_number("n", n, least=1))

    @property
    def users_(self) -> list[str | None]:
        """The users who tagged. None, last, stands for all taggings without a user."""
        names = self._posterior.data.users.names.extend_constant(None, 1)
        return names.filter(self._posterior.data.tokens_by("user") > 0).to_list()

    @property
    def n_interests_(self) -> int:
        interests = self._posterior.interests
        return interests.n_labels(0) if interests else 1

    @property
    def user_interests_(self) -> NDArray[np.float64]:
        """ψ, [user, interest], averaged over the first chain's last sweeps."""
        interests = self._posterior.interests
        return interests.distributions(0) if interests else np.ones((len(self.users_), 1))

    @property
    def beta_(self) -> Any:
        interests = self._posterior.interests
        return self._prior("beta", interests) if interests else self._settings["beta"]

    @property
    def interest_topic_tags_(self) -> coo_array:
        """θ, [interest, topic, tag], from the first chain's last sweep, wherever a cell has tokens.

        Any other cell is its tag's η over `interest_topic_totals_`.
        """
        posterior = self._posterior
        cells = posterior.cells(0).select("interest", "topic", "tag", "len").sort(pl.all())
        interests, topics, tags, counts = (column.to_numpy() for column in cells)
        totals = self.interest_topic_totals_
        theta = (counts + posterior.etas(tags)[0]) / totals[interests, topics]
        places: Any = interests, topics, tags
        return coo_array((theta, places), (*totals.shape, len(self.tags_)))

    @property
    def interest_topic_totals_(self) -> Probs:
        """θ's denominators, [interest, topic]: the tags' tokens plus the sum of η."""
        posterior = self._posterior
        totals = posterior.totals[0, : self.n_interests_, : self.n_topics_]
        return totals + posterior.tag_priors[0] * len(self.tags_)


@dataclass(kw_only=True, eq=False)
class ContentITM(ITM, WordTopicModel):
    """ITM in which an item's words share its topics, as the ITM paper's conclusion proposes.

        φ[item]            ~ Dirichlet(α)          topic    ~ φ[item], for each tag and each word
        ψ[user]            ~ Dirichlet(β)          interest ~ ψ[user], for each tag
        θ[interest, topic] ~ Dirichlet(η)          tag      ~ θ[interest, topic]
        ω[topic]           ~ Dirichlet(η_words)    word     ~ ω[topic]

    Without texts it is ITM, and without tags LDA of the words. `similar`, `search` and `suggest`
    take a `text`. The settings are those of `ITM`, and:

    Args:
        max_words: thin each text evenly to this many tokens, or its words would outweigh its few
            tags. None keeps them all.
        word_eta: η_words, in any of the forms of `eta`.
        stop_words, min_df, max_df, vocabulary: which words to keep, as for `LabeledLDA`.
    """

    _name = "contentitm"
    _can_scan = False

    max_words: int | None = 100
    word_eta: PriorSetting = 0.01

    @property
    def word_eta_(self) -> Any:
        return self._terms()[-1].prior.shown() if self._lexicon else self._settings["word_eta"]

    def _observed(self, inputs: TrainingInput[FittedTopics]) -> tuple[Encoded, Lexicon | None]:
        most = None if self.max_words is None else inputs.settings.whole("max_words", least=1)
        data, words = inputs.catalog.data, sampled_words(inputs, most)
        if words is None and data.taggings.is_empty():
            raise UnsupportedJobError(f"ContentITM needs a tagging, or {_NO_WORDS}")
        return data, words


@dataclass(kw_only=True, eq=False)
class HDP(TagsOrWords):
    """LDA in which the data chooses the number of topics, which `n_topics_` then gives.

        weights  ~ GEM(γ)
        φ[item]  ~ DP(μ, weights)      topic ~ φ[item]
        θ[topic] ~ Dirichlet(η)        tag   ~ θ[topic]

    Training lets the topics grow, freezes their number, and averages: Plangprasopchok and Lerman's
    HDP+LDA. The settings are those of `LDA`, and:

    Args:
        n_topics: how many to start from.
        max_topics: the most topics that there can be.
        alpha: μ, a total over all topics. Small values give an item few topics.
        gamma: γ. Large values give the collection many topics.
        grow_sweeps: how long new topics may appear; by default 500 sweeps, or two fifths of
            `n_sweeps` if that is less.
        freeze: with False, new topics appear until the end, as in plain HDP. The averaged sweeps
            have room for at least eight more than they begin with.
        split_merge: whether growing also splits and merges whole topics. Without it the number
            found stays near the start for thousands of sweeps.
        stop_at_cap: whether growing ends early once a cap is reached, as in the paper's section
            5.2. That is checked every tenth sweep.
    """

    _name = "hdp"

    alpha: float = 1.0
    gamma: float = 1.0
    max_topics: int = 400
    grow_sweeps: int | None = None
    freeze: bool = True
    split_merge: bool = True
    stop_at_cap: bool = False

    @property
    def topic_weights_(self) -> Probs:
        """The first chain's global weights. What they lack of 1 is left for new topics."""
        return self._posterior.topics.prior(0) / self._posterior.last("alpha")


@dataclass(kw_only=True, eq=False)
class HDPITM(HDP, ITM):
    """ITM in which the data chooses the numbers of topics and interests.

        φ[item]            ~ DP(μ_z, topic weights)         topic    ~ φ[item]
        ψ[user]            ~ DP(μ_x, interest weights)      interest ~ ψ[user]
        θ[interest, topic] ~ Dirichlet(η)                   tag      ~ θ[interest, topic]

    Each set of weights is GEM(γ), with a γ of its own. The default schedule is the paper's
    HDPITM+ITM. The settings are those of `HDP` and `ITM`, and:

    Args:
        n_interests: how many to start from.
        max_interests: the most interests that there can be.
        beta: μ_x, a total over all interests.
        warm_sweeps: how many of the sweeps are HDP's, before `grow_sweeps` begin; by default 100,
            or a fifth of `n_sweeps` if that is less.
    """

    _name = "hdpitm"

    beta: float = 1.0
    max_interests: int = 80

    @property
    def interest_weights_(self) -> Probs:
        """The same as `topic_weights_`, for the interests."""
        interests = self._posterior.interests
        return interests.prior(0) / self._posterior.last("beta") if interests else np.ones(1)
