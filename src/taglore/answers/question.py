"""A question's declaration, and its arguments: batches, options and the look-up of names."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from inspect import signature
from typing import Any, Literal, NamedTuple, ParamSpec, Protocol, TypeVar

import numpy as np
import polars as pl

from taglore import _checks
from taglore.answers.results import Rows, schema_of
from taglore.data.catalog import Catalog
from taglore.data.matrices import Positions
from taglore.data.sparse_rows import union
from taglore.data.tokenizer import as_words
from taglore.errors import SettingError
from taglore.ranking.rank import Filter, Request
from taglore.ranking.scorer import NONE, Query, Scorer
from taglore.ranking.variety import Variety

Name = str | int
Names = Name | Iterable[Any]
Texts = str | Mapping[str, int] | Iterable[Any]
OnUnknown = Literal["raise", "fallback"]
Method = TypeVar("Method", bound=Callable[..., Any])
Parameters = ParamSpec("Parameters")


class Argument(NamedTuple):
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
    if value is None or isinstance(value, (str, int, bytes, Mapping)):
        return False
    return getattr(value, "ndim", 1) != 0 and isinstance(value, Iterable)


def _as_list(argument: Any) -> list[Any] | None:
    if not _is_collection(argument):
        return None
    if hasattr(argument, "columns"):  # which would be read as its columns, or their names
        raise SettingError("Give one column of a table, as in frame['item'], not all of it.")
    for method in ("tolist", "to_pylist"):  # NumPy and pandas; Arrow
        if hasattr(argument, method):
            argument = getattr(argument, method)()
    return list(map(_or_none, argument))


class Answerer(Protocol):
    """The `self` of a question: a `Lore`, or a published model."""

    @property
    def _catalog(self) -> Catalog: ...

    def _scorer(self, task: str) -> Scorer: ...


def question(columns: str) -> Callable[[Method], Method]:
    """Mark a method as a question that gives these columns. The HTTP API serves each of `Lore`."""

    def marked(method: Method) -> Method:
        vars(method)["columns"] = columns.split()
        return method

    return marked


def question_of_rows(
    columns: str,
) -> Callable[[Callable[Parameters, Rows]], Callable[Parameters, pl.DataFrame]]:
    """The same for a method that gives rows. Callers get a frame, and the server the `rows`."""
    schema = schema_of(columns.split())

    def marked(method: Callable[Parameters, Rows]) -> Callable[Parameters, pl.DataFrame]:
        @wraps(method)
        def framed(*given: Parameters.args, **options: Parameters.kwargs) -> pl.DataFrame:
            return pl.DataFrame(method(*given, **options), schema)

        shown = signature(method).replace(return_annotation=pl.DataFrame)
        vars(framed).update(rows=method, __signature__=shown)
        framed.__annotations__ = method.__annotations__ | {"return": pl.DataFrame}
        return question(columns)(framed)

    return marked


def unframed(method: Callable[..., Any]) -> Callable[..., Rows | pl.DataFrame]:
    """A question of `Lore` that gives rows, if it can."""
    return getattr(method, "rows", method)


def is_strict(on_unknown: str) -> bool:
    _checks.one_of("on_unknown", on_unknown, ("raise", "fallback"))
    return on_unknown == "raise"


class Lookup:
    """The codes of one query's names. Unless it is strict, it passes over unknown ones."""

    def __init__(self, catalog: Catalog, strict: bool) -> None:
        self._catalog, self._strict, self.basis = catalog, strict, "model"

    def item(self, name: Any) -> int | None:
        return self._code(self._catalog.item_code, name)

    def user(self, name: Any) -> int | None:
        return self._code(self._catalog.user_code, name)

    def active_user(self, name: Any) -> int | None:
        return self._code(self._catalog.active_user, name)

    def items(self, names: list[Any] | None) -> Positions:
        return union([self.in_order(names)]) if names else NONE

    def in_order(self, items: list[Any] | None) -> Positions:
        codes = [self.item("" if name is None else name) for name in items or ()]
        return np.array([code for code in codes if code is not None], np.intp)

    def tags(self, names: list[Any] | None) -> Positions:
        codes, are_all_used = self._catalog.used_tags(names, required=self._strict)
        self.basis = self.basis if are_all_used else "partial"
        return codes

    def _code(self, find: Callable[..., int | None], name: Any) -> int | None:
        code = None if name is None else find(name, required=self._strict)
        if code is None and name is not None:
            self.basis = "partial"
        return code


class Options:
    """One call's `n`, item filters and rules, which may be batches, and how it is to answer."""

    def __init__(
        self,
        catalog: Catalog,
        n: Any,
        among: Any = None,
        exclude: Any = None,
        tagged: Any = None,
        on_unknown: str = "raise",
        min_score: Any = None,
        where: Any = None,
        max_per: Any = None,
        diversity: Any = 0,
        offset: Any = 0,
        reasons: bool = True,
    ) -> None:
        _checks.one_of("reasons", reasons, (True, False))
        self._has_reasons = reasons
        self._catalog, self.strict = catalog, is_strict(on_unknown)
        lists = {"among": among, "exclude": exclude, "tagged": tagged}
        self._filters = {name: list_or_lists(given) for name, given in lists.items()}
        self._filters["where"] = one_or_many(where)
        others = {"n": n, "min_score": min_score, "max_per": max_per, "offset": offset}
        self._others = {name: one_or_many(given) for name, given in others.items()}
        self._others["diversity"] = one_or_many(diversity)
        self._found = dict[tuple[str, int], Filter]()

    def zipped(self, **subjects: Argument) -> list[dict[str, Any]]:
        """Each query's arguments."""
        return zipped(**subjects, **self._others, **self._filters)

    def lookup(self) -> Lookup:
        return Lookup(self._catalog, self.strict)

    def request(self, given: dict[str, Any], query: Query, basis: str = "model") -> Request:
        n, eligible = _checks.whole_number("n", given["n"], least=1), Filter()
        for name in self._filters:
            if (value := given[name]) is not None:
                if (key := (name, id(value))) not in self._found:  # a batch may share the value
                    self._found[key] = self._filter(name, value)
                eligible &= self._found[key]
        if (least := given["min_score"]) is not None:
            least = _checks.number("min_score", least, least=0, most=1)
        offset = _checks.whole_number("offset", given["offset"] or 0, least=0, most=2**31)
        variety = self._variety(given)
        return Request(query, eligible, n, basis, least, offset, variety, self._has_reasons)

    def _filter(self, name: str, value: Any) -> Filter:
        if name == "where":
            from taglore.answers.where import items_where  # whose parser takes a while to build

            return Filter(items_where(self._catalog, value, strict=self.strict))
        if name == "tagged":
            return Filter(self._catalog.tagged(value, required=self.strict))
        codes = self._catalog.item_codes(value)
        return Filter(codes, NONE) if name == "among" else Filter(None, codes)

    def _variety(self, given: dict[str, Any]) -> Variety | None:
        if given["max_per"] is None and not given["diversity"]:
            return None
        diversity = _checks.number("diversity", given["diversity"] or 0, least=0, most=1)
        if diversity:
            self._catalog.data.check_item_tags("diversity needs")
        if not isinstance(most := given["max_per"], Mapping | None):
            raise SettingError(
                f"max_per maps a column to a number, as in {{'brand': 2}}, not {most!r:.60}."
            )
        limits = [
            (self._catalog.columns.groups(str(name)), _checks.whole_number("max_per", n, least=1))
            for name, n in (most or {}).items()
        ]
        return Variety(self._catalog, limits, diversity) if limits or diversity else None
