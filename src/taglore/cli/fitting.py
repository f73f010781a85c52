"""Training, for `taglore fit`, `inspect` and `evaluate`."""

import shlex
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from taglore import _checks
from taglore.cli.layout import aligned
from taglore.cli.long_runs import noting_warnings
from taglore.cli.terminal import note
from taglore.comparison import evaluate
from taglore.data.folksonomy import Folksonomy, unwrap
from taglore.data.report import counted
from taglore.errors import SettingError
from taglore.lore import Lore, fit, trained_of
from taglore.models import HDP, ITM, MODELS, LabeledLDA
from taglore.models.fsm.models import ScoringModel
from taglore.models.model import Model
from taglore.models.training import MOST_LABELS

Trainer = Callable[..., Lore | Model[Any]]

_HIGHEST_COUNTS = {
    **dict.fromkeys(("n_topics", "n_interests", "max_topics", "max_interests"), MOST_LABELS),
    **dict.fromkeys(("n_sweeps", "chains")),
}


def run_settings(seed: int, threads: int | None) -> dict[str, Any]:
    _checks.whole_number("--seed", seed, least=0)
    return {"seed": seed, "threads": checked_threads(threads)}


def checked_threads(threads: int | None) -> int | None:
    return None if threads is None else _checks.whole_number("--threads", threads, least=1)


def trainer(
    model: str | None,
    jobs: list[str] | None,
    options: dict[str, Any],
    how: dict[str, Any],
) -> Trainer:
    """What the options ask for, checked before any data is read."""
    if model and jobs:
        raise SettingError("Give --job or --model, not both: a published model has its own jobs.")
    settings = {name: value for name, value in options.items() if value is not None}
    for name, value in settings.items():
        option = f"--{name.replace('_', '-')}"
        if name in _HIGHEST_COUNTS:
            _checks.whole_number(option, value, least=1, most=_HIGHEST_COUNTS[name])
        if model not in (owners := [key for key, kind in MODELS.items() if hasattr(kind, name)]):
            raise SettingError(f"{option} is a setting of --model {' or '.join(owners)}.")
    if model is None:
        return partial(fit, jobs=_names(jobs), **how)
    return MODELS[model](**settings, **how).fit


def evaluated(
    data: Folksonomy, jobs: list[str] | None, models: list[str] | None, **settings: Any
) -> pl.DataFrame:
    names = _names(models)
    with noting_warnings():
        figures = evaluate(
            data, _names(jobs), models=[] if names == ["none"] else names, **settings
        )
        note(*data.report.lines())
    return figures


def _names(texts: list[str] | None) -> list[str] | None:
    """Of jobs or models, which may also be joined by commas."""
    return [name.strip().lower() for text in texts for name in text.split(",")] if texts else None


def fit_and_save(data: Folksonomy, train: Trainer, path: Path) -> None:
    # The report comes before the wait, unless training may yet refuse the data in one line.
    has_taggings = data.report.taken["taggings"] > 0
    if has_taggings:
        note(*data.report.lines())
    started = time.perf_counter()
    with noting_warnings():
        trained = train(data)
    trained.save(path)
    if not has_taggings:
        note(*data.report.lines())
    note(*(_describe_blends(trained) if isinstance(trained, Lore) else _describe_run(trained)))
    note(f"Wrote {path} after {time.perf_counter() - started:.0f} s of training.")
    jobs = [*trained_of(trained).tasks] if isinstance(trained, Lore) else dir(trained)
    if "similar" in jobs:
        note(f"Try: {shlex.join(['taglore', 'similar', str(path), _best_known_item(data)])}")
    if "explain" in jobs:
        note(f"Try: {shlex.join(['taglore', 'explain', str(path), _best_known_item(data)])}")
    if "recommend" in jobs and len(users := unwrap(data).users.names) > 1:
        note(f"Try: {shlex.join(['taglore', 'recommend', str(path), users[0]])}")


def _describe_blends(lore: Lore) -> Iterator[str]:
    rows, fixed = [], []
    for (job, metric), parts in lore.report().group_by("job", "metric", maintain_order=True):
        scores = dict(parts.select("part", "score").iter_rows())
        if scores["blend"] is None:
            fixed.append(job)
        else:
            rows.append(
                [f"  {job}", metric, *(f"{scores[part]:.3f}" for part in ("blend", "baseline"))]
            )
    if rows:
        yield "On held-out data:"
        yield from aligned([["  job", "metric", "score", "popularity"], *rows])
    if fixed:
        yield f"Too little data to tune on, so the usual weights serve for: {', '.join(fixed)}."


def _describe_run(model: Any) -> Iterator[str]:
    if isinstance(model, LabeledLDA):
        found = {"tag": len(model.tags_), "word": len(model.words_)}
    elif isinstance(model, ScoringModel):
        found = {"tag": len(model.tags_)}
        if model.n_left_out_:
            yield f"Left out {counted(model.n_left_out_, 'interaction')} with an untagged item."
        for name, value in model.chosen_.items():
            yield f"Used {name} {value:.3g}{' in all' * (name == 'alpha')}."
    else:
        found = {"topic": model.n_topics_}
    if isinstance(model, ITM):
        found["interest"] = model.n_interests_
    sizes = " and ".join(counted(count, noun) for noun, count in found.items())
    endings = {None: "", True: ", and converged", False: ", and had not yet converged"}
    yield f"Ran {model.n_sweeps_:,} sweeps with {sizes}{endings[model.converged_]}."
    for noun in found if isinstance(model, HDP) else ():
        column = f"n_{noun}s"
        if column in model.trace_ and model.trace_[column].max() == getattr(model, f"max_{noun}s"):
            yield f"The {noun}s grew to their cap, which --max-{noun}s raises."


def _best_known_item(data: Folksonomy) -> str:
    """By title if that names it beyond doubt."""
    encoded = unwrap(data)
    table = encoded.interactions if encoded.taggings.is_empty() else encoded.taggings
    code = int(table["item"].mode().sort()[0])
    title, names = encoded.titles[code], encoded.items.names
    is_clear = title is not None and (pl.concat([encoded.titles, names]) == title).sum() == 1
    return str(title if is_clear else names[code])
