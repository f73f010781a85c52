"""The synthetic data of the ITM paper, and its metric of topic recovery."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import entr

from taglore import _checks
from taglore.data.folksonomy import Folksonomy
from taglore.errors import SettingError

_GROUPS = 5
_MAX_EXTRA_TOPICS = 2  # from other groups
_FAVOURED, _UNFAVOURED = 5.0, 0.05  # Dirichlet parameters, which the paper does not give
_THRESHOLD = 1.5  # times the mean match
_DRAWS_PER_POST = 7
_MIN_SPREAD, _MAX_SPREAD = 1e-4, 1e4


@dataclass(frozen=True, eq=False)
class Bookmarks:
    """A generated collection, with the true topics of its items."""

    data: Folksonomy
    item_topics: NDArray[np.float64]  # φ of the items that got tags, as in a model's `items_`


def bookmarks(
    *,
    ambiguity: float = 1.0,
    interest_spread: float = 0.1,
    n_items: int = 40,
    n_users: int = 100,
    n_tags: int = 100,
    n_topics: int = 10,
    seed: int = 0,
) -> Bookmarks:
    """The generator of Plangprasopchok and Lerman's section 4.1, by default at their sizes.

    Items fall in five groups, each of which favours its fifth of the topics and up to two more. A
    user tags the items that match their own topics well, drawing seven tags from the topics that
    both have. An item that nobody tags is left out.

    Args:
        ambiguity: the Dirichlet parameter of each topic's tags. At 0.01 a tag has one topic, and
            at 1 it has them all.
        interest_spread: the Dirichlet parameter of each user's topics. At 0.01 a user cares for
            one topic, and at 1 for many.
    """
    for name, spread in (("ambiguity", ambiguity), ("interest_spread", interest_spread)):
        _checks.number(name, spread, least=_MIN_SPREAD, most=_MAX_SPREAD)
    for name, size in (("n_items", n_items), ("n_users", n_users), ("n_tags", n_tags)):
        _checks.whole_number(name, size, least=1)
    _checks.whole_number("n_topics", n_topics, least=_GROUPS)
    random = np.random.default_rng(_checks.whole_number("seed", seed, least=0))

    item_topics = _item_topics(n_items, n_topics, random)  # φ
    user_topics = random.dirichlet([interest_spread] * n_topics, n_users)  # ψ
    topic_tags = random.dirichlet([ambiguity] * n_tags, n_topics)  # θ
    match = item_topics @ user_topics.T
    items, users = np.nonzero(match > _THRESHOLD * match.mean())
    if not len(items):
        raise SettingError(
            f"With interest_spread={interest_spread:g} no user likes any item enough to tag it; "
            "lower it, or add users."
        )
    preferences = item_topics[items] * user_topics[users] / match[items, users, None]
    draws = random.multinomial(_DRAWS_PER_POST, preferences)
    posts, topics = (cells.repeat(draws[draws > 0]) for cells in np.nonzero(draws))
    tags = np.empty_like(topics)
    for topic, theta in enumerate(topic_tags):
        tags[topics == topic] = random.choice(n_tags, np.count_nonzero(topics == topic), p=theta)
    posts, tags = np.divmod(np.unique(posts * n_tags + tags), n_tags)
    taggings = {"item": items[posts], "user": users[posts], "tag": tags}
    return Bookmarks(Folksonomy(taggings), item_topics[np.unique(items)])


def deviation(learned: ArrayLike, actual: ArrayLike) -> float:
    """Δ (the paper's equation 7): how much two [item, topic] tables differ in item distances.

    It is the sum, over all pairs of items, of the difference between their Jensen-Shannon
    divergences in bits. The tables need the same items, and may differ in their topics.
    """
    learned, actual = _distributions("learned", learned), _distributions("actual", actual)
    if len(learned) != len(actual):
        raise SettingError(f"learned has {len(learned)} rows, but actual has {len(actual)}.")
    differences = (
        np.abs(_js_divergences(learned, row) - _js_divergences(actual, row)).sum()
        for row in range(len(actual))
    )
    return float(sum(differences))


def _item_topics(n_items: int, n_topics: int, random: np.random.Generator) -> NDArray[np.float64]:
    mixtures = []
    for number, group in enumerate(np.array_split(np.arange(n_items), _GROUPS)):
        is_favoured = np.arange(n_topics) % _GROUPS == number
        others = random.permutation(np.flatnonzero(~is_favoured))
        is_favoured[others[: random.integers(_MAX_EXTRA_TOPICS + 1)]] = True
        mixtures.append(random.dirichlet(np.where(is_favoured, _FAVOURED, _UNFAVOURED), len(group)))
    return np.concatenate(mixtures)


def _distributions(name: str, table: ArrayLike) -> NDArray[np.float64]:
    problem = SettingError(f"{name} must be a table of numbers from 0 to 1, whose rows sum to 1.")
    try:
        rows = np.asarray(table, np.float64)
    except (TypeError, ValueError):
        raise problem from None
    if rows.ndim != 2 or (rows < 0).any() or not np.allclose(rows.sum(axis=1), 1, atol=1e-4):
        raise problem
    return rows


def _js_divergences(mixtures: NDArray[np.float64], row: int) -> NDArray[np.float64]:
    """Returns the Jensen-Shannon divergence, in bits, between one row and each later row."""
    own, later = mixtures[row], mixtures[row + 1 :]
    return (entr((own + later) / 2) - (entr(own) + entr(later)) / 2).sum(axis=1) / np.log(2)
