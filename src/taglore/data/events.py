"""Events, which report a change to a collection as it happens; and adding them to its rows."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from taglore.data import attributes, revising
from taglore.data.cleaning import OPTIONAL, Part
from taglore.data.encoded import Encoded
from taglore.data.frames import key
from taglore.data.item_columns import ItemColumns
from taglore.data.ratings import LIKED_SHARE_OF_SCALE
from taglore.data.report import ReadLog, counted
from taglore.data.tags import TagRules
from taglore.errors import DataError, DataWarning


@dataclass(frozen=True)
class Event:
    """What one row of a file could say. The journal stores these fields by name."""

    item: str
    time: str  # ISO 8601, in UTC
    id: str | None = None
    user: str | None = None
    count: float | None = None
    rating: float | None = None
    tags: list[str] | None = None
    title: str | None = None
    text: str | None = None
    url: str | None = None
    attributes: dict[str, str | None] | None = None  # as text; None clears a value

    @property
    def description(self) -> dict[str, str]:
        return {name: value for name in OPTIONAL["items"] if (value := getattr(self, name))}

    @property
    def is_interaction(self) -> bool:
        return self.user is not None and (not self.tags or self.rating is not None)

    def is_forgotten(self, data: Encoded) -> bool:
        return any(revising.is_forgotten(data, c, getattr(self, c)) for c in ("user", "item"))


def checked(event: Event, data: Encoded, columns: ItemColumns) -> Event:
    """Refuses what an update could not take in, and spells attributes as the model does."""
    if event.user is None and not (event.tags or event.description or event.attributes):
        raise DataError("It needs a user, tags, a title, a text, a url or attributes.")
    if event.user is None and (event.count, event.rating) != (None, None):
        raise DataError("A count or a rating needs a user.")
    if event.rating is not None:
        if data.min_rating is None:
            raise DataError("The model has no ratings, so it cannot tell a high one from a low.")
        top = data.min_rating / LIKED_SHARE_OF_SCALE
        if not data.is_min_rating_given and round(event.rating - top, 6) > 0:
            raise DataError(f"The model's ratings go up to {top:g}, not {event.rating:g}.")
    if event.text and data.details.schema.get("text") == pl.List:
        raise DataError("The model's texts are lists of words, which an event cannot give.")
    values = {}
    for name, text in (event.attributes or {}).items():
        if (column := columns.named(name)).name in attributes.RESERVED:
            raise DataError(f"The {column.name} goes beside the attributes, not among them.")
        if text is not None and attributes.converted(text, column.dtype) is None:
            raise DataError(f"{attributes.described(column)}, which {text[:40]!r} is not.")
        values[column.name] = text
    return replace(event, item=data.items.respelled(event.item), attributes=values or None)


def folded(data: Encoded, events: Sequence[Event]) -> Encoded:
    """With the events added, less any that an export has brought already."""
    if not (events := [event for event in events if not event.is_forgotten(data)]):
        return data
    frames = {
        "taggings": _rows([e for e in events if e.tags], "user", "time", "count", "tags"),
        "interactions": _rows(
            [e for e in events if e.is_interaction], "user", *OPTIONAL["interactions"]
        ),
        # An item's first description wins, so the latest goes first.
        "items": _rows(
            [e for e in events[::-1] if e.description or e.attributes], "user", *OPTIONAL["items"]
        ),
    }
    frames["taggings"] = frames["taggings"].rename({"tags": "tag"}, strict=False)
    parts = [
        Part(name, rows, "the journal", has_authors=True)
        for name, frame in frames.items()
        if len(rows := frame if name == "items" else _not_yet_in(data, name, frame))
    ]
    if parts:
        rules = TagRules.checked(data.tag_rules.fold_case, None, None, 1)
        data = revising.revised(
            data, Encoded.from_parts(parts, rules, None, ReadLog()), adding=True
        )
    return replace(data, attributes=with_attributes(data.attributes, events, warn=True))


def with_attributes(
    table: pl.DataFrame, events: Sequence[Event], *, warn: bool = False
) -> pl.DataFrame:
    """The model may have lost a column, or changed its type, since an event was stored."""
    latest: dict[str, dict[str, str | None]] = {}
    for event in events:
        for name, text in (event.attributes or {}).items():
            latest.setdefault(key(name), {})[event.item] = text
    n_lost = sum(map(len, latest.values()))
    for name, dtype in table.drop("item").schema.items():
        values = {
            item: value
            for item, text in latest.get(key(name), {}).items()
            if (value := text and attributes.converted(text, dtype)) is not None or text is None
        }
        if values:
            table, n_lost = attributes.with_values(table, name, values), n_lost - len(values)
    if warn and n_lost:
        message = f"{counted(n_lost, 'value')} in the journal fit none of the model's attributes."
        warnings.warn(message, DataWarning, stacklevel=4)
    return table


def _rows(events: list[Event], *fields: str) -> pl.DataFrame:
    columns: dict[str, Any] = {n: [getattr(e, n) for e in events] for n in ("item", *fields)}
    rows = pl.DataFrame(
        {n: c for n, c in columns.items() if any(v is not None for v in c)}, strict=False
    )
    return rows.with_columns(
        pl.col("^time$").str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", time_unit="us")
    )


def _not_yet_in(data: Encoded, table: str, rows: pl.DataFrame) -> pl.DataFrame:
    same, stored = ["user", "item", "time"], getattr(data, table)
    if not set(same) <= set(rows.columns) & set(stored.columns):
        return rows
    known = data.decode(stored.select(same).join(rows.select("time"), "time", "semi"))
    return rows.join(known, same, "anti", maintain_order="left")
