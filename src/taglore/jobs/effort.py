"""How hard the default `fit` works."""

from dataclasses import dataclass
from typing import Any

from taglore import _checks
from taglore.answers.catalog import Catalog
from taglore.data.lexicon import Lexicon, has_texts
from taglore.errors import UnsupportedJobError
from taglore.models import CPFSM, ITM, PFSM, HybridPLSA, LabeledLDA
from taglore.models.aspects import usual_topics

# For the same time, many short chains rank items better than a few long ones.
_SWEEPS, _WARM_SWEEPS = 200, 40
_MOST_CHAINS, _FEWEST_CHAINS = 8, 2
_TOKENS_IN_ALL_CHAINS = 8_000_000
_ASPECTS: dict[str, Any] = {"alpha": 0.6, "n_sweeps": 25, "chains": 3}
_MOST_ASPECTS = 48
_WORD_SWEEPS = 60
_SCORING: dict[str, Any] = {"n_sweeps": 120, "average_last": 80, "chains": 4}
_TRIAL_SCORING: dict[str, Any] = {"n_sweeps": 50, "average_last": 30, "chains": 2}
_CORRELATING: dict[str, Any] = {"n_sweeps": 120, "warm_sweeps": 30, "chains": 2}
_MOST_ITEM_TAGS = 20
_CORRELATED_CELLS, _FEWEST_CORRELATED_ITEMS = 150_000, 20


@dataclass(frozen=True)
class Effort:
    seed: int
    threads: int | None
    progress: bool | None

    @classmethod
    def checked(cls, seed: int, threads: int | None, progress: bool | None) -> "Effort":
        if threads is not None:
            _checks.whole_number("threads", threads, least=1)
        return cls(_checks.whole_number("seed", seed, least=0), threads, progress)

    def topic_model(self, catalog: Catalog, *, trial_for: str | None = None) -> ITM:
        """The ITM that jobs share. A trial only serves to learn weights."""
        affordable = _TOKENS_IN_ALL_CHAINS // int(catalog.data.tokens_by_tagging().sum())
        chains = min(max(affordable, _FEWEST_CHAINS), _MOST_CHAINS)
        model = ITM(
            n_sweeps=_SWEEPS,
            warm_sweeps=_WARM_SWEEPS,
            chains=chains // 2 if trial_for else chains,
            **vars(self),
        )
        return model._fit(catalog, label=_label("Finding topics", trial_for))

    def aspect_model(self, catalog: Catalog, *, trial_for: str | None = None) -> HybridPLSA:
        n_topics = usual_topics(catalog, _MOST_ASPECTS)
        model = HybridPLSA(n_topics=n_topics, **_ASPECTS, **vars(self))
        return model._fit(catalog, label=_label("Finding tastes", trial_for))

    def scoring_model(self, catalog: Catalog, *, trial_of: PFSM | None = None) -> PFSM:
        """A trial takes its priors from the real model."""
        sizes = _TRIAL_SCORING if trial_of else _SCORING
        model = PFSM(max_item_tags=_MOST_ITEM_TAGS, **sizes, **vars(self))
        label = _label("Asking experts", "scores" if trial_of else None)
        return model._fit(catalog, label=label, priors=trial_of and trial_of.chosen_)

    def correlated_model(self, catalog: Catalog, like: PFSM) -> CPFSM:
        """Its cost is in users times tags, and a rare tag's correlations would be noise."""
        n_common = int((catalog.tag_marks.sum(axis=0) >= _FEWEST_CORRELATED_ITEMS).sum())
        n_tags = max(min(_CORRELATED_CELLS // len(catalog.data.users), n_common, 100), 20)
        model = CPFSM(max_item_tags=_MOST_ITEM_TAGS, max_tags=n_tags, **_CORRELATING, **vars(self))
        return model._fit(catalog, label=_label("Relating tags", None), priors=like.chosen_)

    def word_model(self, catalog: Catalog, trial_words: Lexicon | None = None) -> LabeledLDA | None:
        """None if no tagged item has a word. A trial is given the real model's lexicon."""
        if not has_texts(catalog.data):
            return None
        model = LabeledLDA(
            n_sweeps=_WORD_SWEEPS, average_last=_WORD_SWEEPS // 2, chains=2, **vars(self)
        )
        label = _label("Reading texts", "texts" if trial_words else None)
        try:
            return model._fit(catalog, label=label, lexicon=trial_words)
        except UnsupportedJobError:
            return None


def _label(purpose: str, trial_for: str | None) -> str:
    return f"{f'Tuning {trial_for}' if trial_for else purpose:16}"
