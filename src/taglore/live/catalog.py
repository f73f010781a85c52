"""A trained catalog with what the journal has added. New names get the codes after the old."""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from taglore.data.catalog import Catalog
from taglore.data.events import Event
from taglore.data.matrices import Positions
from taglore.data.vocabulary import TagVocabulary, Vocabulary, as_name
from taglore.ranking.scorer import NONE


@dataclass
class Pending:
    """What events have said, by name. Requests read it while it grows, so it only ever grows."""

    descriptions: dict[str, dict[str, str]] = field(default_factory=dict)  # by item
    tags: dict[str, list[str]] = field(default_factory=dict)  # by item
    users: dict[str, int] = field(default_factory=dict)  # codes
    histories: dict[int, list[tuple[str, bool]]] = field(default_factory=dict)  # items; if liked

    def add(self, event: Event, trained: Catalog) -> bool:
        """Returns whether the catalog's items have changed."""
        data, item = trained.data, event.item
        if event.user is not None:
            user = data.users.code(event.user)
            if user is None:
                user = self.users.get(event.user, len(data.users) + len(self.users))
                self.users[event.user] = user
            is_liked = event.rating is None or event.rating >= (data.min_rating or 0)
            self.histories.setdefault(user, []).append((item, is_liked))
        tags = map(data.tag_rules.merged, event.tags or ())
        if kept := [tag for tag in tags if data.tags.key(tag) not in data.tag_rules.ignore]:
            self.tags[item] = self.tags.get(item, []) + kept
        is_new = data.items.code(item) is None and item not in self.descriptions
        if is_changed := bool(kept or event.description or (event.attributes and is_new)):
            self.descriptions[item] = self.descriptions.get(item, {}) | event.description
        return is_changed


class LiveCatalog(Catalog):
    """Its matrices are the trained ones with empty rows and columns, so cells keep their codes."""

    def __init__(self, trained: Catalog, pending: Pending) -> None:
        old, self.trained, self._pending = trained.data, trained, pending
        items = _extended(old.items, pending.descriptions)
        tags = _extended(old.tags, (tag for own in pending.tags.values() for tag in own))
        details = _described(old.details, items, pending.descriptions)
        sums = old.marginals and old.marginals.padded(len(items), len(tags))
        super().__init__(replace(old, items=items, tags=tags, details=details, marginals=sums))
        self.changed = self.item_codes(pending.descriptions)
        self.added_tags = {
            code: np.unique(np.array([tags.code(tag) for tag in own], np.intp))
            for item, own in pending.tags.items()
            if (code := items.code(item)) is not None
        }
        n_items, n_tags, n_users = len(items), len(tags), len(old.users)
        self.tag_counts = _padded(trained.tag_counts, n_items, n_tags)
        self.tag_weights = _padded(trained.tag_weights, n_items, n_tags)
        self.tag_items = _padded(trained.tag_items, n_tags, n_items)
        self.audience = _padded(trained.audience, n_items, n_users)
        self.user_items = _padded(trained.user_items, n_users, n_items)
        self.popularity = np.pad(trained.popularity, (0, n_items - len(old.items)))

    def with_attributes(self, attributes: pl.DataFrame) -> "LiveCatalog":
        catalog = copy(self)
        catalog.data = replace(self.data, attributes=attributes)
        vars(catalog).pop("columns", None)
        vars(catalog.data)["titles"] = self.data.titles
        return catalog

    def history(self, user: int, *, liked: bool = True) -> Positions:
        """The user's items since training, the latest last."""
        own = self._pending.histories.get(user, ())
        codes = (self.data.items.code(item) for item, is_liked in own if is_liked == liked)
        return np.array([code for code in codes if code is not None], np.intp)

    def trained_items_of(self, user: int) -> Positions:
        return self.trained.items_of(user) if user < len(self.data.users) else NONE

    def user_code(self, user: Any, *, required: bool) -> int | None:
        code = self._pending.users.get(as_name(user))
        return self.trained.user_code(user, required=required) if code is None else code

    def items_of(self, user: int) -> Positions:
        own = np.union1d(self.trained_items_of(user), self.history(user))
        return np.setdiff1d(own, self.history(user, liked=False))

    def seen_by(self, user: int) -> Positions:
        before = self.trained.seen_by(user) if user < len(self.data.users) else NONE
        return np.unique(
            np.concatenate([before, self.history(user), self.history(user, liked=False)])
        )

    def items_with(self, tag: int) -> Positions:
        before = self.trained.items_with(tag) if tag < len(self.trained.data.tags) else NONE
        return np.union1d(before, self._added_items.get(tag, NONE))

    @cached_property
    def tag_sizes(self) -> np.ndarray:
        sizes = self.trained.tag_sizes
        sizes = np.pad(sizes, (0, len(self.data.tags) - len(sizes)))
        sizes[list(self._added_items)] += 1
        return sizes

    @cached_property
    def _added_items(self) -> dict[int, list[int]]:
        """By tag."""
        found: dict[int, list[int]] = {}
        for item, tags in self.added_tags.items():
            for tag in tags.tolist():
                found.setdefault(tag, []).append(item)
        return found


def _extended(old: Any, names: Iterable[str]) -> Any:
    new = {old.key(name): name for name in names if old.code(name) is None}
    if not new:
        return old
    every = pl.concat([old.names, pl.Series("name", list(new.values()), pl.String)])
    return (
        TagVocabulary(every, old.fold_case) if isinstance(old, TagVocabulary) else Vocabulary(every)
    )


def _described(
    details: pl.DataFrame, items: Vocabulary, descriptions: Mapping[str, dict[str, str]]
) -> pl.DataFrame:
    rows = [{"item": items.code(item)} | one for item, one in descriptions.items() if one]
    if not rows:
        return details
    new = pl.DataFrame(rows, infer_schema_length=None).cast({"item": pl.UInt32})
    return pl.concat([details, new.clear()], how="diagonal").update(new, "item", "full")


def _padded(matrix: csr_array, n_rows: int, n_columns: int) -> csr_array:
    starts = np.pad(matrix.indptr, (0, n_rows - matrix.shape[0]), "edge")
    return csr_array((matrix.data, matrix.indices, starts), shape=(n_rows, n_columns))
