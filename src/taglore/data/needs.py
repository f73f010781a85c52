"""What a task, a signal or a model can need of the data."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from taglore.data import matrices
from taglore.data.catalog import Catalog
from taglore.data.lexicon import has_texts, items_with_text
from taglore.errors import UnsupportedJobError

_FEWEST_USERS = 3  # with fewer, every item shares them
_LIKED = "liked interactions (user and item columns)"


class Need(NamedTuple):
    description: str  # which completes "This needs ..."
    is_met: Callable[[Catalog], object]

    def check(self, catalog: Catalog, subject: str) -> None:
        """`subject` starts the message, as in "Searches need"."""
        if not self.is_met(catalog):
            raise UnsupportedJobError(f"{subject} {self.description}; this data has none.")


def first_unmet(needs: Iterable[Need], catalog: Catalog) -> str | None:
    return next((need.description for need in needs if not need.is_met(catalog)), None)


def _any_of(description: str, *needs: Need) -> Need:
    return Need(description, lambda catalog: any(need.is_met(catalog) for need in needs))


def _has_enough_users(marks: csr_array) -> bool:
    return bool(np.count_nonzero(np.bincount(marks.indices)) >= _FEWEST_USERS)


TAGGINGS = Need("taggings (item and tag columns)", lambda c: c.data.n_taggings)
USERS = Need("a user column", lambda c: len(c.data.users))
TAGGERS = Need("taggings with a user column", lambda c: c.is_tagger.any())
TWO_TAGGERS = Need(f"{TAGGERS.description}, from two or more users", lambda c: c.data.n_taggers > 1)
AUDIENCE = Need(f"{_LIKED}, or a user column in the taggings", lambda c: c.audience.nnz)
REAL_TIMES = Need("users' rows with their own times", lambda c: c.events is not None)
CHOICES = Need(
    "tagged items that users have liked or tagged (a user column)",
    lambda c: c.n_users[c.data.taggings["item"].to_numpy()].any(),
)
RATINGS = Need("interactions with a rating column", lambda c: "rating" in c.data.interactions)
TEXTS = Need("texts", lambda c: len(items_with_text(c.data)))
TITLES = Need("titles", lambda c: c.data.titles.count())
TAGGED_TEXTS = Need(
    "tagged items with a text column (--columns text=title makes do with titles)",
    lambda c: has_texts(c.data),
)
SHARED_TAGGERS = Need(
    f"taggings from {_FEWEST_USERS} or more users",
    lambda c: _has_enough_users(matrices.taggers(c.data)),
)
SHARED_LIKES = Need(
    f"{_LIKED} from {_FEWEST_USERS} or more users",
    lambda c: _has_enough_users(matrices.likes(c.data)),
)
SHARED_AUDIENCE = _any_of(f"{_FEWEST_USERS} or more users", SHARED_TAGGERS, SHARED_LIKES)
TAGGINGS_OR_LIKES = _any_of(f"{TAGGINGS.description} or {_LIKED}", TAGGINGS, AUDIENCE)
TITLES_OR_TEXTS = _any_of("titles or texts", TITLES, TEXTS)
SEARCHABLE = Need(
    f"{TAGGINGS.description}, texts, or titles and interactions",
    lambda c: TAGGINGS.is_met(c) or TEXTS.is_met(c) or (TITLES.is_met(c) and c.data.n_rows),
)
ITEM_FEATURES = _any_of(
    f"{TAGGINGS.description}, texts, or {SHARED_LIKES.description}", TAGGINGS, TEXTS, SHARED_LIKES
)
