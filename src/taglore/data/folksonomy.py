"""`Folksonomy`, the public container for who tagged, saved or bought what."""

import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from taglore import _checks
from taglore.data import attributes
from taglore.data.cleaning import ATTRIBUTES, Part
from taglore.data.encoded import Encoded
from taglore.data.frames import as_frame, key
from taglore.data.report import ReadLog, ReadReport, counted
from taglore.data.tags import TagRules
from taglore.errors import DataError, DataWarning


class Folksonomy:
    """Up to three tables, each a Polars, pandas or Arrow table or a dict of columns.

    Args:
        taggings: `item`, `tag`, and optionally `user`, `time` and `count`.
        interactions: `user`, `item`, and optionally `count`, `rating` and `time`.
        items: `item`, and optionally `title`, `text` and `url`. Its other columns of numbers,
            dates, flags or text are kept as attributes, for `where` and `max_per`.
        fold_case: whether `Rock` and `rock` are one tag.
        ignore_tags: tags to leave out.
        merge_tags: a mapping from tags to the tags that replace them.
        min_tag_count: leave out tags with fewer uses than this.
        min_rating: the lowest rating that counts as liking; by default 4 on a scale of 5.
        tagger_cap: thin each user down to this many taggings in training, or to one for each of
            their items if that is more. The tables keep every row.
    """

    def __init__(
        self,
        taggings: Any = None,
        interactions: Any = None,
        items: Any = None,
        *,
        fold_case: bool = True,
        ignore_tags: Iterable[str] | None = None,
        merge_tags: Mapping[str, str] | None = None,
        min_tag_count: int = 1,
        min_rating: float | None = None,
        tagger_cap: int | None = None,
    ) -> None:
        tables = {"taggings": taggings, "interactions": interactions, "items": items}
        parts = [Part(name, as_frame(t, name), name) for name, t in tables.items() if t is not None]
        parts += [one for part in parts if part.table == "items" for one in _attributes_of(part)]
        rules = TagRules.checked(fold_case, ignore_tags, merge_tags, min_tag_count)
        self._encoded = encode(parts, rules, min_rating, tagger_cap, ReadLog())

    @property
    def taggings(self) -> pl.DataFrame:
        return self._encoded.decode(self._encoded.taggings)

    @property
    def interactions(self) -> pl.DataFrame:
        return self._encoded.decode(self._encoded.interactions)

    @property
    def items(self) -> pl.DataFrame:
        data = self._encoded
        details = data.decode(data.details)
        return details.join(
            data.attributes, "item", "full", coalesce=True, maintain_order="left_right"
        )

    @property
    def report(self) -> ReadReport:
        """Rows taken, and rows skipped with the reason."""
        return self._encoded.report.copied()

    def __repr__(self) -> str:
        data = self._encoded
        sizes = {"tagging": data.n_taggings, "interaction": data.n_interactions}
        sizes |= {"item": len(data.items), "user": len(data.users), "tag": len(data.tags)}
        return f"<Folksonomy: {', '.join(counted(size, noun) for noun, size in sizes.items())}>"


def _attributes_of(items: Part) -> list[Part]:
    frame, taken = items.frame, (*attributes.RESERVED, "user")
    names = [
        n for n, dtype in frame.schema.items() if key(n) not in taken and attributes.can_hold(dtype)
    ]
    if not names or "item" not in frame:
        return []
    return [Part(ATTRIBUTES, frame.select("item", frame[names].to_struct(ATTRIBUTES)), "items")]


def encode(
    parts: Sequence[Part],
    rules: TagRules,
    min_rating: float | None,
    tagger_cap: int | None,
    report: ReadLog,
    stacklevel: int = 3,
) -> Encoded:
    """Encodes a user's data, with a warning for any rows that could not be used."""
    encoded = Encoded.from_parts(parts, rules, checked_min_rating(min_rating), report)
    if tagger_cap is not None:
        cap = _checks.whole_number("tagger_cap", tagger_cap, least=1, most=2**31 - 1)
        before, encoded = encoded.tokens_by_tagging().sum(), replace(encoded, tagger_cap=cap)
        if encoded.is_capped and before:
            share = encoded.tokens_by_tagging().sum() / before
            report.notes.append(
                f"With taggers capped at {cap:,}, {share:.0%} of the weight is left"
            )
        else:
            report.notes.append("No tagging has a user, so the cap on taggers does nothing")
    warn_of(report, stacklevel + 1)
    return encoded


def checked_min_rating(given: float | None) -> float | None:
    limit = sys.float_info.max
    return None if given is None else _checks.number("min_rating", given, least=-limit, most=limit)


def warn_of(report: ReadLog, stacklevel: int) -> None:
    for problem in *report.warnings, *(one for one in report.skipped if not one.was_asked_for):
        warnings.warn(f"{problem}.", DataWarning, stacklevel=stacklevel)


def wrap(encoded: Encoded) -> Folksonomy:
    data = Folksonomy.__new__(Folksonomy)
    data._encoded = encoded
    return data


def unwrap(data: Folksonomy) -> Encoded:
    if not isinstance(data, Folksonomy):
        raise DataError(
            f"Expected a Folksonomy, not {type(data).__name__}; taglore.read makes one from "
            "files or data frames."
        )
    return data._encoded
