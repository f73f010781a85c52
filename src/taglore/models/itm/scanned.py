"""The corpus of rows that the workers read."""

from functools import partial

import numpy as np
import polars as pl
from dask import delayed

from taglore.data.corpus import Codes, Corpus, Sizes
from taglore.models.itm.layout import TagPartition
from taglore.models.itm.shard import Shard
from taglore.runtime.executor import Executor
from taglore.runtime.workers import Workers
from taglore.scanning.parts import changed
from taglore.scanning.rows import ScannedRows, addressed


class ScannedCorpus:
    """It numbers items and users as `Corpus` does, but has only their sizes."""

    def __init__(self, rows: ScannedRows) -> None:
        tags, items, users = map(rows.data.tokens_by, ("tag", "item", "user"))
        self.item_codes: Codes = np.flatnonzero(items).astype(np.uint32)
        self.user_codes: Codes = np.flatnonzero(users).astype(np.uint32)
        self.sizes = Sizes(tags, items[self.item_codes], users[self.user_codes])
        self.n_tags, self._rows = len(tags), rows

    def __len__(self) -> int:
        return int(self.sizes.tags.sum())

    def load(self, executor: Executor, partition: TagPartition) -> None:
        assert isinstance(executor, Workers)
        codes = [executor.broadcast(own) for own in (self.item_codes, self.user_codes)]
        by_shard = self._rows.shuffled(executor, partial(_to_shards, partition), partition.n_shards)
        executor.load(_fill, [delayed(Corpus.of)(data, *codes) for data in by_shard])


def _to_shards(partition: TagPartition, rows: pl.DataFrame) -> pl.DataFrame:
    taggings = rows.filter(pl.col("tag") < len(partition.sizes))
    codes = (taggings[name].to_numpy() for name in ("tag", "item", "user"))
    return addressed(taggings, partition.shards_of(*codes))


def _fill(shard: Shard, tokens: Corpus) -> None:
    part = shard.parts[0]
    owned = part.partition.owned[part.shard]
    sizes = np.bincount(tokens.tag, minlength=tokens.n_tags)
    if not np.array_equal(sizes[owned], part.partition.sizes[owned]):
        raise changed("The data")
    part.own = tokens
