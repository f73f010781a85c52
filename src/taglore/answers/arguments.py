"""Arguments that are one value, or a batch of them."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from taglore import _checks
from taglore.data.tokenizer import as_words
from taglore.errors import SettingError

Name = str | int
Names = Name | Iterable[Any]
Sliced = TypeVar("Sliced", bound=Any)
Texts = str | Mapping[str, int] | Iterable[Any]


@dataclass(frozen=True)
class Argument:
    values: list[Any]
    is_batch: bool


def one_or_many(argument: Any) -> Argument:
    """An argument that takes one value; a list, Series or array of them is a batch."""
    argument = _or_none(argument)
    values = _as_list(argument)
    return Argument([argument], False) if values is None else Argument(values, True)


def list_or_lists(argument: Any) -> Argument:
    """An argument that takes a list or None; a list of lists is a batch, a lone value a list."""
    argument = _or_none(argument)
    values = _as_list(argument)
    if values is None:
        return Argument([None if argument is None else [argument]], False)
    if any(_is_collection(value) for value in values):
        return Argument([list_or_lists(value).values[0] for value in values], True)
    return Argument([values], False)


def texts_of(argument: Any) -> Argument:
    """An argument that takes a text or counts of words. In a batch, a list of words will do too."""

    def checked(text: Any) -> str | list[str] | None:
        if text is None:
            return None
        if isinstance(text, str):
            return text.encode(errors="replace").decode()  # Polars refuses a lone surrogate
        if not (isinstance(text, Mapping) or _is_collection(text)):
            raise SettingError(f"A text must be a string, not {text!r:.60}.")
        try:
            words = as_words(text)
        except ValueError as error:
            raise SettingError(f"A text {error}.") from None
        _checks.unicode("A text", " ".join(words))
        return words

    given = one_or_many(argument)
    return Argument([checked(text) for text in given.values], given.is_batch)


def zipped(**arguments: Argument) -> list[dict[str, Any]]:
    """The arguments of each query: batches zip, and single values repeat."""
    sizes = {
        name: len(argument.values) for name, argument in arguments.items() if argument.is_batch
    }
    if len(set(sizes.values())) > 1:
        listed = " and ".join(f"{name} has {size}" for name, size in sizes.items())
        raise SettingError(f"Batches must be equally long, but {listed}.")
    return [
        {name: a.values[query if a.is_batch else 0] for name, a in arguments.items()}
        for query in range(next(iter(sizes.values()), 1))
    ]


def _or_none(value: Any) -> Any:
    """None for the ways in which NumPy and pandas spell it."""
    is_nan = isinstance(value, float) and math.isnan(value)
    return None if is_nan or type(value).__name__ == "NAType" else value


def _is_collection(value: Any) -> bool:
    if isinstance(value, str | bytes | Mapping) or getattr(value, "ndim", 1) == 0:
        return False
    return isinstance(value, Iterable)


def _as_list(argument: Any) -> list[Any] | None:
    if not _is_collection(argument):
        return None
    if hasattr(argument, "columns"):  # which would be read as its columns, or their names
        raise SettingError("Give one column of a table, as in frame['item'], not all of it.")
    for method in ("tolist", "to_pylist"):  # NumPy and pandas; Arrow
        if hasattr(argument, method):
            argument = getattr(argument, method)()
    return list(map(_or_none, argument))
