"""How hard the default `fit` works."""

from dataclasses import dataclass, replace
from typing import Any

from taglore import _checks
from taglore.answers.catalog import Catalog
from taglore.data.lexicon import has_texts
from taglore.errors import UnsupportedJobError
from taglore.models import CPFSM, ITM, PFSM, HybridPLSA, LabeledLDA, footprints
from taglore.models.itm.config import Config
from taglore.models.plsa.fitted import usual_topics
from taglore.models.training import Settings
from taglore.runtime.runtime import Runtime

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
# What the jobs hold besides the ITM: the other models, signals, and held-out copies of the data.
_BYTES_AT_LEAST, _BYTES_A_CELL, _BYTES_A_LETTER = 220e6, 48, 10
_PURPOSES = {
    ITM._name: "Finding topics",
    HybridPLSA._name: "Finding tastes",
    PFSM._name: "Asking experts",
    CPFSM._name: "Relating tags",
    LabeledLDA._name: "Reading texts",
}


@dataclass(frozen=True)
class Effort:
    seed: int
    runtime: Runtime

    @classmethod
    def checked(cls, seed: int, threads: int | None, progress: bool | None) -> "Effort":
        return cls(_checks.whole_number("seed", seed, least=0), Runtime(threads, progress))

    @property
    def threads(self) -> int | None:
        return self.runtime.threads

    def reserving(self, catalog: Catalog, jobs: list[str]) -> "Effort":
        """Once it is known that the jobs fit in memory."""
        if self.runtime.is_reserved:
            return self
        data, n_cells = catalog.data, catalog.tag_counts.nnz + catalog.audience.nnz
        n_bytes = _BYTES_AT_LEAST + (1 + len(jobs)) * _BYTES_A_CELL * n_cells
        if has_texts(data):
            n_bytes += _BYTES_A_LETTER * data.details.estimated_size()
        if {"similar", "search", "suggest"} & set(jobs) and not data.taggings.is_empty():
            settings = Settings(self._itm(catalog, is_trial=False)._given_settings())
            n_bytes += footprints.of_topic_model(data, Config.checked(settings, data)).n_bytes
        cure = f"Name fewer jobs, or use {footprints.LESS_DATA}"
        return replace(self, runtime=self.runtime.reserve(n_bytes, cure))

    def topic_model(self, catalog: Catalog, *, trial_for: str | None = None) -> ITM:
        """The ITM that jobs share. A trial only serves to learn weights."""
        model = self._itm(catalog, is_trial=trial_for is not None)
        return model._fit(catalog, self.runtime, label(ITM._name, trial_for))

    def aspect_model(self, catalog: Catalog, *, trial_for: str | None = None) -> HybridPLSA:
        n_topics = usual_topics(catalog, _MOST_ASPECTS)
        model = HybridPLSA(n_topics=n_topics, **_ASPECTS, seed=self.seed)
        return model._fit(catalog, self.runtime, label(HybridPLSA._name, trial_for))

    def scoring_model(self, catalog: Catalog, *, trial_of: PFSM | None = None) -> PFSM:
        """A trial takes its priors from the real model."""
        sizes = _TRIAL_SCORING if trial_of else _SCORING
        model = PFSM(max_item_tags=_MOST_ITEM_TAGS, **sizes, seed=self.seed)
        shown = label(PFSM._name, "scores" if trial_of else None)
        return model._fit(catalog, self.runtime, shown, like=trial_of)

    def correlated_model(self, catalog: Catalog, like: PFSM) -> CPFSM:
        """Its cost is in users times tags, and a rare tag's correlations would be noise."""
        n_common = int((catalog.tag_marks.sum(axis=0) >= _FEWEST_CORRELATED_ITEMS).sum())
        n_tags = max(min(_CORRELATED_CELLS // len(catalog.data.users), n_common, 100), 20)
        model = CPFSM(
            max_item_tags=_MOST_ITEM_TAGS, max_tags=n_tags, **_CORRELATING, seed=self.seed
        )
        return model._fit(catalog, self.runtime, label(CPFSM._name), like=like)

    def word_model(
        self, catalog: Catalog, *, trial_of: LabeledLDA | None = None
    ) -> LabeledLDA | None:
        """None if no tagged item has a word. A trial is given the real model's lexicon."""
        if not has_texts(catalog.data):
            return None
        model = LabeledLDA(
            n_sweeps=_WORD_SWEEPS, average_last=_WORD_SWEEPS // 2, chains=2, seed=self.seed
        )
        shown = label(LabeledLDA._name, "texts" if trial_of else None)
        try:
            return model._fit(catalog, self.runtime, shown, like=trial_of)
        except UnsupportedJobError:
            return None

    def _itm(self, catalog: Catalog, *, is_trial: bool) -> ITM:
        affordable = _TOKENS_IN_ALL_CHAINS // int(catalog.data.tokens_by_tagging().sum())
        chains = min(max(affordable, _FEWEST_CHAINS), _MOST_CHAINS) // (2 if is_trial else 1)
        return ITM(n_sweeps=_SWEEPS, warm_sweeps=_WARM_SWEEPS, chains=chains, seed=self.seed)


def label(model: str, trial_for: str | None = None) -> str:
    """For the progress bar."""
    return f"{f'Tuning {trial_for}' if trial_for else _PURPOSES[model]:16}"
