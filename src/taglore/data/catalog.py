"""A collection's matrices and name look-ups, each built when it is first needed."""

import warnings
from collections.abc import Iterable
from functools import cached_property, reduce
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.data import matrices, personal_tags, timeline, verdicts
from taglore.data.encoded import Encoded
from taglore.data.item_columns import ItemColumns
from taglore.data.matrices import Mask, Positions
from taglore.data.sparse_rows import rows_of
from taglore.data.tag_tree import TagTree
from taglore.data.titles import NameIndex, nearest_names
from taglore.data.verdicts import ACCEPT, REJECT
from taglore.data.vocabulary import as_name
from taglore.errors import DataWarning, UnknownNameError, UnsupportedJobError

Value = TypeVar("Value")


class index(cached_property[Value]):  # noqa: N801, as it is a decorator
    """A cached array or matrix that the model file holds too, so that loading need not build it.

    Raise `INDEX_VERSION` in `tasks/trained.py` when one changes its meaning.
    """


def indexes_of(owner: object) -> dict[str, Any]:
    kind = type(owner)
    return {n: getattr(owner, n) for n in dir(kind) if isinstance(getattr(kind, n), index)}


class Catalog:
    def __init__(self, data: Encoded) -> None:
        self.data = data
        self._sums = data.marginals

    @index
    def tag_counts(self) -> csr_array:
        """[item, tag]: tokens."""
        return matrices.tag_counts(self.data)

    @cached_property
    def tag_marks(self) -> csr_array:
        """[item, tag]: 1 in each *cell*. Arrays by cell are in the order of these."""
        return self.tag_counts.sign()

    @cached_property
    def cell_items(self) -> Positions:
        return np.repeat(np.arange(len(self.data.items)), np.diff(self.tag_counts.indptr))

    def cells_of_tag(self, tag: int) -> tuple[Positions, Positions]:
        """Its items in order, and their cells."""
        return matrices.row_of(self._cells_by_tag, tag)

    def cells_of_item(self, item: int | None) -> Positions:
        starts = self.tag_counts.indptr
        return np.arange(0) if item is None else np.arange(starts[item], starts[item + 1])

    def leading_cells(self, n: int) -> Positions:
        """Those of each item's n most used tags. Ties go to the commoner tag."""
        counts = self.tag_counts
        order = np.lexsort((-self.tag_sizes[counts.indices], -counts.data, self.cell_items))
        return np.sort(order[np.arange(counts.nnz) - counts.indptr[self.cell_items] < n])

    def fans_of(self, tag: int) -> Mask:
        """The users with two or more of its items, which are at least their usual share of them."""
        users, n_all = rows_of(self.audience, self.cells_of_tag(tag)[0]).columns, self.n_items
        n_own = np.bincount(users, minlength=len(n_all))
        return (n_own >= 2) & (n_own * n_all.sum() >= n_all * n_own.sum(dtype=np.float64))

    def uses(self, tags: Positions) -> NDArray[np.float32]:
        """[item, tag given]: tokens."""
        by_tag, uses = self.tag_items, np.zeros((len(tags), len(self.data.items)), np.float32)
        for row, start, end in zip(uses, by_tag.indptr[tags], by_tag.indptr[tags + 1], strict=True):
            row[by_tag.indices[start:end]] = by_tag.data[start:end]
        return uses.T

    @index
    def tag_weights(self) -> csr_array:
        """[item, tag]: TF-IDF, in rows of unit length."""
        return matrices.tf_idf(self.tag_counts, self.tag_rarity)

    def counted(self, tags: Positions) -> csr_array:
        """A row of `tag_counts` for a new item, whose tags may repeat."""
        own, uses = np.unique(tags, return_counts=True)
        return csr_array((uses.astype(np.float32), own, [0, len(own)]), (1, len(self.data.tags)))

    def weighted(self, tags: Positions) -> csr_array:
        """The same for `tag_weights`."""
        return matrices.tf_idf(self.counted(tags), self.tag_rarity)

    @cached_property
    def tag_rarity(self) -> NDArray[np.float64]:
        return matrices.rarity(self.tag_counts)

    @cached_property
    def item_sizes(self) -> NDArray[np.float32]:
        """In tokens."""
        return self._sums.item_sizes.astype(np.float32) if self._sums else self.tag_counts.sum(1)

    @cached_property
    def tag_sizes(self) -> NDArray[np.float32]:
        return self._sums.tag_sizes.astype(np.float32) if self._sums else self.tag_counts.sum(0)

    @cached_property
    def tag_popularity(self) -> NDArray[np.float32]:
        """From 0 to 1."""
        return self.tag_sizes / self.tag_sizes.max(initial=1)

    @cached_property
    def cell_tag_popularity(self) -> NDArray[np.float32]:
        return self.tag_popularity[self.tag_counts.indices]

    @index
    def audience(self) -> csr_array:
        """[item, user]: 1 where the user tagged or liked the item."""
        return matrices.audience(self.data)

    @cached_property
    def n_users(self) -> NDArray[np.integer]:
        """[item]: the size of its audience."""
        return self._sums.n_users if self._sums else np.diff(self.audience.indptr)

    @cached_property
    def n_items(self) -> NDArray[np.integer]:
        """[user]: how many items they tagged or liked."""
        return self._sums.n_items if self._sums else np.diff(self.user_items.indptr)

    @property
    def n_taggers(self) -> NDArray[np.integer]:
        """[item]: how many known users tagged it."""
        return self._sums.n_taggers if self._sums else np.diff(matrices.taggers(self.data).indptr)

    @property
    def n_cells(self) -> int:
        """The distinct pairs of an item with a user of its audience, or with a tag."""
        return int(
            self.n_users.sum() + (self._sums.n_tags.sum() if self._sums else self.tag_counts.nnz)
        )

    @cached_property
    def is_tagger(self) -> Mask:
        marks = np.zeros(len(self.data.users), np.bool_)
        if "user" in self.data.taggings:
            marks[self.data.taggings["user"].drop_nulls().to_numpy()] = True
        return marks

    @cached_property
    def tagged_choices(self) -> csr_array:
        """[item, user]: `choices`, for the items that have a tag."""
        weights = matrices.scaled(matrices.choices(self.data), rows=self.item_sizes > 0)
        weights.eliminate_zeros()
        return weights

    @cached_property
    def choice_tokens(self) -> csr_array:
        """The same as whole numbers, which raw weights need not be."""
        weights = self.tagged_choices
        tokens = np.maximum(np.rint(weights.data), 1)
        return csr_array((tokens, weights.indices, weights.indptr), weights.shape)

    @cached_property
    def preferences(self) -> csr_array:
        """[user, item]."""
        return matrices.preferences(self.data).T.tocsr()

    @cached_property
    def events(self) -> pl.DataFrame | None:
        return timeline.events_of(self.data)

    @cached_property
    def popularity(self) -> NDArray[np.float32]:
        """From 0 to 1: by people who liked the item, and among equals by its tags."""
        tokens = self.item_sizes
        weight = self.n_users + tokens / (tokens.max() + 1)
        return np.asarray(weight / max(weight.max(), 1), np.float32)

    @cached_property
    def columns(self) -> ItemColumns:
        return ItemColumns(self.data)

    @cached_property
    def title_index(self) -> NameIndex:
        ids = self.data.items.names
        return NameIndex(self.data.titles.fill_null(ids), self.popularity, ids)

    @cached_property
    def tag_index(self) -> NameIndex:
        return NameIndex(self.data.tags.names, self.tag_sizes)

    @cached_property
    def user_index(self) -> NameIndex:
        return NameIndex(self.data.users.names, self.n_items)

    def item_code(self, item: Any, *, required: bool) -> int | None:
        name = as_name(item)
        code = self.data.items.code(name)
        if code is None and required:
            raise self.unknown_item(name)
        return code

    def used_tags(self, tags: Iterable[Any] | None, *, required: bool) -> tuple[Positions, bool]:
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
            raise _unknown("user", name, _nearest(name, self.user_index, self.data.users.names))
        return code

    def active_user(self, user: Any, *, required: bool) -> int | None:
        """The user's code, if they have tagged or liked anything."""
        code = self.user_code(user, required=required)
        return code if code is not None and self.is_active(code) else None

    def is_active(self, user: int) -> bool:
        if self._sums and user < len(self.n_items) and self.n_items[user]:
            return True
        return bool(len(self.items_of(user)))

    def items_of(self, user: int) -> Positions:
        """What the user tagged or liked."""
        return matrices.row_of(self.user_items, user)[0]

    def seen_by(self, user: int) -> Positions:
        """The same, and what they rated low."""
        return matrices.row_of(self.user_seen, user)[0]

    def disliked_by(self, user: int) -> Positions:
        return np.setdiff1d(self.seen_by(user), self.items_of(user), assume_unique=True)

    def named(self, item: int) -> tuple[str, str]:
        """The item's id, and what to call it."""
        name = self.data.items.listed[item]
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

    def item_codes(self, items: Iterable[Any]) -> Positions:
        """Sorted, and without the unknown ones."""
        names = [as_name(item) for item in items]
        codes = {code for name in names if (code := self.data.items.code(name)) is not None}
        if not codes:
            given = pl.Series(names, dtype=pl.String)
            if len(titles := given.filter(given.is_in(self.data.titles.implode()))):
                message = f"A filter takes ids. {self.unknown_item(titles[0])}"
                warnings.warn(message, DataWarning, stacklevel=2)
        return np.array(sorted(codes), np.intp)

    def tagged(self, tags: Iterable[Any], *, required: bool) -> Positions:
        """The items that have all of the tags, even where a cap left the tagging no token."""
        self.data.check_item_tags("The filter tagged needs")
        codes = [self._tag_code(tag, required) for tag in tags]
        lists = [np.empty(0, np.intp) if code is None else self.items_with(code) for code in codes]
        return reduce(np.intersect1d, lists) if lists else np.arange(len(self.data.items))

    def items_with(self, tag: int) -> Positions:
        return matrices.row_of(self._tagged, tag)[0]

    def nested_under(self, tag: int) -> Positions:
        return np.array(self.tag_tree.under(tag), np.intp)

    @cached_property
    def tag_tree(self) -> TagTree:
        edges = (self.decided_tags(verdicts.PARENT, one) for one in (ACCEPT, REJECT))
        return TagTree(self.data.tags, *edges)

    @index
    def personal_chances(self) -> NDArray[np.float32]:
        """[tag]: that it says something of its tagger, and not of the item."""
        chances = personal_tags.chances(self.data.tags.names, self.tag_weights)
        chances[[tag for (tag,) in self.decided_tags(verdicts.IGNORE, REJECT)]] = 0
        return chances

    @cached_property
    def is_personal(self) -> Mask:
        return self.personal_chances > 1 / 2

    @cached_property
    def tag_uses(self) -> NDArray[np.float64]:
        """Counts, not damped as tokens are."""
        if self._sums:
            return self._sums.tag_uses
        rows = self.data.taggings
        counts = rows["count"].fill_null(1).to_numpy() if "count" in rows else np.ones(len(rows))
        return np.bincount(rows["tag"].to_numpy(), counts, len(self.data.tags)).astype(np.float64)

    def decided_tags(self, kind: str, verdict: str) -> list[tuple[int, ...]]:
        """For each such verdict whose names are all known: the codes of its item, tag and other."""
        found = []
        for one in verdicts.listed(self.data.verdicts, kind, verdict):
            codes = [self.data.items.code(one.item)] if one.item is not None else []
            codes += [self._tag_code(tag, False) for tag in (one.tag, one.other) if tag is not None]
            found += [tuple(c for c in codes if c is not None)] * (None not in codes)
        return found

    def _tag_code(self, tag: Any, required: bool) -> int | None:
        name = as_name(tag)
        code = self.data.tags.code(self.data.tag_rules.merged(name))
        if code is None and required:
            raise _unknown("tag", name, _nearest(name, self.tag_index, self.data.tags.names))
        return code

    @index
    def tag_items(self) -> csr_array:
        return self.tag_counts.T.tocsr()

    @index
    def user_items(self) -> csr_array:
        return self.audience.T.tocsr()

    @index
    def user_seen(self) -> csr_array:
        return matrices.seen(self.data).T.tocsr()

    @cached_property
    def _cells_by_tag(self) -> csr_array:
        counts = self.tag_counts
        cells = np.arange(counts.nnz), counts.indices, counts.indptr
        return csr_array(cells, counts.shape).T.tocsr()

    @cached_property
    def _tagged(self) -> csr_array:
        rows, shape = self.data.taggings, self.tag_counts.shape[::-1]
        cells = rows["tag"].to_numpy(), rows["item"].to_numpy()
        return csr_array((np.ones(len(rows), np.bool_), cells), shape=shape)


def _nearest(name: str, lookup: NameIndex, names: pl.Series) -> list[str]:
    return [repr(names[code]) for code in lookup.search(name, 3)]


def _unknown(kind: str, name: str, nearest: list[str]) -> UnknownNameError:
    hint = f" Nearest: {', '.join(nearest)}." if nearest else ""
    return UnknownNameError(f"There is no {kind} {name!r}.{hint}")
