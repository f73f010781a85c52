"""The base of every task. Its class declares it, and an instance is its trained blend."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from taglore.data.matrices import Positions, Scores
from taglore.data.needs import Need
from taglore.errors import ModelFileError
from taglore.evaluation.holdouts import FEWEST_TO_LEARN_FROM, Holdout, Splits
from taglore.models.model import Model
from taglore.ranking.scorer import Batch, Candidates, Query, Reasons, Scorer
from taglore.signals.fitting import FitContext
from taglore.signals.signal import Context, Signal, State
from taglore.tasks.blend import Blend, Features

Priors = dict[type[Signal], float]  # the weights that learning starts from


class Variant(NamedTuple):
    """A kind of query that has weights of its own."""

    id: str  # in the model file, so it never changes
    label: str  # in `report` and `evaluate`
    priors: Priors
    requires: tuple[type[Signal], ...] = ()  # without which such a query cannot come up
    threshold: float | None = None  # the prior least score of an answer that fits


class Task(Scorer):
    title: ClassVar[str]  # a plural, as in "Searches need ..."
    needs: ClassVar[tuple[Need, ...]] = ()
    optional_needs: ClassVar[Mapping[str, tuple[Need, ...]]] = {}  # that `inspect` also lists
    questions: ClassVar[tuple[Callable[..., Any], ...]]  # which become methods of `Lore`
    models: ClassVar[tuple[type[Model[Any]], ...]] = ()  # to train, if the data supports them
    variants: ClassVar[tuple[Variant, ...]] = ()
    metric: ClassVar[str] = "nDCG@10"
    is_logarithmic: ClassVar[bool] = False  # or else its signals run from 0 to 1
    pool_size: ClassVar[int] = 100  # of each signal's best answers, that weights are learned among
    splits_by_time: ClassVar[bool] = True

    def __init__(self, context: Context, state: State) -> None:
        self.catalog, self.state, stored = context.catalog, state, state["blends"]
        self.blends = {
            v.id: Blend.from_state(stored[v.id]) for v in self.variants if v.id in stored
        }
        used = {name for blend in self.blends.values() for name in blend.weights}
        listed = {kind.id: kind for variant in self.variants for kind in variant.priors}
        if unknown := used - listed.keys():
            raise ModelFileError(f"This taglore has no signal {min(unknown)!r}. Upgrade taglore.")
        self.signals = {
            name: context.signal(kind)
            for name, kind in listed.items()
            if name in used and context.has_signal(kind)  # a validation split may lack its data
        }

    @classmethod
    def holdouts(cls, splits: Splits) -> Iterator[Holdout]:
        """Examples with their right answers, for some of the variants."""
        return iter(())

    @classmethod
    def validation(cls, context: FitContext) -> Iterable[Holdout]:
        """Those that the weights are learned on."""
        return cls.holdouts(context.splits())

    @classmethod
    def fit(cls, context: FitContext, previous: State | None) -> State | None:
        """An update keeps the `previous` weights, as long as they are for the same signals."""
        for kind in cls.models:
            context.has_model(kind)  # which trains it
        blends = {
            variant.id: Blend.fixed(priors, cls.metric, variant.threshold)
            for variant in cls.variants
            if all(map(context.has_signal, variant.requires))
            and (priors := {s.id: w for s, w in variant.priors.items() if context.has_signal(s)})
        }
        untrained = {"blends": {name: blend.state() for name, blend in blends.items()}}
        state = {
            name: blend
            for name, blend in (previous["blends"] if previous else {}).items()
            if name in blends and blend["weights"].keys() == blends[name].weights.keys()
        }
        task_on = cache(lambda train: cls(context.on(train), untrained))
        for holdout in cls.validation(context) if len(state) < len(blends) else ():
            is_wanted = holdout.variant in blends.keys() - state.keys()
            if is_wanted and len(holdout.examples) >= FEWEST_TO_LEARN_FROM:
                prior, task = blends[holdout.variant], task_on(holdout.train)
                examples = task.examples(holdout, prior, context.runtime.threads)
                state[holdout.variant] = prior.learned(examples).state()
        return {"blends": untrained["blends"] | state}

    def weights(self, batch: Batch) -> list[Mapping[str, float]]:
        """For each query, by signal id."""
        return [self.blends["default"].weights] * len(batch)

    def candidates(self, query: Query) -> Positions | None:
        pools = []
        for signal in self.signals.values():
            if (pool := signal.candidates(query)) is None:
                return None
            pools.append(pool)
        return np.unique(np.concatenate(pools))

    def score(self, batch: Batch, candidates: Candidates) -> Scores:
        """The weighted sum of the signals."""
        weights, total = self.weights(batch), np.zeros((1, 1), np.float32)
        for name, signal in self.signals.items():
            if any(column := [one.get(name, 0) for one in weights]):
                scores = signal.score(batch, candidates)
                total = total + np.array(column, np.float32)[:, None] * scores
        return total

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        """Those of each signal in turn."""
        by_signal = [signal.reasons(query, answers) for signal in self.signals.values()]
        return [
            list(dict.fromkeys(reason for reasons in row for reason in reasons))
            for row in zip(*by_signal, strict=True)
        ]

    def features(self, names: list[str], batch: Batch, candidates: Candidates) -> Scores:
        """[query, signal named, candidate]: what the weights multiply."""
        found = {n: self.signals[n].score(batch, candidates) for n in names if n in self.signals}
        absent = np.zeros_like(next(iter(found.values())))
        return np.stack([found.get(name, absent) for name in names], axis=1)

    def report(self) -> Iterator[tuple[str, str, float | None, str, float | None]]:
        """The rows of `Lore.report`."""
        for variant in (variant for variant in self.variants if variant.id in self.blends):
            weights, scores, metric, _ = self.blends[variant.id]
            labels = {signal.id: signal.label for signal in variant.priors if signal.id in weights}
            for name, label in ({"blend": "blend"} | labels | {"baseline": "baseline"}).items():
                yield variant.label, label, weights.get(name), metric, scores.get(name)

    def examples(self, holdout: Holdout, prior: Blend, threads: int | None) -> Iterator[Features]:
        features = partial(self.features, list(prior.weights))
        for _, candidates, scores, relevant in holdout.scored(features, self.batch_size, threads):
            baseline = holdout.sign * holdout.popularity[candidates]
            yield Features(scores, baseline, relevant, self.is_logarithmic, self.pool_size)
