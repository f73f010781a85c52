"""Data without its rows, for a model that is only to be served or shared."""

from dataclasses import replace

import numpy as np
import polars as pl

from taglore.data.catalog import Catalog
from taglore.data.encoded import Encoded
from taglore.data.marginals import Marginals


def marginals_of(catalog: Catalog) -> Marginals:
    data, marks = catalog.data, catalog.tag_counts
    by_item, by_tag, by_user = map(data.tokens_by, ("item", "tag", "user"))
    by_name = catalog.n_users, np.bincount(catalog.audience.indices, minlength=len(data.users))
    cells = (
        catalog.n_taggers,
        np.diff(marks.indptr),
        np.bincount(marks.indices, minlength=len(data.tags)),
    )
    sums = by_item, by_tag, by_user, catalog.tag_uses
    wide = (counts.astype(np.int64) for counts in (*by_name, *cells))
    return Marginals(data.n_taggings, data.n_interactions, *sums, *wide)


def without_rows(catalog: Catalog) -> Encoded:
    """Nothing says who did what, or when. Each item keeps its tags, with their tokens."""
    data = catalog.data
    if data.marginals:
        return data
    cells = catalog.tag_counts.tocoo()
    columns = {"item": cells.row, "tag": cells.col, "count": cells.data}
    return replace(
        data,
        taggings=pl.DataFrame(columns).cast(pl.UInt32),
        interactions=data.interactions.select("user", "item").clear(),
        marginals=marginals_of(catalog),
        rare_taggings=None,
        spellings=None,
        descriptions=None,
    )
