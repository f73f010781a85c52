"""The question "which item has this title?"."""

from typing import Any

import polars as pl

from taglore import _checks
from taglore.answers.batches import as_name, one_or_many, zipped
from taglore.answers.catalog import Catalog


def answer_find(catalog: Catalog, text: Any, n: Any) -> pl.DataFrame:
    rows = []
    for number, query in enumerate(zipped(text=one_or_many(text), n=one_or_many(n))):
        count = _checks.whole_number("n", query["n"], least=1)
        found = catalog.title_index.search(as_name(query["text"]), count)
        rows += [(number, rank, code) for rank, code in enumerate(found, start=1)]
    frame = pl.DataFrame(rows, schema={"query": int, "rank": int, "item": pl.UInt32}, orient="row")
    return catalog.data.decode(frame.with_columns(catalog.data.titles.gather(frame["item"])))
