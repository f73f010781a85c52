"""Held-out likes, as questions about the tag that each user cares for most."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from taglore.data import matrices
from taglore.data.encoded import Encoded
from taglore.validation.likes import answerable_likes

_FEWEST_ITEMS = 20  # that a tag needs, for its top ten to be a choice; or a tenth of all


class Fan(NamedTuple):
    user: int
    tag: int
    items: NDArray[np.intp]  # which have the tag, and which they liked out of sight of training


def answerable_fans(
    train: Encoded, held_out: Encoded, most: int, random: np.random.Generator
) -> Iterator[Fan]:
    """A user's tag is the one that their items in training have most clearly beyond chance."""
    marks, by_user = matrices.tag_counts(train).sign(), matrices.audience(train).T.tocsr()
    usual = marks.T @ by_user.sum(axis=0).astype(np.float64) / max(by_user.nnz, 1)
    is_common = marks.sum(axis=0) >= min(_FEWEST_ITEMS, marks.shape[0] / 10)
    for user, liked in answerable_likes(train, held_out, most, random):
        own = matrices.row_of(by_user, user)[0]
        tags, counts = np.unique(marks[own].indices, return_counts=True)
        expected = len(own) * usual[tags]
        surprise = (counts - expected) / np.sqrt(expected + 1) * is_common[tags] * (counts > 1)
        if surprise.max(initial=0) > 0:
            tag = int(tags[surprise.argmax()])
            if len(items := liked[marks[liked][:, [tag]].toarray()[:, 0] > 0]):
                yield Fan(user, tag, items)
