"""Taggings as the tokens that topic models sample."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from taglore.data.encoded import Encoded

Codes = NDArray[np.unsignedinteger]


@dataclass(frozen=True)
class Corpus:
    """Tokens sorted by tag, item and user, so that the order of the input rows does not matter.

    Only items and users that have tokens are numbered.
    """

    tag: Codes
    item: Codes  # a position in `item_codes`
    user: Codes  # a position in `user_codes`
    item_codes: Codes
    user_codes: Codes  # the anonymous tagger, if any, is last, with a code past the vocabulary
    n_tags: int

    @classmethod
    def of(cls, data: Encoded) -> "Corpus":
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
        item_codes, item = _renumbered(item)
        user_codes, user = _renumbered(user)
        return cls(tag, item, user, item_codes, user_codes, len(data.tags))

    def __len__(self) -> int:
        return len(self.tag)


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


def _renumbered(codes: Codes) -> tuple[Codes, Codes]:
    """Returns the distinct codes, and each entry's position among them."""
    occurs = np.zeros(int(codes.max()) + 1, np.bool_)
    occurs[codes] = True
    position = np.cumsum(occurs, dtype=np.uint32) - np.uint32(1)
    narrowest = np.min_scalar_type(position[-1])
    return np.flatnonzero(occurs).astype(np.uint32), position.astype(narrowest)[codes]
