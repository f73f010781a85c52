"""What each question needs of the data."""

import numpy as np
from scipy.sparse import csr_array

from taglore.data import matrices
from taglore.data.encoded import Encoded

QUESTIONS = ("similar", "search", "search for a user", "senses", "topics", "interests")

_FEWEST_PEOPLE = 3  # fewer, and every item shares them
_TAGGINGS = "taggings (item and tag columns)"


def lacking(data: Encoded) -> dict[str, str]:
    """For each of `QUESTIONS` that the data cannot answer, what it would take."""
    if data.taggings.is_empty():
        lacks = dict.fromkeys(QUESTIONS, _TAGGINGS)
        lacks["similar"] += (
            f" or liked interactions (user and item columns, from {_FEWEST_PEOPLE} or more users)"
        )
        if telling_people(data):
            del lacks["similar"]
        return lacks
    lacks = {}
    if not len(data.users):
        lacks["search for a user"] = "a user column"
    if data.n_taggers < 2:
        lacks["interests"] = "taggings with a user column, from two or more users"
    return lacks


def telling_people(data: Encoded) -> dict[str, csr_array]:
    """[item, user] of the taggers and of the likes, where they are enough to tell items apart."""
    people = {"taggers": matrices.taggers(data), "interactions": matrices.likes(data)}
    return {
        name: marks
        for name, marks in people.items()
        if np.count_nonzero(np.bincount(marks.indices)) >= _FEWEST_PEOPLE
    }
