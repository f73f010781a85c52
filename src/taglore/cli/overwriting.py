"""The files that a command must not write over."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from taglore.errors import ModelFileError, SettingError
from taglore.readers.files import walk
from taglore.storage.archive import is_model
from taglore.storage.atomic import why_unwritable


def check_model_destination(path: Path, inputs: Iterable[Path]) -> None:
    cause = why_unwritable(path)
    if not cause and path.is_file():
        # A model may be kept in the folder of its data, where it is not read.
        if _is_among(path, inputs, except_for=".lore"):
            cause = "it is part of the data"
        elif path.stat().st_size and not is_model(path):  # as after `-o *.csv`
            cause = "that file is not a model, and would be lost. Give another name, or remove it"
    if cause:
        raise ModelFileError(f"Cannot write the model to {path}: {cause}.")


def check_answer_destination(path: Path, inputs: Iterable[Path]) -> None:
    cause = why_unwritable(path)
    if not cause and path.is_file():
        if _is_among(path, inputs):
            cause = "it is the model" if is_model(path) else "it is part of the data"
        elif is_model(path):
            cause = "it is a model"
    if cause:
        raise SettingError(f"Cannot write the answer to {path}: {cause}.")


def _is_among(path: Path, inputs: Iterable[Path], except_for: str | None = None) -> bool:
    """Under any name: a symlink, a hard link, or stdin."""
    target = path.stat()
    return any(os.path.samestat(target, s) for one in inputs for s in _stats(one, except_for))


def _stats(source: Path, except_for: str | None) -> Iterator[os.stat_result]:
    with suppress(OSError):  # which is reported when the source is read
        if str(source) == "-" and sys.stdin is not None:
            yield os.fstat(sys.stdin.fileno())
        if source.is_dir():
            yield from (file.stat() for file in walk(source) if file.suffix != except_for)
        else:
            yield source.stat()
