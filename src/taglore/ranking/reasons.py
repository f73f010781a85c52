"""Reasons that both signals and published models give."""

from collections.abc import Iterator
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.data.catalog import Catalog
from taglore.data.matrices import Positions, Scores, row_of
from taglore.data.sparse_rows import rows_of
from taglore.ranking.scorer import Query, Reason, Reasons

_MOST_CAUSES = 2
_LEAST_SHARE_OF_BEST = 0.25


def shared_columns(
    matrix: csr_array, profile: Scores, items: Positions, n: int = 3
) -> Iterator[list[int]]:
    """For each item, the n columns with the highest product of its weight and the profile's."""
    rows = rows_of(matrix, items)
    (shared,) = (products := rows.values * profile.take(rows.columns)).nonzero()
    owners = rows.places[shared]
    ordered = rows.columns[shared[np.lexsort((-products[shared], owners))]].tolist()
    ends = owners.searchsorted(np.arange(len(items)), "right").tolist()
    return (ordered[start:end][:n] for start, end in zip([0, *ends], ends, strict=False))


def shared_tags(catalog: Catalog, profile: Scores, items: Positions, n: int = 3) -> Reasons:
    """The tags that each item shares with a profile, which has a weight for every tag."""
    names = catalog.data.tags.listed
    shared = shared_columns(catalog.tag_weights, profile * ~catalog.is_personal, items, n)
    return [[Reason("tag", names[tag], names[tag]) for tag in tags] for tags in shared]


def tags_in_common(catalog: Catalog, query: Query, items: Positions) -> Reasons:
    """The same for the query's tags, or else for those of its item."""
    profile = np.zeros(len(catalog.data.tags), np.float32)
    if len(query.tags):
        np.put(profile, *row_of(catalog.weighted(query.tags), 0))
    elif query.item is not None:
        np.put(profile, *row_of(catalog.tag_weights, query.item))
    return shared_tags(catalog, profile, items)


def matching_tags(catalog: Catalog, query: Query, items: Positions) -> Reasons:
    """The query's tags that each item has."""
    names = [catalog.data.tags.listed[tag] for tag in query.tags]
    rows = catalog.uses(query.tags)[items].tolist()
    return [[Reason("tag", name, name) for name in compress(names, row)] for row in rows]


def leading_causes(
    catalog: Catalog,
    answers: Positions,
    items: Positions,
    tags: Positions,
    links: NDArray[np.floating],
) -> Reasons:
    """The strongest of `links`, which is [answer, each of `items` and then of `tags`]."""

    def reason(answer: int, cause: int) -> Reason:
        if cause < len(items):
            return Reason("item", *catalog.named(int(items[cause])))
        code = int(tags[cause - len(items)])
        tag, has_it = catalog.data.tags.listed[code], code in row_of(catalog.tag_counts, answer)[0]
        return Reason("tag", tag, tag if has_it else f"near {tag}")

    links[:, : len(items)] *= items != answers[:, None]  # a repeat does not go with itself
    leading = np.argsort(-links, kind="stable")[:, :_MOST_CAUSES]
    strengths = links[np.arange(len(answers))[:, None], leading]
    are_strong = (strengths > _LEAST_SHARE_OF_BEST * strengths[:, :1].clip(0)).tolist()
    return [
        [reason(answer, cause) for cause in compress(causes, are)]
        for answer, causes, are in zip(answers.tolist(), leading.tolist(), are_strong, strict=True)
    ]
