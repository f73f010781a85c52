"""Letting a command take a group of options as one parameter."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any

from taglore import _checks

# A file's name may hold any bytes, and a token has a check of its own that does not show it.
_UNCHECKED = "sources", "vectors", "token"


def with_groups_spread(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each parameter that is a dataclass, in its place."""
    own = inspect.signature(command).parameters
    groups = {
        name: inspect.signature(one.annotation).parameters
        for name, one in own.items()
        if isinstance(one.annotation, type) and is_dataclass(one.annotation)
    }

    @functools.wraps(command)
    def spread(**given: Any) -> None:
        for name, value in given.items():
            if name not in _UNCHECKED:
                _check_unicode(value)
        gathered = {
            name: own[name].annotation(**{field: given.pop(field) for field in fields})
            for name, fields in groups.items()
        }
        command(**gathered, **given)

    parameters = [
        one.replace(kind=one.KEYWORD_ONLY)
        for name in own
        for one in groups.get(name, {name: own[name]}).values()
    ]
    spread.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    spread.__annotations__ = {one.name: one.annotation for one in parameters}
    return spread


def _check_unicode(value: Any) -> None:
    for one in value if isinstance(value, list | tuple) else [value]:
        if isinstance(one, str):
            _checks.unicode("An argument", one)
