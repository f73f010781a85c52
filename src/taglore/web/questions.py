"""Builds each question's request and response schemas from its signature, and checks limits."""

import inspect
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictInt,
    StrictStr,
    create_model,
)

from taglore.errors import SettingError
from taglore.lore import Lore
from taglore.web.access import MAX_BATCH, MAX_BODY, MAX_N, MAX_ROWS


class Reason(BaseModel):
    kind: str
    id: str | None
    label: str


_COLUMN_TYPES: dict[str, Any] = {
    **dict.fromkeys(("query", "topic", "interest", "n_items"), int),
    **dict.fromkeys(("rank", "start", "end", "popularity_rank"), int | None),
    **dict.fromkeys(
        ("score", "share", "weight", "stability", "correlation", "prior", "confidence"),
        float | None,
    ),
    **dict.fromkeys(("tags", "items", "titles", "urls"), list[str | None]),
    "because": list[Reason],
}

_Name = StrictStr | StrictInt
_Count = Annotated[int, Field(ge=1, le=MAX_N)]
_Text = StrictStr | dict[str, Annotated[int, Field(ge=0)]]
_Limits = dict[str, _Count]
_SCALARS: dict[str, Any] = {
    "n": _Count,
    "words": _Count,
    "new_only": bool,
    "min_score": Annotated[float, Field(ge=0, le=1)] | None,
    "on_unknown": Literal["raise", "fallback"],
    "repeats": bool,
    "reasons": bool,
    "diversity": Annotated[float, Field(ge=0, le=1)],
    "offset": Annotated[int, Field(ge=0, le=MAX_ROWS)],
}
_LISTS = (
    "tags",
    "items",
    "recent",
    "among",
    "exclude",
    "tagged",
    "kinds",
)  # the other arguments take one value
_FILTERS = ("among", "exclude")
_COST_OF_A_TEXT = 10  # queries


class Question:
    def __init__(self, name: str) -> None:
        method, title = getattr(Lore, name), name.title().replace("_", "")
        _, *parameters = inspect.signature(method).parameters.values()

        def arguments(suffix: str, *, in_body: bool) -> type[BaseModel]:
            fields: dict[str, Any] = {
                p.name: (_type(name, p, in_body), ... if p.default is p.empty else p.default)
                for p in parameters
            }
            return create_model(title + suffix, __config__=ConfigDict(extra="forbid"), **fields)

        self.name, self.description = name, inspect.getdoc(method) or ""
        self.query_schema = arguments("Query", in_body=False)
        self.body_schema = arguments("Request", in_body=True)
        cells: dict[str, Any] = {c: (_COLUMN_TYPES.get(c, str | None), ...) for c in method.columns}
        row: Any = create_model(f"{title}Row", **cells)
        self.answer_schema = create_model(f"{title}Answer", rows=(list[row], ...))


def _type(question: str, parameter: inspect.Parameter, in_body: bool) -> Any:
    name = parameter.name
    if (question, name) == ("suggest", "n"):
        return Annotated[_Count | None, BeforeValidator(lambda n: None if n == "null" else n)]
    if name in _SCALARS:
        return _SCALARS[name]
    kind: Any
    if name == "max_per":
        kind = (
            _Limits | list[_Limits | None]
            if in_body
            else Annotated[list[str], AfterValidator(_limits)]
        )
    elif not in_body:
        kind = list[str]
    elif name == "where":
        kind = StrictStr | list[StrictStr | None]
    elif name in _LISTS:
        kind = _Name | list[_Name] | list[list[_Name] | None]
    elif name == "text" and question != "find":
        kind = _Text | list[_Text | list[StrictStr] | None]
    else:
        kind = _Name | list[_Name | None]
    return kind | None if parameter.default is None else kind


def _limits(given: list[str]) -> dict[str, int]:
    found = [re.fullmatch(r"(.+)[:=](\d{1,9})", one) for one in given]
    if not all(found):
        raise ValueError("write a column and a number, as in brand:2")
    return {one[1]: int(one[2]) for one in filter(None, found)}


def from_query_string(given: BaseModel) -> dict[str, Any]:
    """A repeated parameter is one list if the argument takes a list, and otherwise a batch."""
    return {
        name: value[0]
        if isinstance(value, list) and len(value) == 1 and name not in _LISTS
        else value
        for name, value in given
    }


def checked_load(arguments: Mapping[str, Any]) -> float:
    """Check the request's limits, and return the largest share of one that it uses."""
    batches = {
        name: value
        for name, value in arguments.items()
        if isinstance(value, list)
        and (name not in _LISTS or any(isinstance(v, list) for v in value))
    }
    n_queries = max(map(len, batches.values()), default=1)
    if n_queries > MAX_BATCH:
        raise SettingError(f"A batch of {n_queries:,} is over the limit of {MAX_BATCH:,}.")
    n_rows = n_queries * ((arguments.get("n") or 1) + arguments.get("offset", 0))
    if n_rows > MAX_ROWS:
        raise SettingError(f"The batch's size times n is over the limit of {MAX_ROWS:,} rows.")
    total = 0
    for name, value in arguments.items():
        if name not in (*_SCALARS, "max_per"):
            total += _size(value) * (1 if name in batches else n_queries)  # it is repeated
        lists = batches.get(name, [value]) if name in _LISTS and name not in _FILTERS else ()
        if any(isinstance(one, list) and len(one) > MAX_N for one in lists):
            raise SettingError(f"{name} has more than the limit of {MAX_N:,} entries.")
    if total > MAX_BODY:
        raise SettingError(
            f"Repeated for each query, the arguments pass the limit of {MAX_BODY >> 20} MiB."
        )
    if arguments.get("text") is not None or "where" in batches:  # each takes a while to read
        n_queries = min(n_queries * _COST_OF_A_TEXT, MAX_BATCH)
    return max(n_queries / MAX_BATCH, n_rows / MAX_ROWS, total / MAX_BODY)


def _size(value: Any) -> int:
    if isinstance(value, dict):
        return sum((len(word) + 1) * count for word, count in value.items())
    return sum(map(_size, value)) if isinstance(value, list) else len(str(value or ""))
