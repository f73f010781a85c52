"""Taggings and words as the tokens that topic models sample."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.data.encoded import Encoded

Codes = NDArray[np.unsignedinteger]


class Sizes(NamedTuple):
    """In tokens, as a corpus numbers them."""

    tags: NDArray[np.int64]
    items: NDArray[np.int64]
    users: NDArray[np.int64]


@dataclass(frozen=True)
class Corpus:
    """Tokens sorted by tag, item and user, so that the order of the input rows does not matter.

    Only items and users that have tokens are numbered. In a corpus of words, those are the tags.
    """

    tag: Codes
    item: Codes  # a position in `item_codes`
    user: Codes  # a position in `user_codes`
    item_codes: Codes
    user_codes: Codes  # the anonymous tagger, if any, is last, with a code past the vocabulary
    n_tags: int

    @classmethod
    def of(
        cls, data: Encoded, item_codes: Codes | None = None, user_codes: Codes | None = None
    ) -> "Corpus":
        """The codes are those to number, where some have only other tokens than these."""
        taggings, anonymous = data.taggings, len(data.users)
        columns = [taggings["tag"].to_numpy(), taggings["item"].to_numpy()]
        if "user" in taggings.columns:
            columns.append(taggings["user"].fill_null(anonymous).to_numpy())
        else:
            columns.append(np.full(len(taggings), anonymous, np.uint32))
        if "count" in taggings.columns or data.is_capped:
            repeats = data.tokens_by_tagging()
            columns = [column.repeat(repeats) for column in columns]
        tag, item, user = _sorted_together(
            columns, (len(data.tags), len(data.items), anonymous + 1)
        )
        item_codes = _distinct(item) if item_codes is None else item_codes
        user_codes = _distinct(user) if user_codes is None else user_codes
        item, user = _positions(item, item_codes), _positions(user, user_codes)
        return cls(tag, item, user, item_codes, user_codes, len(data.tags))

    @classmethod
    def of_words(cls, counts: csr_array, item_codes: Codes) -> "Corpus":
        """From the counts [item, word]. All of its tokens have one user."""
        by_word = counts.tocsc().sorted_indices()
        repeats, n_words = by_word.data.astype(np.int64), counts.shape[1]
        word = np.arange(n_words, dtype=np.uint32).repeat(np.diff(by_word.indptr)).repeat(repeats)
        item = _positions(by_word.indices, item_codes).repeat(repeats)
        user = np.zeros(len(word), np.uint8)
        return cls(word, item, user, item_codes, np.zeros(1, np.uint32), n_words)

    def __len__(self) -> int:
        return len(self.tag)

    def take(self, tokens: NDArray[Any] | slice) -> "Corpus":
        return replace(self, tag=self.tag[tokens], item=self.item[tokens], user=self.user[tokens])

    @cached_property
    def sizes(self) -> Sizes:
        columns = (self.tag, self.n_tags), (self.item, len(self.item_codes)), (self.user, 0)
        return Sizes(*(np.bincount(codes, minlength=length) for codes, length in columns))


def _sorted_together(columns: list[Codes], limits: tuple[int, ...]) -> list[Codes]:
    widths = [limit.bit_length() for limit in limits]
    if sum(widths) > 64:
        order = np.lexsort(columns[::-1])
        return [column[order] for column in columns]
    # Packed into one integer, the columns sort in place and many times faster.
    packed = np.zeros(len(columns[0]), np.uint64)
    for column, width in zip(columns, widths, strict=True):
        packed <<= np.uint64(width)
        packed |= column
    packed.sort()
    unpacked: list[Codes] = []
    for width in reversed(widths):
        unpacked.insert(0, packed.astype(np.uint32) & np.uint32(2**width - 1))
        packed >>= np.uint64(width)
    return unpacked


def _distinct(codes: Codes) -> Codes:
    occurs = np.zeros(int(codes.max(initial=0)) + 1, np.bool_)
    occurs[codes] = True
    return np.flatnonzero(occurs).astype(np.uint32)


def _positions(codes: NDArray[np.integer], among: Codes) -> Codes:
    position = np.zeros(int(among.max(initial=0)) + 1, np.min_scalar_type(max(len(among) - 1, 0)))
    position[among] = np.arange(len(among))
    return position[codes]
