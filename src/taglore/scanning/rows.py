"""A scan's rows on a cluster: their names and sums, and shuffling them to where they are needed.

Nothing stays on the workers between these steps. Each reads the parts again, so a lost worker
takes nothing with it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taglore.data import descriptions
from taglore.data.catalog import Catalog
from taglore.data.encoded import Counting, Encoded, attribute_tables, check_not_empty, table_of
from taglore.data.folksonomy import warn_of
from taglore.data.marginals import Marginals
from taglore.data.matrices import slices
from taglore.data.ratings import least_liked
from taglore.data.report import ReadLog, counted
from taglore.data.rowless import marginals_of
from taglore.data.tags import encode_tags
from taglore.data.vocabulary import Vocabulary
from taglore.errors import missing_extra
from taglore.readers.context import ReadContext
from taglore.runtime.cluster import Cluster
from taglore.runtime.progress import log
from taglore.runtime.workers import Workers
from taglore.scanning import parts
from taglore.scanning.parts import Coding, Source, Summary
from taglore.scanning.scan import Scan

try:
    import dask.dataframe as dd
    import pyarrow
    from dask import delayed
except ImportError:
    raise missing_extra("Reading on the workers", "cluster") from None

Destinations = Callable[[pl.DataFrame], pl.DataFrame]  # which gives the rows `addressed`

_DESTINATION = "partition"
_FAN_IN = 4
_ROWS_A_PARTITION = 1_000_000


@dataclass(frozen=True, eq=False)
class ScannedRows:
    data: Encoded  # with marginals in place of the rows
    digest: str
    _sources: list[Any]  # each a `Source`, perhaps delayed
    _context: ReadContext
    _coding: Coding

    @classmethod
    def of(cls, scan: Scan, cluster: Cluster, counts: Counting) -> "ScannedRows":
        rows = cluster.run_with_retries(lambda workers: cls._named(scan, workers, counts))
        rows = cluster.run_with_retries(partial(cls._with_marginals, rows))
        warn_of(rows.data.report, stacklevel=5)
        return rows

    def shuffled(
        self, workers: Workers, destinations: Destinations, n_partitions: int
    ) -> list[Any]:
        """Each partition's rows, as a delayed `Encoded`."""
        coding = workers.broadcast(self._coding)
        frames = [delayed(Coding.encoded)(coding, one, self._context) for one in self._sources]
        moved = shuffled(workers, frames, self._coding.schema, destinations, n_partitions)
        return [delayed(Coding.data)(coding, rows) for rows in moved]

    @classmethod
    def _named(cls, scan: Scan, workers: Workers, counts: Counting) -> "ScannedRows":
        sources, unused = _sources(scan, workers)
        log.info("The workers are reading %s.", counted(len(sources), "part"))

        def summary(kept: pl.Series | None) -> Summary:
            given = scan.context, None if kept is None else workers.broadcast(kept)
            of_parts = [delayed(parts.summarised)(source, *given) for source in sources]
            return workers.compute(_reduced(parts.combined, of_parts))

        found = summary(None)
        found.context.columns.check_all_found(None)
        report, spellings = found.context.report, found.spellings.sort("tag").with_row_index()
        report.unused_files += unused
        kept, tags, _, _ = encode_tags(spellings, scan.rules, report, spellings["rows"].to_numpy())
        codes = pl.repeat(None, len(spellings), dtype=pl.UInt32, eager=True)
        codes.scatter(kept["index"], kept["tag"])
        named = summary(spellings["tag"].gather(kept["index"])) if codes.has_nulls() else found

        details = descriptions.one_row_per_item(
            table_of("items", found.described, ReadLog()), report
        )
        sizes = int(kept["rows"].sum()), found.n_interactions, len(details)
        report.taken = dict(zip(("taggings", "interactions", "items"), sizes, strict=True))
        check_not_empty(report)
        items, users = Vocabulary.of([named.items, details["item"]]), Vocabulary.of([named.users])
        none = pl.DataFrame(
            schema=parts.CODES | dict.fromkeys(found.values & {"rating"}, pl.Float64)
        )
        tables = none.select("item", "tag"), none.drop("tag"), none.select("item")
        min_rating = least_liked(found.ratings, scan.min_rating, report)
        empty = Encoded(*tables, items, users, tags, scan.rules, min_rating, report, counts=counts)
        data = replace(
            empty,
            details=details.with_columns(items.encode(details["item"])),
            attributes=attribute_tables(found.described, items, report)[1],
            is_min_rating_given=scan.min_rating is not None,
            read_options=found.context.options(),
        )
        coding = Coding(empty, spellings["tag"], codes, sorted(found.values))
        return cls(data, "", sources, scan.context, coding)

    def _with_marginals(self, workers: Workers) -> "ScannedRows":
        taken = self.data.report.taken
        n_partitions = 1 + (taken["taggings"] + taken["interactions"]) // _ROWS_A_PARTITION
        by_item = self.shuffled(workers, partial(_by_item, n_partitions), n_partitions)
        sums, digest = workers.compute(_reduced(_added, [*map(delayed(_sums), by_item)]))
        if (sums.n_taggings, sums.n_interactions) != (taken["taggings"], taken["interactions"]):
            raise parts.changed("The data")
        return replace(self, data=replace(self.data, marginals=sums), digest=f"{digest:016x}")


def shuffled(
    workers: Workers, frames: list[Any], schema: Any, destinations: Destinations, n_partitions: int
) -> list[Any]:
    """Move the rows of delayed Polars frames among partitions, by Dask's peer-to-peer shuffle."""
    shared = workers.broadcast(destinations)
    columns = pl.DataFrame(schema={**schema, _DESTINATION: pl.Int32}).to_pandas()
    table = dd.from_delayed([delayed(_for_dask)(frame, shared) for frame in frames], meta=columns)
    divisions = [*range(n_partitions), n_partitions]
    table = table.set_index(_DESTINATION, divisions=divisions, shuffle_method="p2p")
    return [delayed(_from_dask)(partition) for partition in table.to_delayed()]


def addressed(rows: pl.DataFrame, partitions: NDArray[Any]) -> pl.DataFrame:
    """Each row with the partition that it is to go to, or left out if that is -1."""
    rows = rows.with_columns(pl.Series(_DESTINATION, partitions, pl.Int32))
    return rows.filter(pl.col(_DESTINATION) >= 0)


def _sources(scan: Scan, workers: Workers) -> tuple[list[Any], list[str]]:
    patterns = [one for one in scan.sources if isinstance(one, str)]
    paths, unused = workers.compute(delayed(parts.listed)(patterns))
    sources: list[Any] = [delayed(Source)(path, path) for path in paths]
    for frame in (one for one in scan.sources if not isinstance(one, str)):
        partitions = enumerate(frame.to_delayed())
        sources += [
            delayed(Source)(f"the data frame's partition {n}", one) for n, one in partitions
        ]
    return sources, unused


def _reduced(combine: Callable[..., Any], values: Sequence[Any]) -> Any:
    """In a tree on the workers, since the values together can be as large as the rows."""
    while len(values) > 1:
        values = [delayed(combine)(*some) for some in slices(values, _FAN_IN)]
    return values[0]


def _for_dask(rows: pl.DataFrame, destinations: Destinations) -> Any:
    pyarrow.default_memory_pool().release_unused()  # or it keeps hundreds of MB of earlier parts
    return destinations(rows).to_pandas()


def _from_dask(partition: Any) -> pl.DataFrame:
    pyarrow.default_memory_pool().release_unused()
    return pl.from_pandas(partition)


def _by_item(n_partitions: int, rows: pl.DataFrame) -> pl.DataFrame:
    return addressed(rows, rows["item"].to_numpy() % n_partitions)


def _sums(data: Encoded) -> tuple[Marginals, int]:
    """With a hash of the rows that does not depend on how they are divided."""
    hashes = (table.hash_rows().to_numpy() for table in (data.taggings, data.interactions))
    return marginals_of(Catalog(data)), sum(int(one.sum(dtype=np.uint64)) for one in hashes) % 2**64


def _added(*terms: tuple[Marginals, int]) -> tuple[Marginals, int]:
    sums, hashes = zip(*terms, strict=True)
    return reduce(Marginals.plus, sums), sum(hashes) % 2**64
