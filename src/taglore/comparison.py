"""`evaluate`: the default beside the published models and a baseline, on held-out data."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from itertools import chain
from typing import Any, Literal

import numpy as np
import polars as pl

from taglore import _checks
from taglore.data.catalog import Catalog
from taglore.data.folksonomy import Folksonomy, unwrap
from taglore.data.matrices import Scores
from taglore.data.needs import TEXTS, first_unmet
from taglore.errors import DataWarning, SettingError, UnsupportedJobError
from taglore.evaluation.holdouts import Holdout, Splits
from taglore.evaluation.metrics import Figure, measured
from taglore.evaluation.verdicts import TOO_LITTLE, verdict_of
from taglore.models import MODELS, ContentITM
from taglore.models.model import Model, fitted, train
from taglore.models.priors import is_vector
from taglore.ranking.scorer import Batch, DenseScorer, Scorer
from taglore.runtime.runtime import Runtime
from taglore.tasks import task_named
from taglore.tasks.config import checked_config
from taglore.tasks.trained import Trained, wanted_tasks

Holdouts = dict[Holdout, str]  # with their tasks' names
Run = tuple[Holdout, str, Scorer]  # with the method's name

_LONGEST_LIST = 10_000
_SCHEMA = {
    **dict.fromkeys(("job", "method", "metric"), pl.String),
    **dict.fromkeys(("score", "low", "high"), pl.Float64),
    "questions": pl.Int64,
    **dict.fromkeys(("gain", "gain_low", "gain_high"), pl.Float64),
    "verdict": pl.String,
}


def evaluate(
    data: Folksonomy,
    jobs: str | Iterable[str] | None = None,
    *,
    split: Literal["auto", "random", "time"] = "auto",
    models: Any = None,
    default: bool = True,
    n: int = 10,
    embeddings: str | os.PathLike[str] | None = "auto",
    weights: Mapping[str, Mapping[str, float]] | None = None,
    stop_words: str | Iterable[str] | None = "english",
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> pl.DataFrame:
    """Train on part of a collection, and measure the answers against the rest.

    Args:
        data: from `read` or `Folksonomy`.
        jobs: by default every job that can be evaluated, with a `DataWarning` for any other that
            the data supports.
        split: hold out a random part, or the latest. "auto" takes the latest for `recommend` where
            the times are real, and otherwise a random part.
        models: the published models to set beside the default and the baseline: names, or models
            with settings of your own, of which copies are trained, or a mapping from labels to
            either. By default, all that do the job.
        default: whether to train and measure what `fit` gives.
        n: the length of a list.
        embeddings, weights, stop_words, seed, threads, progress: as for `fit`.

    Returns:
        A row for each `job`, `method` and `metric`: the `score`, the `low` and `high` ends of its
        95% confidence interval, and the number of `questions`. `gain` is the score less that of the
        job's first method, and `gain_low` and `gain_high` are its paired interval. `verdict` is
        the method's, against the baseline: "good", "rough" or "too little data to tell".
    """
    catalog, runtime = Catalog(unwrap(data)), Runtime(threads, progress)
    seed = _checks.whole_number("seed", seed, least=0)
    _checks.one_of("split", split, ("auto", "random", "time"))
    _checks.one_of("default", default, (True, False))
    n = _checks.whole_number("n", n, least=1, most=_LONGEST_LIST)
    config, trained = checked_config(embeddings, weights, stop_words), None
    rivals = _rivals(models, {"seed": seed, "threads": threads, "progress": progress})
    if models is None and not TEXTS.is_met(catalog):
        del rivals[ContentITM.__name__]  # which would be ITM again
    holdouts = holdouts_for(catalog, jobs, Splits(catalog.data, seed, split))
    for name, model in rivals.items() if models is not None else ():
        if not _answered_by(model, holdouts):
            raise SettingError(f"{name} answers none of these questions, so leave it out.")
        if name == "default" or any(name == holdout.baseline[0] for holdout in holdouts):
            raise SettingError(f"A model's label must be other than {name!r}, which is taken.")
    if not default:
        answered = {one for model in rivals.values() for one in _answered_by(model, holdouts)}
        if not (holdouts := {one: task for one, task in holdouts.items() if one in answered}):
            raise SettingError("Without the default, there must be a model to measure.")
    figures: dict[Holdout, dict[str, dict[str, Figure]]] = {holdout: {} for holdout in holdouts}
    for rows in dict.fromkeys(holdout.train for holdout in holdouts):
        sharing = {one: task for one, task in holdouts.items() if one.train is rows}
        if default:
            earlier = trained.context if trained else None
            trained = Trained.fit(rows, list(sharing.values()), seed, runtime, config, earlier)
        for holdout, name, scorer in chain(
            [(one, "default", trained.tasks[task]) for one, task in sharing.items() if trained],
            _models(rows, sharing, rivals, named=models is not None),
            ((holdout, holdout.baseline[0], _Baseline(holdout)) for holdout in sharing),
        ):
            figures[holdout][name] = dict(measured(holdout, scorer, n, threads))
    table = [row for one, task in holdouts.items() for row in _rows(task, one, figures[one])]
    return pl.DataFrame(table, _SCHEMA, orient="row")


def holdouts_for(catalog: Catalog, jobs: str | Iterable[str] | None, splits: Splits) -> Holdouts:
    holdouts, refusals = Holdouts(), []
    for name in wanted_tasks(catalog, jobs):
        task = task_named(name)
        if jobs is not None or (task.variants and (task.splits_by_time or not splits.by_time)):
            try:
                holdouts |= dict.fromkeys(_holdouts_of(name, splits), name)
            except UnsupportedJobError as refusal:
                refusals.append(str(refusal))
    if refusals and (jobs is not None or not holdouts):
        raise UnsupportedJobError(" ".join(dict.fromkeys(refusals)))
    for reason in refusals:
        warnings.warn(reason, DataWarning, stacklevel=3)
    return holdouts


def _holdouts_of(name: str, splits: Splits) -> list[Holdout]:
    if not (task := task_named(name)).variants:
        raise UnsupportedJobError(
            f"{name} cannot be evaluated: no data says which answer is right."
        )
    found = [
        holdout
        for holdout in task.holdouts(splits)
        if len(holdout.examples) >= splits.fewest and not first_unmet(task.needs, holdout.train)
    ]
    if not found:
        raise UnsupportedJobError(
            f"Evaluating {name} needs more data: what is held out gives fewer than "
            f"{splits.fewest} questions."
        )
    return found


def _rows(
    task: str, holdout: Holdout, figures: dict[str, dict[str, Figure]]
) -> Iterator[tuple[Any, ...]]:
    (label,) = (one.label for one in task_named(task).variants if one.id == holdout.variant)
    first = next(iter(figures.values()))
    for method, by_metric in figures.items():
        verdict = (
            None if method == holdout.baseline[0] else _verdict(task, holdout, figures, method)
        )
        for metric, figure in by_metric.items():
            gain = figure.minus(first[metric])
            own = figure.score, *figure.interval(), len(holdout.examples)
            yield label, method, metric, *own, gain.score, *gain.interval(least=-1.0), verdict


def _verdict(
    task: str, holdout: Holdout, figures: dict[str, dict[str, Figure]], method: str
) -> str:
    """By nDCG, which is the first metric."""
    own, baseline = (next(iter(figures[name].values())) for name in (method, holdout.baseline[0]))
    best = max(next(iter(by_metric.values())).score for by_metric in figures.values())
    if not task_named(task).reliability(best, baseline.score):
        return TOO_LITTLE
    error = own.minus(baseline).standard_error
    return verdict_of(own.score, baseline.score, error, len(holdout.examples))


def _rivals(models: Any, how: dict[str, Any]) -> dict[str, Model[Any]]:
    """By the name to show."""
    if isinstance(models, Mapping):
        return {str(label): _rival(model, how)[1] for label, model in models.items()}
    is_one = isinstance(models, str) or not isinstance(models, Iterable)
    given = MODELS if models is None else [models] if is_one else models
    return dict(_rival(model, how) for model in given)


def _rival(model: Any, how: dict[str, Any]) -> tuple[str, Model[Any]]:
    if not isinstance(model, Model):
        name = model.lower() if isinstance(model, str) else model
        _checks.one_of("A model's name", name, MODELS)
        return MODELS[name].__name__, MODELS[name](**how)
    usual, own = type(model)().get_params(), model.get_params()
    changed = {n: value for n, value in own.items() if is_vector(value) or value != usual[n]}
    settings = ", ".join(f"{name}={value!r}" for name, value in changed.items())
    return f"{type(model).__name__}({settings})", replace(model, **how | changed)


def _models(
    rows: Catalog, holdouts: Holdouts, rivals: dict[str, Model[Any]], *, named: bool
) -> Iterator[Run]:
    """Each is trained when its turn comes, and dropped after it."""
    for name, model in rivals.items():
        if answered := _answered_by(model, holdouts):
            runtime = Runtime(model.threads, model.progress)
            label = f"Training {type(model).__name__:29}"
            try:
                scorers = fitted(train(copy(model), rows, runtime, label)).scorers
            except UnsupportedJobError:
                if named:
                    raise
            else:
                for one in answered:  # a model of words alone cannot be asked about tags
                    scorer, has_tags = scorers.get(holdouts[one]), len(one.examples[0].query.tags)
                    if scorer and not (has_tags and "tags" in scorer.ignores):
                        yield one, name, scorer


def _answered_by(model: Model[Any], holdouts: Holdouts) -> list[Holdout]:
    """A model has a method named after each task that it does."""
    return [
        h for h, task in holdouts.items() if hasattr(model, task) and isinstance(model, h.models)
    ]


class _Baseline(DenseScorer):
    def __init__(self, holdout: Holdout) -> None:
        self._scores = holdout.baseline[1] or (lambda _: holdout.popularity)

    def score_all(self, batch: Batch) -> Scores:
        return np.stack([self._scores(query) for query in batch])
