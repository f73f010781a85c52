"""Checks on arguments, with messages that say what would be right."""

from collections.abc import Collection
from numbers import Integral, Real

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


def one_of(name: str, value: object, choices: Collection[object]) -> None:
    if not any(value == choice for choice in choices):
        listed = ", ".join(repr(choice) for choice in choices)
        raise SettingError(f"{name} must be one of {listed}, not {value!r}.")
