"""`inspect`: what some data holds, and what can be learned from it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from taglore import _checks
from taglore.data.encoded import Encoded
from taglore.data.folksonomy import Folksonomy, unwrap
from taglore.data.report import ReadReport
from taglore.jobs.effort import Effort
from taglore.jobs.needs import QUESTIONS, lacking
from taglore.jobs.user_check import Comparison, UserCheck


@dataclass(frozen=True, eq=False, repr=False)
class Inspection:
    """What `inspect` found.

    Attributes:
        report: what was read and skipped.
        sizes: a row for each of a table's items, users and tags: their `count`, the `median` and
            `most` rows of one, and the share that occur `once`.
        density: for each table, the share of the possible pairs that occur in it.
        jobs: for each question, None if the data supports it, or else what it would take.
        users_pay: whether ITM beat LDA on held-out data; None where that was not measured.
    """

    report: ReadReport
    sizes: pl.DataFrame
    density: dict[str, float]
    jobs: dict[str, str | None]
    _check: UserCheck | None

    @property
    def users_pay(self) -> bool | None:
        return None if self._check is None else self._check.pays

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    def lines(self) -> list[str]:
        supported = [job for job, need in self.jobs.items() if need is None]
        by_need: dict[str, list[str]] = {}
        for job, need in self.jobs.items():
            if need is not None:
                by_need.setdefault(need, []).append(job)
        return [
            *self.report.lines(),
            *self._size_lines(),
            "",
            f"Supported: {', '.join(supported) or 'nothing'}.",
            *(f"Not {', '.join(jobs)}: that takes {need}." for need, jobs in by_need.items()),
            *(["", *_check_lines(self._check)] if self._check else []),
        ]

    def _size_lines(self) -> Iterator[str]:
        for table, density in self.density.items():
            yield ""
            yield f"{table:<12} {'count':>10} {'median rows':>12} {'most rows':>10} {'one row':>8}"
            for _, kind, count, median, most, once in self.sizes.filter(table=table).iter_rows():
                yield f"  {kind + 's':<10} {count:>10,} {median:>12,.0f} {most:>10,} {once:>8.0%}"
            percent = np.format_float_positional(100 * density, 2, fractional=False, trim="-")
            yield f"  {percent}% of the possible {'-'.join(_PAIRS[table])} pairs occur."


_PAIRS = {"taggings": ("item", "tag"), "interactions": ("user", "item")}


def inspect(
    data: Folksonomy,
    *,
    check_users: bool = True,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Inspection:
    """Describe a collection before training on it.

    Args:
        data: from `read` or `Folksonomy`.
        check_users: whether to find out if modelling users pays, by training small models.
        seed, threads, progress: as for `fit`.
    """
    encoded, effort = unwrap(data), Effort.checked(seed, threads, progress)
    _checks.one_of("check_users", check_users, (True, False))
    tables, lacks = _filled_tables(encoded), lacking(encoded)
    return Inspection(
        data.report,
        _sizes(tables),
        {name: _density(table, *_PAIRS[name]) for name, table in tables.items()},
        {question: lacks.get(question) for question in QUESTIONS},
        UserCheck.run(encoded, effort) if check_users and "interests" not in lacks else None,
    )


def _filled_tables(data: Encoded) -> dict[str, pl.DataFrame]:
    tables = {"taggings": data.taggings, "interactions": data.interactions}
    return {name: table for name, table in tables.items() if len(table)}


def _sizes(tables: dict[str, pl.DataFrame]) -> pl.DataFrame:
    rows = []
    for name, table in tables.items():
        for kind in ("item", "user", "tag"):
            if kind in table.columns and len(n := table[kind].drop_nulls().unique_counts()):
                rows.append((name, kind, len(n), n.median(), n.max(), (n == 1).mean()))
    schema = {"table": str, "kind": str, "count": int, "median": float, "most": int, "once": float}
    return pl.DataFrame(rows, schema=schema, orient="row")


def _density(table: pl.DataFrame, row: str, column: str) -> float:
    return table.n_unique([row, column]) / table[row].n_unique() / table[column].n_unique()


def _check_lines(check: UserCheck) -> Iterator[str]:
    def outcome(comparison: Comparison) -> str:
        return {1: "ITM is better", 0: "no clear difference", -1: "LDA is better"}[comparison.sign]

    verdict = {True: "Yes", False: "No", None: "There is too little data to tell"}[check.pays]
    yield f"Does modelling users pay? {verdict}."
    if tags := check.tags:
        yield (
            f"  Guessing a user's tags: {outcome(tags)}. Held-out tags are "
            f"{np.exp(tags.itm - tags.lda):.2f} times as likely as under LDA."
        )
    if items := check.similar:
        yield (
            f"  Finding similar items: {outcome(items)}. Precision@10 is {items.itm:.3f}, "
            f"and LDA's {items.lda:.3f}."
        )
