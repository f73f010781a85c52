"""What a question is made of: its declaration, its options, and the look-up of its names."""

from collections.abc import Callable
from typing import Any, Literal, Protocol, TypeVar

import numpy as np

from taglore import _checks
from taglore.answers.arguments import Argument, list_or_lists, one_or_many, zipped
from taglore.data.catalog import Catalog
from taglore.data.matrices import Positions
from taglore.ranking.rank import Filter, Request
from taglore.ranking.scorer import NONE, Query, Scorer

OnUnknown = Literal["raise", "fallback"]
Method = TypeVar("Method", bound=Callable[..., Any])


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
        codes = [self.item("" if name is None else name) for name in names or ()]
        return np.unique(np.array([code for code in codes if code is not None], np.intp))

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
    """One call's `n`, item filters and `on_unknown`, each of which may be a batch."""

    def __init__(
        self,
        catalog: Catalog,
        n: Any,
        among: Any = None,
        exclude: Any = None,
        tagged: Any = None,
        on_unknown: str = "raise",
    ) -> None:
        self._catalog, self.strict = catalog, is_strict(on_unknown)
        filters = {"among": among, "exclude": exclude, "tagged": tagged}
        self._arguments = {name: list_or_lists(given) for name, given in filters.items()}
        self._n, self._found = one_or_many(n), dict[tuple[str, int], Filter]()

    def zipped(self, **subjects: Argument) -> list[dict[str, Any]]:
        """Each query's arguments."""
        return zipped(**subjects, n=self._n, **self._arguments)

    def lookup(self) -> Lookup:
        return Lookup(self._catalog, self.strict)

    def request(self, given: dict[str, Any], query: Query, basis: str = "model") -> Request:
        n, eligible = _checks.whole_number("n", given["n"], least=1), Filter()
        for name in self._arguments:
            if (names := given[name]) is not None:
                if (key := (name, id(names))) not in self._found:  # a batch may share the list
                    self._found[key] = self._filter(name, names)
                eligible &= self._found[key]
        return Request(query, eligible, n, basis)

    def _filter(self, name: str, names: list[Any]) -> Filter:
        if name == "tagged":
            return Filter(self._catalog.tagged(names, required=self.strict))
        codes = self._catalog.item_codes(names)
        return Filter(codes, NONE) if name == "among" else Filter(None, codes)
