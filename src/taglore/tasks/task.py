"""The base of every task. Its class declares it, and an instance is its trained blend."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial, reduce
from typing import Any, ClassVar, NamedTuple

import numpy as np

from taglore.data.matrices import Mask, Positions, Scores
from taglore.data.needs import Need
from taglore.data.sparse_rows import are_in, union
from taglore.errors import DataWarning, ModelFileError
from taglore.evaluation.holdouts import Holdout, Splits
from taglore.evaluation.sampling import Unit
from taglore.evaluation.verdicts import FEWEST_TO_JUDGE, TOO_LITTLE, verdict_of
from taglore.models.model import Model
from taglore.ranking.scorer import NONE, Batch, Candidates, Query, Reasons, Scorer
from taglore.signals.fitting import FitContext
from taglore.signals.signal import Context, Signal, State
from taglore.tasks import TASKS, task_named
from taglore.tasks.blend import (
    Blend,
    Coefficients,
    Features,
    Transform,
    logarithm,
    total_weight,
    weighted_sum,
)

Priors = dict[type[Signal], float]  # the weights that learning starts from

_VAGUE = ("topic", "meaning")  # kinds of reason
_LONGEST_LIST = 10  # that a task's metric reads


class Variant(NamedTuple):
    """A kind of query that has weights of its own."""

    id: str  # in the model file, so it never changes
    label: str  # in `report` and `evaluate`
    priors: Priors
    requires: tuple[type[Signal], ...] = ()  # without which such a query cannot come up
    threshold: float | None = None  # the prior least score of an answer that fits
    is_validated: bool = True  # or else no data holds such queries, so the priors stand
    settable: tuple[type[Signal], ...] | None = None  # whose weights a user may set, if not all
    is_reported: bool = True


class Task(Scorer):
    title: ClassVar[str]  # a plural, as in "Searches need ..."
    needs: ClassVar[tuple[Need, ...]] = ()
    optional_needs: ClassVar[Mapping[str, tuple[Need, ...]]] = {}  # by question, for `inspect`
    questions: ClassVar[tuple[Callable[..., Any], ...]]  # which become methods of `Lore`
    models: ClassVar[tuple[type[Model[Any]], ...]] = ()  # to train, if the data supports them
    variants: ClassVar[tuple[Variant, ...]] = ()
    metric: ClassVar[str] = "nDCG@10"
    is_logarithmic: ClassVar[bool] = False  # or else its signals run from 0 to 1
    transform: Transform | None = staticmethod(logarithm)  # a second form of each signal
    pool_size: ClassVar[int] = 100  # of each signal's best answers, that weights are learned among
    is_learned_on_candidates: ClassVar[bool] = False  # or else on all the possible answers
    splits_by_time: ClassVar[bool] = True
    sampled_by: ClassVar[Unit] = "item"  # what a large collection's sample must keep whole
    bytes_a_cell: ClassVar[int] = 8  # that its fit of a large collection adds, apart from ITM

    def __init__(self, context: Context, state: State) -> None:
        self.catalog, self.state, stored = context.catalog, state, state["blends"]
        self.blends = {
            v.id: Blend.from_state(stored[v.id]) for v in self.variants if v.id in stored
        }
        self.coefficients = {name: blend.coefficients for name, blend in self.blends.items()}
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
    def priors(cls, variant: Variant, context: FitContext) -> dict[str, float]:
        """By id, for the signals that the data supports."""
        return {
            kind.id: weight * context.signal(kind).prior_factor
            for kind, weight in variant.priors.items()
            if context.has_signal(kind)
        }

    @classmethod
    def reliability(cls, score: float, baseline: float) -> float:
        """From 0 to 1: how far the examples can be believed, if these are the scores on them."""
        return 1

    @classmethod
    def most_trust(cls, context: FitContext) -> float:
        """From 0 to 1: how far the weights may leave their prior."""
        return 1

    @classmethod
    def fit(cls, context: FitContext, previous: State | None) -> State | None:
        """An update keeps the `previous` weights, as long as they are for the same signals."""
        for kind in cls.models:
            context.has_model(kind)  # which trains it
        given = context.config.weights.get(cls.name(), {})
        blends = {
            variant.id: Blend.fixed(_set(variant, given, priors), cls.metric, variant.threshold)
            for variant in cls.variants
            if all(map(context.has_signal, variant.requires))
            and (priors := cls.priors(variant, context))
        }
        for name in sorted(given.keys() - {n for blend in blends.values() for n in blend.weights}):
            message = (
                f"The weight of {name!r} in {cls.name()} is unused: the fit has no such signal."
            )
            warnings.warn(message, DataWarning, stacklevel=2)
        untrained = {"blends": {name: blend.state() for name, blend in blends.items()}}
        state = {
            name: blend
            for name, blend in (previous["blends"] if previous else {}).items()
            if name in blends and blend["weights"].keys() == blends[name].weights.keys()
        }
        wanted = {v.id for v in cls.variants if v.is_validated} & blends.keys() - state.keys()
        # A split need not fit the signals that only the other variants have.
        to_learn = {"blends": {name: untrained["blends"][name] for name in wanted}}
        task_on = cache(lambda train: cls(context.sample(cls.sampled_by).on(train), to_learn))
        for holdout in cls.validation(context.sample(cls.sampled_by)) if wanted else ():
            if holdout.variant in wanted and len(holdout.examples) >= FEWEST_TO_JUDGE:
                prior, task = blends[holdout.variant], task_on(holdout.train)
                is_given = any(given.get(name) for name in prior.weights)
                state[holdout.variant] = prior.learned(
                    task.examples(holdout, prior, context.runtime.threads),
                    cls.reliability,
                    most_trust=0 if is_given else cls.most_trust(context),
                ).state()
        return {"blends": untrained["blends"] | state}

    @classmethod
    def name(cls) -> str:
        return next(name for name in TASKS if task_named(name) is cls)

    def weights(self, batch: Batch) -> list[Coefficients]:
        """For each query."""
        return [self.coefficients["default"]] * len(batch)

    def candidates(self, query: Query) -> Positions | None:
        return _pooled(self._weighted(query), query)

    def score(self, batch: Batch, candidates: Candidates) -> Scores:
        return self.blended(self.weights(batch), batch, candidates)

    def blended(
        self,
        weights: list[Coefficients],
        batch: Batch,
        candidates: Candidates,
        supported: Mask | None = None,
    ) -> Scores:
        """The weighted sum of the signals and their transforms.

        It is 0 where no signal is evidence, unless the answer is `supported` already.
        """
        weights = [self._present(one, query) for one, query in zip(weights, batch, strict=True)]
        if not any(weights):
            return np.zeros_like(next(iter(self.signals.values())).score(batch, candidates))
        names = [name for name in self.signals if any(name in one for one in weights)]
        by_signal = np.array([[one.get(n, (0, 0)) for one in weights] for n in names], np.float32)
        total, evidence = np.zeros((1, 1), np.float32), [] if supported is None else [supported]
        for name, own in zip(names, by_signal, strict=True):
            signal = self.signals[name]
            total = total + own[:, :1] * (scores := signal.score(batch, candidates))
            if self.transform and any(one[name][1] for one in weights if name in one):
                total += own[:, 1:] * self.transform(scores)
            if signal.is_evidence and not self.is_logarithmic:
                is_used = [[name in one] for one in weights]
                evidence.append(scores > 0 if len(batch) == 1 else (scores > 0) & is_used)
        if not evidence:
            return total
        if supported is None and len(batch) > 1:  # some queries may weigh no evidence at all
            kinds = ([self.signals[name].is_evidence for name in one] for one in weights)
            evidence.append(np.array([[not any(own)] for own in kinds]))
        return total * reduce(np.logical_or, evidence)

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        """Those of each signal in turn. The vague ones stand only where there is no other."""
        by_signal = [s.reasons(query, answers) for s in self._weighted(query) if s.is_evidence]
        found = []
        for row in zip(*by_signal, super().reasons(query, answers), strict=True):
            every = list(dict.fromkeys(reason for reasons in row for reason in reasons))
            found.append([reason for reason in every if reason.kind not in _VAGUE] or every[:1])
        return found

    def features(self, names: list[str], batch: Batch, candidates: Candidates) -> Scores:
        """[query, signal named, candidate]: what the weights multiply."""
        found = {n: self.signals[n].score(batch, candidates) for n in names if n in self.signals}
        absent = np.zeros_like(next(iter(found.values())))
        return np.stack([found.get(name, absent) for name in names], axis=1)

    def report(self) -> Iterator[tuple[Any, ...]]:
        """The rows of `Lore.report`."""
        for variant in (v for v in self.variants if v.id in self.blends and v.is_reported):
            blend = self.blends[variant.id]
            weights, scores, metric = blend.weights, blend.scores, blend.metric
            verdict = blend.verdict or (TOO_LITTLE if variant.is_validated else None)
            if scores and not blend.verdict:  # format 1 kept no standard error
                verdict = verdict_of(scores["blend"], scores["baseline"], 0, FEWEST_TO_JUDGE)
                verdict = (
                    verdict if self.reliability(scores["blend"], scores["baseline"]) else TOO_LITTLE
                )
            labels = {signal.id: signal.label for signal in variant.priors if signal.id in weights}
            for name, label in ({"blend": "blend"} | labels | {"baseline": "baseline"}).items():
                own = weights.get(name), metric, scores.get(name), name if name in labels else None
                yield variant.label, label, *own, verdict

    def examples(self, holdout: Holdout, prior: Blend, threads: int | None) -> Iterator[Features]:
        features = partial(self.features, list(prior.weights))
        by_popularity = np.argsort(-holdout.popularity, kind="stable")

        def pool_of(query: Query) -> Positions | None:
            """With the baseline's best, so that its score is the true one."""
            if not self.is_learned_on_candidates:
                return None
            pool = _pooled([self.signals[n] for n in prior.weights if n in self.signals], query)
            popular = by_popularity[: len(query.seen) + _LONGEST_LIST]
            return None if pool is None else union([pool, popular])

        def abstaining(query: Query) -> Mask:
            signals = map(self.signals.get, prior.weights)
            return np.array([one is not None and one.abstains(query) for one in signals])

        for one in holdout.scored(features, self.batch_size, threads, pool_of):
            baseline = holdout.sign * holdout.popularity[one.candidates]
            n_right = np.count_nonzero(one.relevant)
            if self.is_learned_on_candidates:
                n_right = np.count_nonzero(~are_in(one.example.relevant, one.example.query.seen))
            how = self.is_logarithmic, self.pool_size, self.transform, int(n_right)
            abstains = None if prior.threshold is None else abstaining(one.example.query)
            yield Features(one.scores, baseline, one.relevant, *how, abstains)

    def _weighted(self, query: Query) -> list[Signal]:
        (weights,) = self.weights(Batch([query]))
        return [one for name, one in self.signals.items() if name in weights]

    def _present(self, weights: Coefficients, query: Query) -> Coefficients:
        """Of the signals that count for the query, which share the weight of those that abstain."""
        used = {name: own for name, own in weights.items() if name in self.signals}
        present = {n: own for n, own in used.items() if not self.signals[n].abstains(query)}
        if len(present) in (0, len(used)):
            return present
        return weighted_sum((total_weight(used) / total_weight(present), present))


def _pooled(signals: list[Signal], query: Query) -> Positions | None:
    """The signals' candidates together. Only those of evidence can rule the other answers out."""
    signals, pools = [one for one in signals if one.has_candidates], []
    for signal in signals:
        if (pool := signal.candidates(query)) is None:
            return None
        pools.append(pool)
    of_evidence = [pool for pool, one in zip(pools, signals, strict=True) if one.is_evidence]
    if not of_evidence:
        return None
    return union(pools) if any(map(len, of_evidence)) else NONE


def _set(
    variant: Variant, given: Mapping[str, float], priors: dict[str, float]
) -> dict[str, float]:
    """The user's weights, if they are for any of these signals."""
    names = priors.keys() & ({kind.id for kind in variant.settable or variant.priors})
    if not (total := sum(given.get(name, 0) for name in sorted(names))):
        return priors
    scale = sum(priors[name] for name in sorted(names)) / total if variant.settable else 1
    return priors | {name: scale * given.get(name, 0) for name in names}
