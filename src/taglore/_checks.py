"""Validation of arguments, with messages that state the accepted values."""

import os
from collections.abc import Collection
from contextlib import suppress
from numbers import Integral, Real
from pathlib import Path

from taglore.errors import SettingError


def whole_number(name: str, value: object, *, least: int, most: int | None = None) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if number >= least and (most is None or number <= most):
            return number
    span = f"of {least} or more" if most is None else f"from {least} to {most:,}"
    raise SettingError(f"{name} must be a whole number {span}, not {value!r}.")


def number(name: str, value: object, *, least: float, most: float) -> float:
    if isinstance(value, Real) and not isinstance(value, bool) and least <= float(value) <= most:
        return float(value)
    raise SettingError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}.")


def unicode(name: str, text: str) -> str:
    """Rejects lone surrogates, which is how Python represents bytes that are not UTF-8."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        near = text[max(error.start - 30, 0) : error.start + 30]
        raise SettingError(f"{name} is not valid Unicode: {near!r}.") from None
    return text


def path(given: str | os.PathLike[str]) -> Path:
    """Rejects a path with a null or an unencodable surrogate. Bytes that are not UTF-8 are fine."""
    with suppress(UnicodeEncodeError):
        if b"\0" not in os.fsencode(given):
            return Path(given)
    raise SettingError(f"{os.fspath(given)!r} cannot be the name of a file.")


def one_of(name: str, value: object, choices: Collection[object]) -> None:
    if not any(value == choice for choice in choices):
        listed = ", ".join(repr(choice) for choice in choices)
        raise SettingError(f"{name} must be one of {listed}, not {value!r}.")
