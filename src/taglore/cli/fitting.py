"""Runs `taglore fit` and `taglore evaluate`, and prints their summaries."""

import shlex
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from taglore import _checks
from taglore.cli.long_runs import noting_warnings
from taglore.cli.subjects import read_text
from taglore.cli.terminal import aligned, note
from taglore.comparison import evaluate
from taglore.data.encoded import Encoded
from taglore.data.folksonomy import Folksonomy
from taglore.data.report import counted
from taglore.errors import SettingError
from taglore.evaluation.verdicts import TOO_LITTLE
from taglore.lore import Lore, fit, trained_of
from taglore.models import HDP, ITM, MODELS, LabeledLDA
from taglore.models.fsm.models import ScoringModel
from taglore.models.itm.topic_model import TopicModel
from taglore.models.model import Model, fitted
from taglore.models.training import MOST_LABELS
from taglore.scanning.scan import Scan
from taglore.tasks.config import checked_config

Trainer = Callable[..., Lore | Model[Any]]

_MAXIMUMS = {
    **dict.fromkeys(("n_topics", "n_interests", "max_topics", "max_interests"), MOST_LABELS),
    **dict.fromkeys(("n_sweeps", "chains")),
}


def trainer(
    model: str | None,
    jobs: list[str] | None,
    flags: dict[str, Any],
    assigned: dict[str, Any],
    config: dict[str, Any],
    **how: Any,
) -> Trainer:
    """Check the options before any data is read, and return the function that trains."""
    if model and jobs:
        raise SettingError("Give --job or --model, not both: a published model has its own jobs.")
    for name, value in flags.items():
        option = f"--{name.replace('_', '-')}"
        if name in _MAXIMUMS:
            _checks.whole_number(option, value, least=1, most=_MAXIMUMS[name])
        if model not in (owners := [key for key, kind in MODELS.items() if hasattr(kind, name)]):
            raise SettingError(f"{option} is a setting of --model {' or '.join(owners)}.")
    if model is None:
        if assigned:
            raise SettingError(
                "--set and --vocabulary are for a published model: give --model too."
            )
        checked_config(**config)
        return partial(fit, jobs=_names(jobs), **config, **how)
    for name in (name for name in config if not hasattr(MODELS[model], name)):
        raise SettingError(f"--{name.replace('_', '-')} is not a setting of --model {model}.")
    if isinstance(assigned.get("similarity"), str):
        assigned = assigned | {"similarity": _square_table(Path(assigned["similarity"]))}
    return MODELS[model](**flags, **config, **how).set_params(**assigned).fit


def _square_table(path: Path) -> pl.DataFrame:
    try:
        return pl.read_csv(read_text(path).encode(), infer_schema=False)
    except pl.exceptions.PolarsError:
        raise SettingError(f"{path} must be a CSV table with a column for each tag.") from None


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
    """Names of jobs or models may be repeated or joined by commas."""
    return [name.strip().lower() for text in texts for name in text.split(",")] if texts else None


def fit_and_save(given: Folksonomy | Scan, train: Trainer, path: Path, *, rows: bool) -> None:
    # Training may reject data without taggings, and that error should be the only line printed.
    report = given.report if isinstance(given, Folksonomy) else None
    is_reported = bool(report and report.taken["taggings"])
    if report and is_reported:
        note(*report.lines())
    started = time.perf_counter()
    with noting_warnings():
        trained = train(given)
    trained.save(path, rows=rows)
    data = (trained_of(trained) if isinstance(trained, Lore) else fitted(trained)).catalog.data
    if not is_reported:
        note(*data.report.lines())
    note(*(_describe_blends(trained) if isinstance(trained, Lore) else _describe_run(trained)))
    note(f"Wrote {path} after {time.perf_counter() - started:.0f} s of training.")
    jobs = [*trained_of(trained).tasks] if isinstance(trained, Lore) else dir(trained)
    for job in "similar", "explain":
        if job in jobs:
            note(f"Try: {shlex.join(['taglore', job, str(path), _most_used_item(data)])}")
    if isinstance(trained, TopicModel) and trained.words_:
        note(f"Try: {shlex.join(['taglore', 'topics', str(path)])}")
    if isinstance(trained, Lore) and "search" in jobs:
        note(f"Try: {shlex.join(['taglore', 'search', str(path), '--text', 'a few words'])}")
    if "recommend" in jobs and len(users := data.users.names) > 1:
        note(f"Try: {shlex.join(['taglore', 'recommend', str(path), users[0]])}")


def _describe_blends(lore: Lore) -> Iterator[str]:
    rows = [["  job", "metric", "score", "popularity", "verdict"]]
    jobs = lore.report().drop_nulls("verdict").group_by("job", "verdict", maintain_order=True)
    for (job, verdict), parts in jobs:
        figures = parts.filter(pl.col("signal").is_null())["score"].drop_nulls()
        shown = [parts["metric"][0], *(f"{figure:.3f}" for figure in figures)]
        rows.append([f"  {job}", *(shown if len(figures) else ["", "", ""]), verdict])
    if rows[1:]:
        yield "On held-out data:"
        yield from aligned(rows)
    if any(row[-1] == TOO_LITTLE for row in rows):
        yield "Where there is too little data to tell, prior weights are used."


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
    if isinstance(model, TopicModel) and model.words_:
        yield f"Kept {counted(len(model.words_), 'distinct word')}."
    sizes = " and ".join(counted(count, noun) for noun, count in found.items())
    endings = {None: "", True: ", and converged", False: ", and had not yet converged"}
    yield f"Ran {model.n_sweeps_:,} sweeps with {sizes}{endings[model.converged_]}."
    for noun in found if isinstance(model, HDP) else ():
        column = f"n_{noun}s"
        if column in model.trace_ and model.trace_[column].max() == getattr(model, f"max_{noun}s"):
            yield f"The {noun}s grew to their cap, which --max-{noun}s raises."


def _most_used_item(encoded: Encoded) -> str:
    """Its title if that is unambiguous, or else its id."""
    table = encoded.interactions if encoded.taggings.is_empty() else encoded.taggings
    code = (
        int(table["item"].mode().sort()[0])
        if len(table)
        else int(encoded.tokens_by("item").argmax())
    )
    title, names = encoded.titles[code], encoded.items.names
    is_unique = title is not None and (pl.concat([encoded.titles, names]) == title).sum() == 1
    return str(title if is_unique else names[code])
