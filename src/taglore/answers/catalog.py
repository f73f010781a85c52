"""A collection's items and tags, as questions name them."""

import warnings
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
from taglore.data.choices import choices
from taglore.data.encoded import Encoded
from taglore.errors import DataWarning, UnknownNameError, UnsupportedJobError

Mask = NDArray[np.bool_]


class Catalog:
    def __init__(self, data: Encoded) -> None:
        self.data = data

    @cached_property
    def tag_counts(self) -> csr_array:
        return matrices.tag_counts(self.data)

    @cached_property
    def tag_marks(self) -> csr_array:
        """[item, tag]: 1 in each *cell*. Arrays by cell are in the order of these."""
        return self.tag_counts.sign()

    @cached_property
    def cell_items(self) -> NDArray[np.intp]:
        return np.repeat(np.arange(len(self.data.items)), np.diff(self.tag_counts.indptr))

    def cells_of_tag(self, tag: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Its items in order, and their cells."""
        return matrices.row_of(self._cells_by_tag, tag)

    def leading_cells(self, n: int) -> NDArray[np.intp]:
        """Those of each item's n most used tags. Ties go to the commoner tag."""
        counts = self.tag_counts
        order = np.lexsort((-self.tag_sizes[counts.indices], -counts.data, self.cell_items))
        return np.sort(order[np.arange(counts.nnz) - counts.indptr[self.cell_items] < n])

    def fans_of(self, tag: int) -> Mask:
        """The users with two or more of its items, which are at least their usual share of them."""
        n_own, n_all = self.audience[self.cells_of_tag(tag)[0]].sum(axis=0), self._n_chosen
        return (n_own >= 2) & (n_own * n_all.sum() >= n_all * n_own.sum(dtype=np.float64))

    def uses(self, tags: NDArray[np.intp]) -> NDArray[np.float32]:
        """[item, tag given]: tokens."""
        by_tag, uses = self._by_tag, np.zeros((len(tags), len(self.data.items)), np.float32)
        for row, start, end in zip(uses, by_tag.indptr[tags], by_tag.indptr[tags + 1], strict=True):
            row[by_tag.indices[start:end]] = by_tag.data[start:end]
        return uses.T

    @cached_property
    def tag_weights(self) -> csr_array:
        return matrices.tf_idf(self.tag_counts, self.tag_rarity)

    @cached_property
    def tag_rarity(self) -> NDArray[np.float64]:
        return matrices.rarity(self.tag_counts)

    @cached_property
    def item_sizes(self) -> NDArray[np.float32]:
        """In tokens."""
        return self.tag_counts.sum(axis=1)

    @cached_property
    def tag_sizes(self) -> NDArray[np.float32]:
        return self.tag_counts.sum(axis=0)

    @cached_property
    def tag_popularity(self) -> NDArray[np.float32]:
        """From 0 to 1."""
        return self.tag_sizes / self.tag_sizes.max(initial=1)

    @cached_property
    def audience(self) -> csr_array:
        return matrices.audience(self.data)

    @cached_property
    def tagged_choices(self) -> csr_array:
        """[item, user]: tokens, for the items that have a tag."""
        tokens = matrices.scaled(choices(self.data), rows=self.item_sizes > 0)
        tokens.eliminate_zeros()
        return tokens

    @cached_property
    def preferences(self) -> csr_array:
        """[user, item]."""
        return matrices.preferences(self.data).T.tocsr()

    @cached_property
    def popularity(self) -> NDArray[np.float32]:
        """From 0 to 1: by people who liked the item, and among equals by its tags."""
        tokens = self.item_sizes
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

    def used_tags(
        self, tags: Iterable[Any] | None, *, required: bool
    ) -> tuple[NDArray[np.intp], bool]:
        """The codes of those tags that have tokens, and whether all do."""
        codes = [self._tag_code(tag, required) for tag in tags or ()]
        used = [code for code in codes if code is not None and self.tag_sizes[code]]
        return np.array(used, np.intp), len(used) == len(codes)

    def user_code(self, user: Any, *, required: bool) -> int | None:
        if required and not len(self.data.users):
            raise UnsupportedJobError(
                "Answering for a user needs a user column; this data has none."
            )
        name = as_name(user)
        code = self.data.users.code(name)
        if code is None and required:
            raise _unknown("user", name, _nearest(name, self.data.users.names))
        return code

    def active_user(self, user: Any, *, required: bool) -> int | None:
        """The user's code, if they have tagged or liked anything."""
        code = self.user_code(user, required=required)
        return code if code is not None and len(self.items_of(code)) else None

    def items_of(self, user: int) -> NDArray[np.intp]:
        """What the user tagged or liked."""
        return matrices.row_of(self._choices, user)[0]

    def seen_by(self, user: int) -> NDArray[np.intp]:
        """The same, and what they rated low."""
        return matrices.row_of(self._seen, user)[0]

    def named(self, item: int) -> tuple[str, str]:
        """The item's id, and what to call it."""
        name = self.data.items.names[item]
        return name, self.data.titles[item] or name

    def unknown_item(self, name: str) -> UnknownNameError:
        names = self.data.items.names
        if len(titled := names.filter(self.data.titles == name)):
            return UnknownNameError(
                f"{name!r} is a title, not an id. Its id is {titled[0]!r}; `find` looks titles up."
            )
        codes = self.title_index.search(name, 3) or nearest_names(name, names.to_list(), 3)
        return _unknown("item", name, [self.describe(code) for code in codes])

    def describe(self, code: int) -> str:
        name, title = self.data.items.names[code], self.data.titles[code]
        return repr(name) if title in (None, name) else f"{title!r} (id {name!r})"

    def among(self, items: Iterable[Any]) -> Mask:
        """Marks the items; unknown ones are ignored."""
        names = pl.Series([as_name(item) for item in items], dtype=pl.String)
        marked = self.data.items.names.is_in(names.implode())
        if not marked.any():
            titles = names.filter(names.is_in(self.data.titles.implode()))
            if len(titles):
                message = f"A filter takes ids. {self.unknown_item(titles[0])}"
                warnings.warn(message, DataWarning, stacklevel=2)
        return marked.to_numpy()

    def tagged(self, tags: Iterable[Any], *, required: bool) -> Mask:
        """Marks the items that have all of the tags."""
        mask = np.ones(len(self.data.items), np.bool_)
        for tag in tags:
            code = self._tag_code(tag, required)
            has_tag = np.zeros_like(mask)
            if code is not None:
                has_tag[self.data.taggings["item"].filter(self.data.taggings["tag"] == code)] = True
            mask &= has_tag
        return mask

    def _tag_code(self, tag: Any, required: bool) -> int | None:
        name = as_name(tag)
        code = self.data.tags.code(self.data.tag_rules.merged(name))
        if code is None and required:
            raise _unknown("tag", name, _nearest(name, self.data.tags.names))
        return code

    @cached_property
    def _by_tag(self) -> csr_array:
        return self.tag_counts.T.tocsr()

    @cached_property
    def _cells_by_tag(self) -> csr_array:
        counts = self.tag_counts
        cells = np.arange(counts.nnz), counts.indices, counts.indptr
        return csr_array(cells, counts.shape).T.tocsr()

    @cached_property
    def _n_chosen(self) -> NDArray[np.int64]:
        return np.bincount(self.audience.indices, minlength=len(self.data.users))

    @cached_property
    def _choices(self) -> csr_array:
        return self.audience.T.tocsr()

    @cached_property
    def _seen(self) -> csr_array:
        return matrices.seen(self.data).T.tocsr()


def _nearest(name: str, names: pl.Series) -> list[str]:
    return [repr(names[position]) for position in nearest_names(name, names.to_list(), 3)]


def _unknown(kind: str, name: str, nearest: list[str]) -> UnknownNameError:
    hint = f" Nearest: {', '.join(nearest)}." if nearest else ""
    return UnknownNameError(f"There is no {kind} {name!r}.{hint}")
