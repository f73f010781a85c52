"""The synthetic data of the feature scoring paper, and its ranking metrics."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from taglore import _checks
from taglore.data.folksonomy import Folksonomy, unwrap, wrap
from taglore.errors import SettingError
from taglore.evaluation.examples import with_false_tags

Table = NDArray[np.float64]

_CONCENTRATION = 0.5  # D2's α and β


@dataclass(frozen=True, eq=False)
class Purchases:
    """A generated collection, with the true scores of its items for each tag."""

    data: Folksonomy
    tag_items: Table  # Φ, shaped like a model's `tag_items_`


def purchases(
    kind: Literal["D1", "D2"] = "D2",
    *,
    tags_an_item: int = 5,
    purchases_a_user: int = 100,
    n_users: int = 500,
    n_items: int = 500,
    n_tags: int = 50,
    seed: int = 0,
) -> Purchases:
    """The generators of Ichikawa and Tamano's section 6.1.1, by default at their sizes.

    In D1, Θ and Φ are uniform, an item's tags are those of its highest Φ, and a user buys the items
    with their highest ΘΦ. In D2 an item's tags are drawn evenly, and the rest is PFSM with
    α = β = 0.5, so a user may buy an item twice. Items and users are numbered from 0,
    and tags are `t00`, `t01` and so on, less any that no item gets.
    """
    _checks.one_of("kind", kind, ("D1", "D2"))
    for name, size in (("n_users", n_users), ("n_items", n_items), ("n_tags", n_tags)):
        _checks.whole_number(name, size, least=1)
    _checks.whole_number("tags_an_item", tags_an_item, least=1, most=n_tags)
    most = n_items if kind == "D1" else None
    _checks.whole_number("purchases_a_user", purchases_a_user, least=1, most=most)
    random = np.random.default_rng(_checks.whole_number("seed", seed, least=0))

    uniform = random.random((n_tags, n_items))
    has_tag = uniform >= np.sort(uniform, axis=0)[-tags_an_item]
    uniform, has_tag = uniform[has_tag.any(axis=1)], has_tag[has_tag.any(axis=1)]
    weights = uniform if kind == "D1" else random.standard_gamma(_CONCENTRATION, has_tag.shape)
    phi = weights * has_tag / (weights * has_tag).sum(axis=1, keepdims=True)
    if kind == "D1":
        matches = random.random((n_users, len(phi))) @ phi
        counts = (matches >= np.sort(matches, axis=1)[:, [-purchases_a_user]]).astype(np.int64)
    else:
        theta = random.dirichlet([_CONCENTRATION] * len(phi), n_users)
        counts = random.multinomial(purchases_a_user, theta @ phi)
    users, items = (np.repeat(codes, counts[counts > 0]) for codes in counts.nonzero())
    tags, tagged = has_tag.nonzero()
    taggings = {"item": tagged, "tag": [f"t{tag:0{len(str(n_tags - 1))}}" for tag in tags]}
    return Purchases(Folksonomy(taggings, {"user": users, "item": items}), phi)


def contaminated(data: Folksonomy, false_tags: int, *, seed: int = 0) -> Folksonomy:
    """Adds `false_tags` new tags to each tagged item, drawn in proportion to their item counts."""
    encoded, count = unwrap(data), _checks.whole_number("false_tags", false_tags, least=0)
    random = np.random.default_rng(_checks.whole_number("seed", seed, least=0))
    items = encoded.taggings["item"].unique().sort().to_numpy()
    return wrap(with_false_tags(encoded, items, count, random)[0])


def hit_rate(learned: Any, actual: Any, *, n: int = 10) -> float:
    """HR@n (equation 15): how much of each row's true top n is in its learned top n, on average.

    Both are tables such as [tag, item], dense or sparse. True scores of 0 are never in a top n.
    """
    found, ideal, truth = _top_columns(learned, actual, n)
    is_relevant = np.zeros(truth.shape, np.bool_)
    np.put_along_axis(is_relevant, ideal, True, axis=1)
    is_relevant &= truth > 0
    hits = np.take_along_axis(is_relevant, found, axis=1).sum(axis=1)
    return float(np.mean(hits / is_relevant.sum(axis=1)))


def ndcg(learned: Any, actual: Any, *, n: int = 10) -> float:
    """nDCG@n (equation 16), with the true scores as relevance, averaged over the rows."""
    *tops, truth = _top_columns(learned, actual, n)
    discounts = np.log2(np.arange(tops[0].shape[1]) + 2)
    found, ideal = ((2 ** np.take_along_axis(truth, top, axis=1) - 1) / discounts for top in tops)
    return float(np.mean(found.sum(axis=1) / ideal.sum(axis=1)))


def _top_columns(learned: Any, actual: Any, n: int) -> tuple[NDArray[Any], ...]:
    """Returns the top n columns of both tables, and the true scores, for rows with any above 0."""
    count, scores, truth = _checks.whole_number("n", n, least=1), _table(learned), _table(actual)
    if scores.shape != truth.shape or not (truth > 0).any():
        raise SettingError(
            f"learned and actual must have one shape, not {scores.shape} and {truth.shape}, and "
            "actual must have a score above 0."
        )
    scores, truth = (table[(truth > 0).any(axis=1)] for table in (scores, truth))
    return *(np.argsort(-t, axis=1, kind="stable")[:, :count] for t in (scores, truth)), truth


def _table(given: Any) -> Table:
    try:
        return np.array(
            given.toarray() if hasattr(given, "toarray") else given, np.float64, ndmin=2
        )
    except (TypeError, ValueError):
        raise SettingError(f"Scores must be a table of numbers, not {given!r:.60}.") from None
