"""`scan`, which names rows for the workers to read."""

import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from taglore.data.encoded import Encoded
from taglore.data.folksonomy import Folksonomy, checked_min_rating, unwrap
from taglore.data.tags import TagRules
from taglore.errors import DataError, UnsupportedJobError
from taglore.readers.columns import ColumnChoice
from taglore.readers.context import ReadContext

NEEDS_ROWS_HERE = (
    "needs the rows on this machine: use taglore.read. Workers read them only to fit an LDA, ITM, "
    "HDP, HDPITM or HybridPLSA."
)


@dataclass(frozen=True, eq=False)
class Scan:
    sources: list[Any]  # paths as text, and Dask DataFrames
    context: ReadContext  # of which each part gets a copy
    rules: TagRules
    min_rating: float | None

    @classmethod
    def of(
        cls, sources: Iterable[Any], context: ReadContext, rules: TagRules, min_rating: float | None
    ) -> "Scan":
        flat = [one for s in sources for one in (s if isinstance(s, list | tuple) else [s])]
        if not flat:
            raise DataError("Nothing to scan: give files, a folder or a Dask DataFrame.")
        return cls([*map(_checked, flat)], context, rules, checked_min_rating(min_rating))

    def __repr__(self) -> str:
        names = (one if isinstance(one, str) else "a Dask DataFrame" for one in self.sources)
        return f"<Scan of {', '.join(names):.200}>"


def scan(
    *sources: Any,
    columns: Mapping[str, str | int | list[str] | None] | None = None,
    tag_separator: str | None = None,
    day_first: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    fold_case: bool = True,
    ignore_tags: Iterable[str] | None = None,
    merge_tags: Mapping[str, str] | None = None,
    min_tag_count: int = 1,
    min_rating: float | None = None,
) -> Scan:
    """Name rows that a cluster's workers are to read. Nothing is read until a model's `fit`.

    LDA, ITM, HDP, HDPITM and HybridPLSA take the result, with a `cluster`. The rows never reach
    this machine, and the model is the one that `read` would give, without its rows.

    Args:
        sources: Parquet or CSV files, folders of them or patterns such as "rows/*.parquet", by
            the paths that the workers see; or Dask DataFrames. The rest are as for `read`.
    """
    rules = TagRules.checked(fold_case, ignore_tags, merge_tags, min_tag_count)
    context = ReadContext(ColumnChoice(columns), encoding, decimal, day_first, tag_separator)
    return Scan.of(sources, context, rules, min_rating)


def as_scan(data: Any, *, has_cluster: bool) -> Scan | None:
    """What a model's `fit` was given, if the workers are to read it."""
    if _is_dask_frame(data):  # as in any other table, the rows without a tag are interactions
        if "tag" not in data.columns or "user" not in data.columns:
            return scan(data)
        is_untagged = data["tag"].isna()
        return scan(data[~is_untagged], data[is_untagged].drop(columns="tag"))
    if has_cluster and isinstance(data, str | os.PathLike):
        return scan(data)
    return data if isinstance(data, Scan) else None


def rows_here(data: Folksonomy, subject: str) -> Encoded:
    """`subject` starts the message for rows that are not on this machine."""
    if isinstance(data, Scan) or _is_dask_frame(data):
        raise UnsupportedJobError(f"{subject} {NEEDS_ROWS_HERE}")
    return unwrap(data)


def _is_dask_frame(value: Any) -> bool:
    module = sys.modules.get("dask.dataframe")  # which such a frame implies
    return module is not None and isinstance(value, module.DataFrame)


def _checked(source: Any) -> Any:
    if _is_dask_frame(source):
        return source
    if not isinstance(source, str | os.PathLike):
        raise DataError(
            f"scan takes paths and Dask DataFrames, not a {type(source).__name__}. What this "
            "machine holds goes to taglore.read."
        )
    if "://" in (path := os.fsdecode(source)):
        raise DataError(f"scan takes no address. Give dask.dataframe.read_parquet({path!r}).")
    # A worker has its own working directory, so a path that is found from here is made absolute.
    is_here = path and os.path.exists(os.path.dirname(path.partition("*")[0]) or os.curdir)
    return os.path.abspath(path) if is_here else path
