"""Word sense induction: the distinct meanings of a tag.

The tag's items are first grouped by their main topic. One meaning usually spans several topics, so
the groups are then clustered agglomeratively, by the cosine of their co-occurring tags.
"""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore import _checks
from taglore.answers.question import is_strict, one_or_many, zipped
from taglore.data.catalog import Catalog
from taglore.data.matrices import Positions, Scores, unit_rows
from taglore.models.itm.posterior import Posterior
from taglore.ranking.rank import top_n

_MERGE_COSINE = 1 / 3  # the cosine from which two groups are merged
_DISCOUNT_ON_SELF = 0.8
_LEAST_SHARE, _FEWEST_ITEMS = 0.08, 2
_SCHEMA: dict[str, Any] = {
    "query": pl.Int64,
    "rank": pl.Int64,
    "tag": pl.String,
    "share": pl.Float64,
    "tags": pl.List(pl.String),
    "items": pl.List(pl.String),
    "titles": pl.List(pl.String),
}


def sense_table(
    posterior: Posterior, catalog: Catalog, tag: Any, n: Any, on_unknown: str
) -> pl.DataFrame:
    data, strict, rows = catalog.data, is_strict(on_unknown), []
    for number, query in enumerate(zipped(tag=one_or_many(tag), n=one_or_many(n))):
        count = _checks.whole_number("n", query["n"], least=1)
        for code in catalog.used_tags([query["tag"]], required=strict)[0].tolist():
            senses = _senses(posterior, catalog, code, count)
            for rank, (share, tags, items) in enumerate(senses, start=1):
                named = (data.tags.names[tags], data.items.names[items], data.titles[items])
                lists = (names.to_list() for names in named)
                rows.append((number, rank, data.tags.names[code], share, *lists))
    return pl.DataFrame(rows, schema=_SCHEMA, orient="row")


def _senses(
    posterior: Posterior, catalog: Catalog, tag: int, n: int
) -> list[tuple[float, Positions, Positions]]:
    """Each sense's share of the tag's uses and its top `n` tags and items, the commonest first."""
    items, uses, main_topics = _items_with(posterior, tag)
    other_tags = catalog.tag_weights[items]
    other_tags.data[other_tags.indices == tag] = 0
    other_tags.eliminate_zeros()
    sense_of_item = _cluster(main_topics, uses, other_tags)
    profiles = unit_rows(_summed(sense_of_item, uses, other_tags))
    senses = []
    for number in range(profiles.shape[0]):
        profile, is_member = profiles[[number]].toarray().ravel(), sense_of_item == number
        typicality = uses * (other_tags @ profile)
        best = items[top_n(typicality, n, is_member, uses)]
        share = float(uses[is_member].sum(dtype=float) / uses.sum(dtype=float))
        senses.append((share, top_n(profile, n, profile > 0, profile), best))
    return sorted(senses, key=lambda sense: -sense[0])


def _items_with(posterior: Posterior, tag: int) -> tuple[Positions, Scores, Positions]:
    """The tag's items, its uses on each, and the main topic of each one's other tokens."""
    topics, tokens = posterior.topics, posterior.tokens_of(tag)
    rows, row_of_token = np.unique(posterior.corpus.item[tokens], return_inverse=True)
    counts = topics.counts(0)[rows].astype(np.float32)
    np.subtract.at(counts, (row_of_token, topics.labels[0, tokens]), topics.n_summed)
    uses = np.bincount(row_of_token).astype(np.float32)
    return topics.codes[rows].astype(np.intp), uses, counts.argmax(axis=1)


def _cluster(groups: Positions, uses: Scores, other_tags: csr_array) -> Positions:
    """Cluster the groups, and return each item's sense, numbered from 0."""
    groups = np.unique(groups, return_inverse=True)[1]
    profiles = _summed(groups, uses, other_tags)
    products = (profiles @ profiles.T).toarray().astype(np.float64)
    # Discount self-similarity, which would make a small group seem unlike every other.
    alone = np.bincount(groups, uses**2 * other_tags.power(2).sum(axis=1))
    products[np.diag_indices_from(products)] -= _DISCOUNT_ON_SELF * alone
    has_other_tags = np.diff(other_tags.indptr) > 0
    shares, sizes = np.bincount(groups, uses / uses.sum()), np.bincount(groups, has_other_tags)
    left = list(range(len(shares)))
    while len(left) > 1:
        cosines = _cosines(products[np.ix_(left, left)])
        if cosines.max() < _MERGE_COSINE:  # from here on, merge only groups too small to be senses
            is_sense = (shares[left] >= _LEAST_SHARE) & (sizes[left] >= _FEWEST_ITEMS)
            if is_sense.all():
                break
            targets = is_sense if is_sense.any() else shares[left] == shares[left].max()
            cosines[:, ~targets] = cosines[is_sense] = -1
            cosines += 1e-6 * shares[left]  # ties go to the largest group
        source, target = (left[i] for i in np.unravel_index(cosines.argmax(), cosines.shape))
        for table in (products, products.T, shares, sizes):
            table[target] += table[source]
        groups[groups == source] = target
        left.remove(source)
    return np.searchsorted(left, groups)


def _summed(groups: Positions, uses: Scores, other_tags: csr_array) -> csr_array:
    """[group, tag]: the other tags of the group's items, weighted by their uses of the tag."""
    return csr_array((uses, (groups, np.arange(len(groups))))) @ other_tags


def _cosines(products: NDArray[np.float64]) -> NDArray[np.float64]:
    """Convert dot products to cosines, with -1 on the diagonal."""
    lengths = np.sqrt(np.maximum(products.diagonal(), 1e-30))
    cosines = products / lengths / lengths[:, None]
    np.fill_diagonal(cosines, -1)
    return cosines
