"""A collection's items and tags, as questions name them."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.answers.batches import as_name
from taglore.answers.titles import TitleIndex, nearest_names
from taglore.data import matrices
from taglore.data.encoded import Encoded
from taglore.errors import UnknownNameError

Mask = NDArray[np.bool_]


class Catalog:
    def __init__(self, data: Encoded) -> None:
        self.data = data

    @cached_property
    def tag_counts(self) -> csr_array:
        return matrices.tag_counts(self.data)

    @cached_property
    def tag_weights(self) -> csr_array:
        return matrices.tf_idf(self.tag_counts)

    @cached_property
    def audience(self) -> csr_array:
        return matrices.audience(self.data)

    @cached_property
    def popularity(self) -> NDArray[np.float32]:
        """From 0 to 1: by people who liked the item, and among equals by its tags."""
        tokens = self.tag_counts.sum(axis=1)
        weight = np.diff(self.audience.indptr) + tokens / (tokens.max() + 1)
        return np.asarray(weight / max(weight.max(), 1), np.float32)

    @cached_property
    def title_index(self) -> TitleIndex:
        return TitleIndex(self.data.titles.fill_null(self.data.items.names), self.popularity)

    def item_code(self, item: Any, *, required: bool) -> int | None:
        name = as_name(item)
        code = self.data.items.code(name)
        if code is None and required:
            raise self.unknown_item(name)
        return code

    def unknown_item(self, name: str) -> UnknownNameError:
        names = self.data.items.names
        codes = self.title_index.search(name, 3) or nearest_names(name, names.to_list(), 3)
        return _unknown("item", name, [self.describe(code) for code in codes])

    def describe(self, code: int) -> str:
        name, title = self.data.items.names[code], self.data.titles[code]
        return repr(name) if title in (None, name) else f"{title!r} (id {name!r})"

    def among(self, items: Iterable[Any]) -> Mask:
        """Marks the items; unknown ones are ignored."""
        names = pl.Series([as_name(item) for item in items], dtype=pl.String)
        return self.data.items.names.is_in(names.implode()).to_numpy()

    def tagged(self, tags: Iterable[Any], *, required: bool) -> Mask:
        """Marks the items that have all of the tags."""
        mask = np.ones(len(self.data.items), np.bool_)
        for name in map(as_name, tags):
            code = self.data.tags.code(name)
            if code is None and required:
                known = self.data.tags.names.to_list()
                raise _unknown("tag", name, [repr(known[i]) for i in nearest_names(name, known, 3)])
            has_tag = np.zeros_like(mask)
            if code is not None:
                has_tag[self.data.taggings["item"].filter(self.data.taggings["tag"] == code)] = True
            mask &= has_tag
        return mask


def _unknown(kind: str, name: str, nearest: list[str]) -> UnknownNameError:
    hint = f" Nearest: {', '.join(nearest)}." if nearest else ""
    return UnknownNameError(f"There is no {kind} {name!r}.{hint}")
