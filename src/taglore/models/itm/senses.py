"""The distinct meanings of a tag.

The tag's items are first grouped by their main topic. One meaning usually spans several topics, so
groups are then merged for as long as their other tags are alike.
"""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore import _checks
from taglore.answers.arguments import one_or_many, zipped
from taglore.answers.question import is_strict
from taglore.data.catalog import Catalog
from taglore.data.matrices import Positions, Scores, unit_rows
from taglore.models.itm.posterior import Posterior
from taglore.models.itm.theta import Theta
from taglore.ranking.rank import top_n

_ALIKE = 1 / 3  # cosine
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


class Sense(NamedTuple):
    share: float  # of the tag's uses
    tags: Positions
    items: Positions


class Senses:
    def __init__(self, posterior: Posterior, catalog: Catalog, theta: Theta) -> None:
        self._posterior, self._catalog, self._theta = posterior, catalog, theta

    def answer(self, tag: Any, n: Any, on_unknown: str) -> pl.DataFrame:
        data, strict, rows = self._catalog.data, is_strict(on_unknown), []
        for number, query in enumerate(zipped(tag=one_or_many(tag), n=one_or_many(n))):
            count = _checks.whole_number("n", query["n"], least=1)
            for code in self._catalog.used_tags([query["tag"]], required=strict)[0].tolist():
                for rank, (share, tags, items) in enumerate(self.of(code, count), start=1):
                    named = (data.tags.names[tags], data.items.names[items], data.titles[items])
                    lists = (names.to_list() for names in named)
                    rows.append((number, rank, data.tags.names[code], share, *lists))
        return pl.DataFrame(rows, schema=_SCHEMA, orient="row")

    def of(self, tag: int, n: int) -> list[Sense]:
        """The commonest first, each with up to `n` companion tags and items."""
        items, uses, main_topics = self._items_with(tag)
        companions = self._catalog.tag_weights[items]
        companions.data[companions.indices == tag] = 0
        companions.eliminate_zeros()
        sense_of_item = _merge_alike(main_topics, uses, companions)
        profiles = unit_rows(_summed(sense_of_item, uses, companions))
        senses = []
        for number in range(profiles.shape[0]):
            profile, is_member = profiles[[number]].toarray().ravel(), sense_of_item == number
            typicality = uses * (companions @ profile)
            best = items[top_n(typicality, n, is_member, uses)]
            share = float(uses[is_member].sum(dtype=float) / uses.sum(dtype=float))
            senses.append(Sense(share, top_n(profile, n, profile > 0, profile), best))
        return sorted(senses, key=lambda sense: -sense.share)

    def _items_with(self, tag: int) -> tuple[Positions, Scores, Positions]:
        """The items, the tag's uses on each, and the main topic of each one's other tokens."""
        topics, tokens = self._posterior.topics, self._theta.tokens_of(tag)
        rows, row_of_token = np.unique(self._posterior.corpus.item[tokens], return_inverse=True)
        counts = topics.counts(0)[rows].astype(np.float32)
        np.subtract.at(counts, (row_of_token, topics.labels[0, tokens]), topics.n_summed)
        uses = np.bincount(row_of_token).astype(np.float32)
        return topics.codes[rows].astype(np.intp), uses, counts.argmax(axis=1)


def _merge_alike(groups: Positions, uses: Scores, companions: csr_array) -> Positions:
    """Each item's sense, numbered from 0."""
    groups = np.unique(groups, return_inverse=True)[1]
    profiles = _summed(groups, uses, companions)
    products = (profiles @ profiles.T).toarray().astype(np.float64)
    # An item's likeness to itself would make a small group seem unlike every other.
    alone = np.bincount(groups, uses**2 * companions.power(2).sum(axis=1))
    products[np.diag_indices_from(products)] -= _DISCOUNT_ON_SELF * alone
    has_company = np.diff(companions.indptr) > 0
    shares, sizes = np.bincount(groups, uses / uses.sum()), np.bincount(groups, has_company)
    left = list(range(len(shares)))
    while len(left) > 1:
        cosines = _cosines(products[np.ix_(left, left)])
        if cosines.max() < _ALIKE:  # from here on, only the slight ones must go somewhere
            is_sense = (shares[left] >= _LEAST_SHARE) & (sizes[left] >= _FEWEST_ITEMS)
            if is_sense.all():
                break
            hosts = is_sense if is_sense.any() else shares[left] == shares[left].max()
            cosines[:, ~hosts] = cosines[is_sense] = -1
            cosines += 1e-6 * shares[left]  # with nothing to go by, to the commonest
        guest, host = (left[i] for i in np.unravel_index(cosines.argmax(), cosines.shape))
        for table in (products, products.T, shares, sizes):
            table[host] += table[guest]
        groups[groups == guest] = host
        left.remove(guest)
    return np.searchsorted(left, groups)


def _summed(groups: Positions, uses: Scores, companions: csr_array) -> csr_array:
    """[group, tag]: the companions of the group's items, weighted by their uses of the tag."""
    return csr_array((uses, (groups, np.arange(len(groups))))) @ companions


def _cosines(products: NDArray[np.float64]) -> NDArray[np.float64]:
    """From dot products; -1 on the diagonal."""
    lengths = np.sqrt(np.maximum(products.diagonal(), 1e-30))
    cosines = products / lengths / lengths[:, None]
    np.fill_diagonal(cosines, -1)
    return cosines
