"""Checking the settings of a default fit."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from taglore import _checks
from taglore.data.lexicon import listed_stop_words
from taglore.errors import SettingError
from taglore.readers.encoder import MODEL_NAME
from taglore.signals.fitting import Config
from taglore.tasks import TASKS, task_named


def checked_config(
    embeddings: Any = "auto", weights: Any = None, stop_words: Any = "english"
) -> Config:
    if isinstance(embeddings, str | os.PathLike) and embeddings != "auto":
        if (path := _checks.path(embeddings)).is_dir() and embeddings != "":
            embeddings = str(path.resolve())  # so that the model file works from any folder
        elif not (isinstance(embeddings, str) and MODEL_NAME.fullmatch(embeddings)):
            raise SettingError(
                f"There is no folder {str(path)!r}, and it is no model's OWNER/NAME."
            )
    elif embeddings not in (None, "auto"):
        raise SettingError(
            f"embeddings must be 'auto', None, a model's name or a folder, not {embeddings!r:.60}."
        )
    if not (stop_words is None or isinstance(stop_words, str)):
        stop_words = list(stop_words) if isinstance(stop_words, Iterable) else stop_words
    listed_stop_words(stop_words)
    return Config(embeddings, _checked_weights({} if weights is None else weights), stop_words)


def _checked_weights(weights: Any) -> dict[str, dict[str, float]]:
    if not isinstance(weights, Mapping) or not all(
        isinstance(w, Mapping) for w in weights.values()
    ):
        raise SettingError(
            "weights must be by job and signal, as in {'similar': {'embedding': 1}}."
        )
    checked = dict[str, dict[str, float]]()
    for name, own in weights.items():
        _checks.one_of("A job with weights", name, [n for n in TASKS if task_named(n).variants])
        ids = {signal.id: None for one in task_named(name).variants for signal in one.priors}
        for signal in own:
            _checks.one_of(f"A signal of {name}", signal, ids)
        checked[name] = {
            signal: _checks.number(f"The weight of {signal}", own[signal], least=0, most=1e6)
            for signal in ids
            if signal in own
        }
        if not any(checked[name].values()):
            raise SettingError(f"The weights of {name} must have one above 0.")
    return checked
