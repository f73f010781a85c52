"""`where`: a condition on the items' columns and tags, which can read nothing else."""

import operator
import re
from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken, v_args
from lark.exceptions import VisitError
from lark.visitors import Transformer_NonRecursive

from taglore import _checks
from taglore.data import attributes
from taglore.data.catalog import Catalog
from taglore.data.matrices import Positions
from taglore.errors import SettingError

_PARSER = Lark(
    r"""
    ?any: all (_OR all)*
    ?all: negation (_AND negation)*
    ?negation: test | NOT negation -> opposite
    ?test: "(" any ")"
        | column -> flag
        | operand (COMPARISON operand)+ -> comparison
        | column [NOT] _IN values -> membership
        | column _IS [NOT] _NULL -> absence
        | TEXT [NOT] _IN NAME -> containment
    ?operand: column | value
    column: NAME
    values: "(" _values? ")" | "[" _values? "]"
    _values: value ("," value)* ","?
    ?value: TEXT | DATE | NUMBER | BOOLEAN

    _OR.2: /or\b/i
    _AND.2: /and\b/i
    NOT.2: /not\b/i
    _IN.2: /in\b/i
    _IS.2: /is\b/i
    _NULL.2: /(null|none)\b/i
    BOOLEAN.2: /(true|false)\b/i
    DATE.2: /\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?/
    NUMBER: /[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?/i
    NAME: /[^\W\d]\w*|`[^`]+`/
    TEXT: /'([^']|'')*'|"([^"]|"")*"/
    COMPARISON: /<>|[<>!=]=|[<>=]/
    %ignore /\s+/
    """,
    start="any",
    parser="lalr",
    lexer="basic",
)
_COMPARISONS: dict[str, Callable[[Any, Any], pl.Series]] = {
    **dict.fromkeys(("=", "==", "!=", "<>"), operator.eq),
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_MOST_LETTERS, _MOST_TESTS = 20_000, 200
_EXAMPLE = "price < 20 and brand in ('a', 'b') and not 'sale' in tags"

Operand = pl.Series | Token


def items_where(catalog: Catalog, condition: object, *, strict: bool) -> Positions | None:
    """None for a blank condition. Unless it is `strict`, no item has an unknown tag."""
    if not isinstance(condition, str):
        raise SettingError(f'where must be text such as "{_EXAMPLE}", not {condition!r:.60}.')
    if not _checks.unicode("where", condition).strip():
        return None
    if len(condition) > _MOST_LETTERS:
        raise SettingError(f"where is longer than the limit of {_MOST_LETTERS:,} characters.")
    try:
        tree = _PARSER.parse(condition)
        if sum(one.data != "column" for one in tree.iter_subtrees()) > _MOST_TESTS:
            raise SettingError(f"where has more than the limit of {_MOST_TESTS} tests.")
        return np.flatnonzero(_Evaluation(catalog, strict).transform(tree).to_numpy())
    except (UnexpectedCharacters, UnexpectedToken) as error:
        has_ended = isinstance(error, UnexpectedToken) and error.token.type == "$END"
        rest = condition[error.pos_in_stream :]
        problem = "ends too soon" if has_ended else f"cannot be read from {rest[:30]!r} on"
        raise SettingError(
            f'where {problem}. Write it like "{_EXAMPLE}", with a name that has spaces in `...`.'
        ) from None
    except VisitError as error:
        raise error.orig_exc from None


@v_args(inline=True)
class _Evaluation(Transformer_NonRecursive[Token, pl.Series]):
    """A method for each rule of the grammar. A missing value fails a test, and passes its `not`."""

    def __init__(self, catalog: Catalog, strict: bool) -> None:
        super().__init__()
        self._catalog, self._strict = catalog, strict

    def any(self, *tests: pl.Series) -> pl.Series:
        return reduce(operator.or_, tests)

    def all(self, *tests: pl.Series) -> pl.Series:
        return reduce(operator.and_, tests)

    def opposite(self, _: Token, test: pl.Series) -> pl.Series:
        return ~test

    def column(self, name: Token) -> pl.Series:
        return self._catalog.columns.named(name.strip("`"))

    def values(self, *values: Token) -> tuple[Token, ...]:
        return values

    def flag(self, column: pl.Series) -> pl.Series:
        if column.dtype != pl.Boolean and not column.dtype.is_numeric():
            raise SettingError(f"where: {attributes.described(column)}, so compare it to a value.")
        return _result(column.cast(pl.Boolean))

    def comparison(self, *parts: Any) -> pl.Series:
        """Chained ones, such as 10 <= price < 20, must all hold."""
        return self.all(*map(_compared, parts[1::2], pairwise(parts[::2])))

    def membership(
        self, column: pl.Series, negation: Token | None, values: tuple[Token, ...]
    ) -> pl.Series:
        if column.dtype.is_temporal() or not values:
            tests = (_compared("=", (column, value)) for value in values)
            return _result(self.any(column.is_null() & False, *tests), negation)
        wanted = pl.Series([_like(column, value) for value in values], strict=False)
        if column.dtype.is_numeric() and wanted.dtype != column.dtype:
            column, wanted = column.cast(pl.Float64), wanted.cast(pl.Float64)
        return _result(column.is_in(wanted.implode()), negation)

    def absence(self, column: pl.Series, negation: Token | None) -> pl.Series:
        return _result(column.is_null(), negation)

    def containment(self, text: Token, negation: Token | None, name: Token) -> pl.Series:
        """A tag among the tags, or a phrase in a column of text, in any case."""
        if name.lower() == "tags":
            marks = np.zeros(len(self._catalog.data.items), np.bool_)
            marks[self._catalog.tagged([_text(text)], required=self._strict)] = True
            return _result(pl.Series(marks), negation)
        if (column := self.column(name)).dtype != pl.String:
            raise SettingError(f"where: {attributes.described(column)}, and not text.")
        has_it = column.str.to_lowercase().str.contains(_text(text).lower(), literal=True)
        return _result(has_it, negation)


def _compared(sign: str, operands: tuple[Operand, Operand]) -> pl.Series:
    columns = [one for one in operands if isinstance(one, pl.Series)]
    if not columns:
        raise SettingError(
            f"where: {operands[0]:.30} {sign} {operands[1]:.30} compares no column. A column's "
            "name goes without quotes, or in `...`."
        )
    if len({attributes.kind_of(column) for column in columns}) > 1:
        raise SettingError(f"where: {', but '.join(map(attributes.described, columns))}.")
    is_day = any(isinstance(one, Token) and ":" not in one for one in operands)

    def value(one: Operand) -> Any:
        if isinstance(one, Token):
            return _like(columns[0], one)
        times = one.cast(pl.Datetime) if one.dtype.is_temporal() else None
        return one if times is None else times.dt.truncate("1d") if is_day else times

    left, right = map(value, operands)
    return _result(_COMPARISONS[sign](left, right), sign in ("!=", "<>"))


def _like(column: pl.Series, value: Token) -> Any:
    if (converted := attributes.converted(_text(value), column.dtype)) is None:
        raise SettingError(f"where: {attributes.described(column)}, which {value:.40} is not.")
    if column.dtype == pl.String and value.type != "TEXT" and column.name != "item":
        # A price with one "call us" among its numbers would be compared letter by letter.
        raise SettingError(f"where: {attributes.described(column)}, so put {value} in quotes.")
    return converted


def _text(value: Token) -> str:
    return re.sub(2 * value[0], value[0], value[1:-1]) if value.type == "TEXT" else str(value)


def _result(passes: pl.Series, negation: object = None) -> pl.Series:
    return ~passes.fill_null(False) if negation else passes.fill_null(False)
