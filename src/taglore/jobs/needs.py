"""What each question needs of the data."""

import numpy as np
from scipy.sparse import csr_array

from taglore.answers.search import NEEDS_TAGGINGS
from taglore.data import matrices
from taglore.data.choices import NEEDS_CHOICES
from taglore.data.encoded import Encoded
from taglore.data.lexicon import NEEDS_TEXT, has_texts, items_with_text

QUESTIONS = (
    "similar",
    "search",
    "search for a user",
    "recommend",
    "best",
    "audit",
    "suggest",
    "explain",
    "senses",
    "topics",
    "interests",
)

_FEWEST_PEOPLE = 3  # fewer, and every item shares them
_LIKES = "liked interactions (user and item columns)"


def lacking(data: Encoded) -> dict[str, str]:
    """For each of `QUESTIONS` that the data cannot answer, what it would take."""
    lacks = {}
    n_people = np.diff(matrices.audience(data).indptr)
    if not n_people[data.taggings["item"].to_numpy()].any():
        lacks["best"] = NEEDS_CHOICES
    if not n_people.any():
        lacks["recommend"] = f"{_LIKES}, or a user column in the taggings"
    if not has_texts(data):
        lacks["explain"] = NEEDS_TEXT
    if data.taggings.is_empty():
        of_tags = "search", "search for a user", "audit", "suggest", "senses", "interests"
        lacks |= dict.fromkeys(of_tags, NEEDS_TAGGINGS)
        if not telling_people(data) and items_with_text(data).is_empty():
            lacks["similar"] = (
                f"{NEEDS_TAGGINGS}, texts, or {_LIKES} from {_FEWEST_PEOPLE} or more users"
            )
        if "recommend" in lacks:
            lacks["topics"] = f"{NEEDS_TAGGINGS} or {_LIKES}"
        return lacks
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
