"""Held-out likes, as questions."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from taglore.data import matrices
from taglore.data.encoded import Encoded


class Likes(NamedTuple):
    """What one user liked, out of sight of training."""

    user: int
    items: NDArray[np.intp]


def table_of_likes(data: Encoded) -> str:
    """The interactions, unless they have next to none beside the taggings."""
    are_few = 10 * matrices.likes(data).nnz <= matrices.taggers(data).nnz
    return "taggings" if are_few else "interactions"


def answerable_likes(
    train: Encoded, held_out: Encoded, most: int, random: np.random.Generator
) -> list[Likes]:
    """In random order, those of users who also liked or tagged something in training."""
    liked = matrices.taggers if table_of_likes(train) == "taggings" else matrices.likes
    by_user = liked(held_out).T.tocsr()
    users = np.flatnonzero(np.diff(by_user.indptr) * matrices.audience(train).sum(axis=0))
    asked = random.permutation(users)[:most].tolist()
    return [Likes(user, matrices.row_of(by_user, user)[0]) for user in asked]
