"""The work of `taglore fit`."""

import shlex
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from taglore import _checks
from taglore.cli.terminal import note
from taglore.data.folksonomy import Folksonomy, unwrap
from taglore.errors import ModelFileError, SettingError
from taglore.lore import MODELS, Lore, fit
from taglore.models.topic_model import TopicModel
from taglore.storage.atomic import why_unwritable
from taglore.training.limits import MOST_LABELS

Trainer = Callable[[Folksonomy], Lore | TopicModel]

_MODEL_OPTIONS = {
    "topics": ("n_topics", MOST_LABELS),
    "interests": ("n_interests", MOST_LABELS),
    "sweeps": ("n_sweeps", None),
    "chains": ("chains", None),
}


def trainer(
    model: str | None, options: dict[str, int | None], *, seed: int, threads: int | None
) -> Trainer:
    """What the options ask for, checked before any data is read."""
    _checks.whole_number("--seed", seed, least=0)
    if threads is not None:
        _checks.whole_number("--threads", threads, least=1)
    settings: dict[str, Any] = {"seed": seed, "threads": threads}
    for option, value in options.items():
        if value is None:
            continue
        name, most = _MODEL_OPTIONS[option]
        settings[name] = _checks.whole_number(f"--{option}", value, least=1, most=most)
        if model is None or not hasattr(MODELS[model], name):
            raise SettingError(f"--{option} is a setting of one model: use it with --model itm.")
    return partial(fit, **settings) if model is None else MODELS[model](**settings).fit


def pairs(option: str, texts: list[str]) -> dict[str, str]:
    found = {}
    for text in texts:
        left, _, right = (part.strip() for part in text.partition("="))
        if not (left and right):
            raise SettingError(f"{option} takes pairs joined by =, not {text!r}.")
        found[left] = right
    return found


def check_destination(path: Path, inputs: list[Path]) -> None:
    cause = why_unwritable(path)
    if cause is None and path.exists():
        files = [f for one in inputs for f in (one.glob("*") if one.is_dir() else [one])]
        if any(f.suffix != ".lore" and f.exists() and f.samefile(path) for f in files):
            cause = "it is part of the data"
    if cause:
        raise ModelFileError(f"Cannot write the model to {path}: {cause}.")


def fit_and_save(data: Folksonomy, train: Trainer, path: Path) -> None:
    # The report comes before the wait, unless training may yet refuse the data in one line.
    has_taggings = data.report.taken["taggings"] > 0
    if has_taggings:
        note(*data.report.lines())
    started = time.perf_counter()
    trained = train(data)
    trained.save(path)
    if not has_taggings:
        note(*data.report.lines())
    note(_describe_blend(trained) if isinstance(trained, Lore) else _describe_run(trained))
    note(f"Wrote {path} after {time.perf_counter() - started:.0f} s of training.")
    note(f"Try: {shlex.join(['taglore', 'similar', str(path), _best_known_item(data)])}")


def _describe_blend(lore: Lore) -> str:
    scores = dict(lore.report().select("part", "score").iter_rows())
    if scores["blend"] is None:
        return (
            "There is too little data to learn how to weigh the signals, so the weights are fixed."
        )
    return (
        f"On held-out data, {scores['blend']:.0%} of the ten most similar items were right "
        f"(popular items: {scores['baseline']:.0%})."
    )


def _describe_run(model: TopicModel) -> str:
    endings = {None: "", True: ", and converged", False: ", and had not yet converged"}
    return (
        f"Ran {model.n_sweeps_:,} sweeps with {model.n_topics_} topics{endings[model.converged_]}."
    )


def _best_known_item(data: Folksonomy) -> str:
    """By title if that names it beyond doubt."""
    encoded = unwrap(data)
    table = encoded.interactions if encoded.taggings.is_empty() else encoded.taggings
    code = int(table["item"].mode().sort()[0])
    title, names = encoded.titles[code], encoded.items.names
    is_clear = title is not None and (pl.concat([encoded.titles, names]) == title).sum() == 1
    return str(title if is_clear else names[code])
