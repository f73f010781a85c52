"""`inspect`: what some data holds, and what can be learned from it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from taglore import _checks
from taglore.data.catalog import Catalog
from taglore.data.encoded import Encoded
from taglore.data.folksonomy import Folksonomy, unwrap
from taglore.data.report import ReadReport
from taglore.evaluation import splits
from taglore.evaluation.examples import Neighbours, Post, answerable_posts
from taglore.evaluation.metrics import measure
from taglore.models import ITM, LDA
from taglore.models.itm.fitted import FittedTopics
from taglore.models.itm.topic_model import TopicModel
from taglore.models.model import fitted, name_of, train
from taglore.runtime.runtime import Runtime
from taglore.signals.content import TopicOverlap
from taglore.signals.signal import Context
from taglore.tasks.trained import unmet_needs

_METRIC = "precision@10"
_SWEEPS, _CHAINS = 200, 2
_MOST_TAGGINGS = 500_000
_HELD_OUT_SHARE = 0.2
_FEWEST_EXAMPLES, _MOST_EXAMPLES = 50, 1500
_STANDARD_ERRORS = 2
_LEAST_LOG_GAIN, _LEAST_PRECISION_GAIN = 0.03, 0.01  # about what another seed changes


@dataclass(frozen=True)
class Comparison:
    itm: float
    lda: float
    sign: int  # 1 if ITM is clearly ahead, -1 if LDA is, or else 0

    @classmethod
    def of(cls, itm: ArrayLike, lda: ArrayLike, least_gain: float) -> "Comparison | None":
        """From the two models' scores on the same examples."""
        gains = np.subtract(itm, lda)
        if len(gains) < _FEWEST_EXAMPLES:
            return None
        margin = max(_STANDARD_ERRORS * gains.std(ddof=1) / np.sqrt(len(gains)), least_gain)
        sign = int(np.sign(gains.mean())) if abs(gains.mean()) > margin else 0
        return cls(float(np.asarray(itm).mean()), float(np.asarray(lda).mean()), sign)


class UserCheck:
    """Whether modelling users pays: small runs of ITM and LDA, compared on held-out data."""

    def __init__(self, data: Encoded, seed: int, runtime: Runtime) -> None:
        self._seed, self._runtime, random = seed, runtime, np.random.default_rng(seed)
        if len(data.taggings) > _MOST_TAGGINGS:  # some users go, and the others keep all their rows
            data = splits.by_user(data, 1 - _MOST_TAGGINGS / len(data.taggings), random)[0]
        self.tags, self.similar = self._of_tags(data, random), self._of_similar(data, random)
        signs = [comparison.sign for comparison in (self.tags, self.similar) if comparison]
        self.pays = max(signs) > 0 if signs else None  # if ITM is clearly better at either

    def _of_tags(self, data: Encoded, random: np.random.Generator) -> Comparison | None:
        """By the mean log probability of a held-out post's tags."""
        rows, held_out = splits.by_post(data, _HELD_OUT_SHARE, random)
        posts = list(islice(answerable_posts(rows, held_out, random), _MOST_EXAMPLES))
        if len(posts) < _FEWEST_EXAMPLES:
            return None
        models = self._trained(Catalog(rows), "tag suggestions")
        itm, lda = ([_log_probability(fitted(model), post) for post in posts] for model in models)
        return Comparison.of(itm, lda, _LEAST_LOG_GAIN)

    def _of_similar(self, data: Encoded, random: np.random.Generator) -> Comparison | None:
        neighbours = Neighbours.hold_out(data, random)
        if neighbours is None or neighbours.train.n_taggers < 2:
            return None
        judged = np.intersect1d(neighbours.judged, neighbours.train.taggings["item"])
        if len(judged) < _FEWEST_EXAMPLES:
            return None
        catalog, precisions = Catalog(neighbours.train), []
        models = self._trained(catalog, "similar items")
        # LDA can stand for ITM, being ITM with one interest.
        overlaps = [TopicOverlap(Context(catalog, {name_of(ITM): one}, {}), {}) for one in models]
        asked = random.permutation(judged)[:_MOST_EXAMPLES]
        for item, nearest in neighbours.nearest(asked, judged, catalog.popularity):
            relevant = np.isin(others := judged[judged != item], nearest)
            precisions += [
                measure(_METRIC, one.to_item(item, others), relevant) for one in overlaps
            ]
        return Comparison.of(precisions[::2], precisions[1::2], _LEAST_PRECISION_GAIN)

    def _trained(self, catalog: Catalog, purpose: str) -> Iterator[TopicModel]:
        for kind in ITM, LDA:
            model = kind(n_sweeps=_SWEEPS, chains=_CHAINS, seed=self._seed)
            yield train(model, catalog, self._runtime, f"Training {kind.__name__} ({purpose})")


def _log_probability(model: FittedTopics, post: Post) -> float:
    mixes = model.posterior.topics.of_code(post.item)
    assert mixes is not None  # or the post would not be answerable
    probs = np.einsum("cz,czt->t", mixes, model.posterior.theta(post.tags, post.user))
    return float(np.log(probs / len(mixes)).mean())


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
    encoded, runtime = unwrap(data), Runtime(threads, progress)
    seed = _checks.whole_number("seed", seed, least=0)
    _checks.one_of("check_users", check_users, (True, False))
    tables = {name: table for name in _PAIRS if len(table := getattr(encoded, name))}
    unmet = unmet_needs(Catalog(encoded))
    return Inspection(
        data.report,
        _sizes(tables),
        {name: _density(table, *_PAIRS[name]) for name, table in tables.items()},
        unmet,
        UserCheck(encoded, seed, runtime) if check_users and not unmet["interests"] else None,
    )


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
