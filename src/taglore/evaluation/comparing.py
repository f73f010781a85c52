"""`evaluate`: training each method on each split, and tabulating its marks."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import fields, replace
from functools import partial
from itertools import chain
from typing import Any, Literal

import polars as pl

from taglore import _checks
from taglore.answers.catalog import Catalog
from taglore.data.encoded import Encoded
from taglore.data.folksonomy import Folksonomy, unwrap
from taglore.errors import DataWarning, SettingError, UnsupportedJobError
from taglore.evaluation import item_exams, tag_exams
from taglore.evaluation.exams import FEWEST_CASES, Exam, Splits
from taglore.evaluation.marking import Figure, Method, mark
from taglore.jobs.effort import Effort
from taglore.jobs.learning import Learned
from taglore.jobs.needs import lacking
from taglore.jobs.registry import MODELS, wanted_jobs
from taglore.models.model import Model
from taglore.runtime.runtime import Runtime

Sitting = tuple[Exam, str, Method]  # with the name to show

_EXAMS = {
    "similar": item_exams.similar,
    "search": item_exams.search,
    "recommend": item_exams.recommend,
    "best": item_exams.best,
    "audit": tag_exams.audit,
    "suggest": tag_exams.suggest,
}
_LONGEST_LIST = 10_000
_SCHEMA = {
    **dict.fromkeys(("job", "method", "metric"), pl.String),
    **dict.fromkeys(("score", "low", "high"), pl.Float64),
    "questions": pl.Int64,
    **dict.fromkeys(("gain", "gain_low", "gain_high"), pl.Float64),
}


def evaluate(
    data: Folksonomy,
    jobs: str | Iterable[str] | None = None,
    *,
    split: Literal["random", "time"] = "random",
    models: Any = None,
    default: bool = True,
    n: int = 10,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> pl.DataFrame:
    """Train on part of a collection, and measure the answers against the rest.

    Args:
        data: from `read` or `Folksonomy`.
        jobs: by default every job that can be evaluated, with a `DataWarning` for any other that
            the data supports.
        split: hold out a random part, or the latest.
        models: the published models to set beside the default and the baseline: names, or models
            with settings of your own, of which copies are trained, or a mapping from labels to
            either. By default, all that do the job.
        default: whether to train and measure what `fit` gives.
        n: the length of a list.
        seed, threads, progress: as for `fit`.

    Returns:
        A row for each `job`, `method` and `metric`: the `score`, the `low` and `high` ends of its
        95% confidence interval, and the number of `questions`. `gain` is the score less that of the
        job's first method, and `gain_low` and `gain_high` are its paired interval.
    """
    encoded, effort = unwrap(data), Effort.checked(seed, threads, progress)
    _checks.one_of("split", split, ("random", "time"))
    _checks.one_of("default", default, (True, False))
    n = _checks.whole_number("n", n, least=1, most=_LONGEST_LIST)
    rivals = _rivals(models, effort)
    exams = _exams(encoded, jobs, Splits(encoded, by_time=split == "time", seed=effort.seed))
    for name, model in rivals.items() if models is not None else ():
        if not any(_can_sit(model, exam) for exam in exams):
            raise SettingError(f"{name} answers none of these questions, so leave it out.")
        if name == "default" or any(name == exam.baseline[0] for exam in exams):
            raise SettingError(f"A model's label must be other than {name!r}, which is taken.")
    if not default:
        exams = [exam for exam in exams if any(_can_sit(m, exam) for m in rivals.values())]
        if not exams:
            raise SettingError("Without the default, there must be a model to measure.")
    marks: dict[Exam, dict[str, dict[str, Figure]]] = {exam: {} for exam in exams}
    for train in dict.fromkeys(exam.train for exam in exams):
        sharing = [exam for exam in exams if exam.train is train]
        methods = chain(
            _default(train, sharing, effort) if default else (),
            _models(train, sharing, rivals, named=models is not None),
            map(_baseline, sharing),
        )
        for exam, name, method in methods:
            marks[exam][name] = dict(mark(exam, method, n, effort.threads))
    rows = [row for exam in exams for row in _rows(exam, marks[exam])]
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def _rows(exam: Exam, marks: dict[str, dict[str, Figure]]) -> Iterator[tuple[Any, ...]]:
    first = next(iter(marks.values()))
    for method, figures in marks.items():
        for metric, figure in figures.items():
            gain = figure.minus(first[metric])
            own = figure.score, *figure.interval(), len(exam.cases)
            yield exam.name, method, metric, *own, gain.score, *gain.interval(least=-1.0)


def _exams(data: Encoded, jobs: str | Iterable[str] | None, splits: Splits) -> list[Exam]:
    exams, refusals = [], []
    for job in wanted_jobs(data, jobs):
        if jobs is None and (job not in _EXAMS or (job == "audit" and splits.by_time)):
            continue
        try:
            exams += _exams_of(job, splits)
        except UnsupportedJobError as refusal:
            refusals.append(refusal)
    if refusals and (jobs is not None or not exams):
        raise UnsupportedJobError(" ".join(dict.fromkeys(map(str, refusals))))
    for reason in refusals:
        warnings.warn(str(reason), DataWarning, stacklevel=3)
    return exams


def _exams_of(job: str, splits: Splits) -> list[Exam]:
    if job not in _EXAMS:
        raise UnsupportedJobError(f"{job} cannot be evaluated: no data says which word is right.")
    found = [
        exam
        for exam in _EXAMS[job](splits)
        if len(exam.cases) >= FEWEST_CASES and job not in lacking(exam.train.data)
    ]
    if not found:
        raise UnsupportedJobError(
            f"Evaluating {job} needs more data: what is held out gives fewer than "
            f"{FEWEST_CASES} questions."
        )
    return found


def _rivals(models: Any, effort: Effort) -> dict[str, Model[Any]]:
    """By the name to show."""
    if isinstance(models, Mapping):
        return {str(label): _rival(model, effort)[1] for label, model in models.items()}
    is_one = isinstance(models, str) or not isinstance(models, Iterable)
    given = MODELS if models is None else [models] if is_one else models
    return dict(_rival(model, effort) for model in given)


def _rival(model: Any, effort: Effort) -> tuple[str, Model[Any]]:
    runtime = effort.runtime
    how: dict[str, Any] = {
        "seed": effort.seed,
        "threads": runtime.threads,
        "progress": runtime.progress,
    }
    if not isinstance(model, Model):
        name = model.lower() if isinstance(model, str) else model
        _checks.one_of("A model's name", name, MODELS)
        return MODELS[name].__name__, MODELS[name](**how)
    usual, own = vars(type(model)()), {f.name: getattr(model, f.name) for f in fields(model)}
    changed = {name: value for name, value in own.items() if value != usual[name]}
    settings = ", ".join(f"{name}={value!r}" for name, value in changed.items())
    return f"{type(model).__name__}({settings})", replace(model, **how | changed)


def _default(train: Catalog, exams: list[Exam], effort: Effort) -> Iterator[Sitting]:
    jobs = Learned.fit(train, [exam.job for exam in exams], effort).jobs
    for exam in exams:
        yield exam, "default", partial(exam.scores, jobs[exam.job])


def _models(
    train: Catalog, exams: list[Exam], rivals: dict[str, Model[Any]], *, named: bool
) -> Iterator[Sitting]:
    """Each is trained when its turn comes, and dropped after it."""
    for name, model in rivals.items():
        if sat := [exam for exam in exams if _can_sit(model, exam)]:
            try:
                runtime, label = (
                    Runtime(model.threads, model.progress),
                    f"{type(model).__name__:16}",
                )
                trained = copy(model)._fit(train, runtime, label)
            except UnsupportedJobError:
                if named:
                    raise
            else:
                for exam in sat:
                    yield exam, name, partial(exam.scores, trained._answerer(exam.job))


def _can_sit(model: Model[Any], exam: Exam) -> bool:
    return exam.job in model._jobs and isinstance(model, exam.models)


def _baseline(exam: Exam) -> Sitting:
    name, scores = exam.baseline
    return exam, name, lambda questions: [scores(asked) for asked in questions]
