"""What the signals and tasks of one fit share, and the settings of the models that it trains."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from taglore.data.catalog import Catalog
from taglore.data.lexicon import listed_stop_words
from taglore.data.lineage import Lineage
from taglore.data.needs import first_unmet
from taglore.errors import UnsupportedJobError
from taglore.evaluation.holdouts import TagValidationSplit, ValidationSplits
from taglore.evaluation.sampling import Sample, Unit, sample_of
from taglore.models import CPFSM, ITM, PFSM, HybridPLSA, LabeledLDA
from taglore.models.model import Fitted, Model, fitted, name_of, train, untrained_copy
from taglore.models.plsa.fitted import default_topics
from taglore.models.training import WarmStart
from taglore.runtime.background import Background
from taglore.runtime.runtime import Runtime
from taglore.signals.signal import Context, Signal

Value = TypeVar("Value")

_TOKENS_IN_ALL_CHAINS, _MOST_CHAINS, _ONE_SHARD_FROM = 8_000_000, 8, 100_000
_ITM_SWEEPS, _VALIDATION_DRAWS = 200, 5_000_000  # of a chain
_CORRELATED_CELLS, _FEWEST_CORRELATED_ITEMS = 150_000, 20
_ITEM_TAGS = 20
_SCORING_DRAWS, _FEWEST_SWEEPS, _MOST_SWEEPS = 240_000_000, 50, 120  # of PFSM, and of CPFSM


class Config(NamedTuple):
    """The settings of `fit` that an update keeps."""

    embeddings: str | None = "auto"
    weights: Mapping[str, Mapping[str, float]] = {}  # by task and signal id
    stop_words: str | list[str] | None = "english"

    @property
    def listed_stop_words(self) -> list[str]:
        return listed_stop_words(self.stop_words)


class Update(NamedTuple):
    """What an update starts from."""

    previous: Context
    lineage: Lineage
    number: int  # since the last training from the start

    def train(self, name: str, catalog: Catalog, runtime: Runtime, label: str) -> Model[Any]:
        model = self.previous.models[name]
        start = WarmStart(fitted(model), self.lineage, self.number)
        return train(untrained_copy(model), catalog, runtime, label, warm_start=start)


class Origin(NamedTuple):
    """What a sample was drawn from."""

    whole: "FitContext"
    sample: Sample


class FitContext(Context):
    """It trains each model, and fits each signal, when that is first asked for."""

    def __init__(
        self,
        catalog: Catalog,
        seed: int,
        runtime: Runtime,
        config: Config,
        update: Update | None = None,
        earlier: Context | None = None,
        parent: "FitContext | None" = None,
        origin: "Origin | None" = None,
    ) -> None:
        super().__init__(catalog, {}, {})
        self.seed, self.runtime, self.config, self.update = seed, runtime, config, update
        self.earlier = earlier  # a fit whose texts need not be embedded again
        self.parent = (
            parent  # that of the data before the split, where this is a validation split's
        )
        self.origin = origin  # where this is a sample's
        self.purpose = ""  # for the progress bars
        self._tried, self._results = set[type](), dict[Any, Any]()
        self._samples: dict[Unit, FitContext | None] = {}
        self._shared_children: dict[Catalog, FitContext] = {}  # others go when their task is done
        self._started: dict[type[Model[Any]], Callable[[str], Model[Any]]] = {}

    def has_model(self, kind: type[Model[Any]]) -> bool:
        if kind not in self._tried:
            self._tried.add(kind)
            with suppress(UnsupportedJobError):
                self.models[name_of(kind)] = self._trained(kind)
        return super().has_model(kind)

    def start_training(self, kinds: Iterable[type[Model[Any]]], background: Background) -> None:
        """Each model is the one that would be trained when it is first asked for."""
        # A context is not thread-safe, so the background has its own.
        own = FitContext(self.catalog, self.seed, self.runtime, self.config, self.update)
        own.models, own._tried = dict(self.models), set(self._tried)

        def trained(kind: type[Model[Any]], runtime: Runtime) -> Model[Any]:
            own.runtime = runtime
            own._tried.add(kind)
            return own.models.setdefault(name_of(kind), own._trained(kind))

        for kind in dict.fromkeys(kind for kind in kinds if kind not in self._tried):
            self._started[kind] = background.submit(partial(trained, kind))

    def has_signal(self, kind: type[Signal]) -> bool:
        if kind not in self._tried and kind.id not in self.states:
            self._tried.add(kind)
            state = None if first_unmet(kind.needs, self.catalog) else kind.fit(self)
            if state is not None:
                self.states[kind.id] = state
                self.signal(kind)  # whose constructor asks for the models and signals that it reads
        return super().has_signal(kind)

    def cached(self, compute: Callable[["FitContext"], Value]) -> Value:
        """`compute(context)`, run once however many signals need it."""
        if compute not in self._results:
            self._results[compute] = compute(self)
        return self._results[compute]

    def sample(self, unit: Unit) -> "FitContext":
        """The context to tune in, which all tasks share: a sample's, or this one if it is small."""
        if whole := self.parent or (self.origin and self.origin.whole):
            return whole.sample(unit)
        if unit not in self._samples:
            self._samples[unit] = (drawn := sample_of(self.catalog.data, unit, self.seed)) and (
                FitContext(
                    Catalog(drawn.data),
                    self.seed,
                    self.runtime,
                    self.config,
                    origin=Origin(self, drawn),
                )
            )
        context = self._samples[unit] or self
        context.purpose = self.purpose
        return context

    def splits(self) -> ValidationSplits:
        return ValidationSplits(self.catalog.data, self.seed)

    @cached_property
    def tag_split(self) -> TagValidationSplit:
        split = TagValidationSplit(self.catalog.data, self.seed)
        self._shared_children[split.train] = self.on(split.train)
        return split

    def on(self, train: Catalog) -> "FitContext":
        """The context of a validation split, whose models are smaller."""
        child = self._shared_children.get(train)
        child = child or FitContext(train, self.seed, self.runtime, self.config, parent=self)
        child.purpose = self.purpose
        return child

    def _trained(self, kind: type[Model[Any]]) -> Model[Any]:
        to_validate = bool(self.parent or self.origin)
        label = f"{'Validating' if to_validate else 'Training'} {kind.__name__} ({self.purpose})"
        if kind in self._started:
            return self._started.pop(kind)(f"{label:38}")
        if self.update and self.update.previous.has_model(kind):
            return self.update.train(name_of(kind), self.catalog, self.runtime, f"{label:38}")
        like: Fitted | None = None  # a model whose priors or words need not be found again
        if kind is CPFSM:
            like = self.fitted(PFSM)
        elif kind in (PFSM, LabeledLDA):
            source = self.sample("user") if kind is PFSM else self.parent
            if source and source is not self and source.has_model(kind):
                like = fitted(source.models[name_of(kind)])
        # A sample's models have no more chains than the whole's, which they stand for.
        origin = (self.parent or self).origin
        model = default_model(
            kind, (origin.whole if origin else self).catalog, to_validate=to_validate
        )
        model.seed = self.seed
        if isinstance(model, LabeledLDA):
            model.stop_words = self.config.stop_words
        return train(model, self.catalog, self.runtime, f"{label:38}", like=like)


def default_model(
    kind: type[Model[Any]], catalog: Catalog, *, to_validate: bool = False
) -> Model[Any]:
    if kind is ITM:  # For the same time, many short chains rank items better than a few long ones.
        n_tokens = max(int(catalog.data.tokens_by_tagging().sum()), 1)
        chains = min(max(_TOKENS_IN_ALL_CHAINS // n_tokens, 2), _MOST_CHAINS)
        # One shard is quicker, and so many chains keep the cores busy. Small data gains nothing.
        shards = 1 if chains == _MOST_CHAINS and n_tokens >= _ONE_SHARD_FROM else None
        chains //= 2 if to_validate else 1
        sweeps = _ITM_SWEEPS
        if to_validate:  # Topics settle soon. Interests do not, but they hardly move the weights.
            sweeps = min(max(_VALIDATION_DRAWS // n_tokens, _FEWEST_SWEEPS), sweeps)
        warm, averaged = min(3 * sweeps // 5, 40), min(2 * sweeps // 7, 40)
        return ITM(
            n_sweeps=sweeps, warm_sweeps=warm, average_last=averaged, chains=chains, shards=shards
        )
    if kind is HybridPLSA:
        return HybridPLSA(n_topics=default_topics(catalog, 48), alpha=0.6, n_sweeps=25, chains=3)
    if kind is PFSM and to_validate:
        return PFSM(max_item_tags=_ITEM_TAGS, n_sweeps=50, average_last=30, chains=2)
    if kind is PFSM:  # More data needs less averaging, so chains give way first, and then sweeps.
        chains = 4 if _scoring_sweeps(catalog, 4) == _MOST_SWEEPS else 2
        sweeps = _scoring_sweeps(catalog, chains)
        return PFSM(
            max_item_tags=_ITEM_TAGS, n_sweeps=sweeps, average_last=2 * sweeps // 3, chains=chains
        )
    if kind is CPFSM:  # Its cost is in users times tags, and a rare tag's correlations are noise.
        n_common = int((catalog.tag_marks.sum(axis=0) >= _FEWEST_CORRELATED_ITEMS).sum())
        size = max(min(_CORRELATED_CELLS // len(catalog.data.users), n_common, 100), 20)
        sweeps = _scoring_sweeps(catalog, 4)  # its two chains cost at least four of PFSM's
        return CPFSM(
            max_item_tags=_ITEM_TAGS,
            max_tags=size,
            n_sweeps=sweeps,
            warm_sweeps=sweeps // 4,
            chains=2,
        )
    return LabeledLDA(n_sweeps=60, average_last=30, chains=2) if kind is LabeledLDA else kind()


def _scoring_sweeps(catalog: Catalog, chains: int) -> int:
    n_tokens = max(int(catalog.choice_tokens.sum(dtype=np.float64)), 1)
    return min(max(_SCORING_DRAWS // (chains * n_tokens), _FEWEST_SWEEPS), _MOST_SWEEPS)
