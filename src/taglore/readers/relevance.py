"""Tables that score how far a tag applies to an item, as MovieLens's tag genome does."""

import polars as pl

from taglore.data.frames import key
from taglore.data.parsing import as_numbers
from taglore.readers.context import ReadContext, Table

_SCORES = "relevance", "tagrelevance", "score", "probability", "confidence", "weight", "value"
_APPLIES, _AGREES = 0.5, 4  # from 0 to 1, and in a survey from 1 to 5
_SURVEY_ANSWERS = {-1, 1, 2, 3, 4, 5}  # of which -1 is "not sure"
_DENSE, _MANY = 0.9, 10


def applying(
    table: Table, roles: dict[str, str], context: ReadContext
) -> tuple[pl.DataFrame, list[str]]:
    """The rows whose tag applies, and the column that says so, if any. That one is not a count."""
    frame = table.frame
    if not {"item", "tag"} <= roles.keys() or frame.schema[roles["tag"]].is_nested():
        return frame, []
    taken = {*context.columns.named.values(), *(roles[role] for role in roles if role != "count")}
    for name in (n for n in frame.columns if key(n) in _SCORES and n not in taken):
        if frame.schema[name].is_nested() or context.columns.wish_for(name) is False:
            continue
        scores = as_numbers(frame[name], None, are_small=True)
        if (least := _threshold(scores, frame, roles)) is not None:
            kept = frame.filter((scores >= least).fill_null(False))
            context.report.note(
                f"{table.source}: the {len(kept):,} rows of {len(frame):,} with a {name!r} of "
                f"{least:g} or more are the taggings. --columns {name}= takes them all"
            )
            if roles.get("count") == name:
                del roles["count"]
            return kept, [name]
    if "user" not in roles and _is_dense(frame, roles, _MANY):
        context.report.warn(
            f"{table.source} gives every item every tag. If a column says which of them apply, "
            "keep only those rows"
        )
    return frame, []


def _threshold(scores: pl.Series, frame: pl.DataFrame, roles: dict[str, str]) -> float | None:
    if not len(values := scores.drop_nulls().to_numpy()):
        return None
    if (values.min(), values.max()) == (-1, 5) and set(scores.unique()) == _SURVEY_ANSWERS:
        return _AGREES
    # A regression's scores stray a little beyond 0 and 1.
    if -_APPLIES <= values.min() < _APPLIES <= values.max() <= 1 + _APPLIES:
        is_named = "relevance" in key(scores.name)
        return _APPLIES if is_named or _is_dense(frame, roles, 2) else None
    return None


def _is_dense(frame: pl.DataFrame, roles: dict[str, str], fewest: int) -> bool:
    """Whether nearly every pair of an item and a tag has a row."""
    pairs = pl.DataFrame({role: frame[roles[role]] for role in ("item", "tag")})
    if pl.Object in pairs.dtypes:
        return False
    # The first rows have no more items or tags than all, and rule out most tables at once.
    for rows in pairs.head(_MANY**5), pairs:
        n_items, n_tags = (column.n_unique() for column in rows)
        if len(pairs) < _DENSE * n_items * n_tags:
            return False
    return min(n_items, n_tags) >= fewest and pairs.n_unique() >= _DENSE * n_items * n_tags
