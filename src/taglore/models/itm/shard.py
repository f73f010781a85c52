"""A shard (one chain's tokens for some tags), and the steps that an executor runs on it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from taglore.kernels import tallies
from taglore.kernels.dense import resample_densely
from taglore.kernels.hdp import draw_tables
from taglore.kernels.simd import LANES, aligned_zeros
from taglore.kernels.sparse import resample_sparsely
from taglore.kernels.state import (
    Counts,
    Floats,
    Keys,
    Labels,
    Offsets,
    Panels,
    Priors,
    Rows,
    Scratch,
    Tables,
    Tokens,
)
from taglore.models.itm.dirichlet import Histogram, compact
from taglore.models.itm.layout import PANEL_TAGS, SPARE_TOKENS, Route

TOPICS, INTERESTS, WORDS = 0, 1, 2  # the passes of a sweep; the last draws the words' topics

_EXACT_IN_FLOAT32 = 2**24


class Pass:
    """A shard's tokens and tag counts, ordered for the topic pass or the interest pass."""

    def __init__(
        self,
        route: Route,
        partner: Rows | None,
        labels: Labels,
        scales: Floats,
        n_contexts: int,
        width: int,
    ) -> None:
        self.panels, self.n_sparse_panels = route.panels, route.n_sparse_panels
        self.partner = partner  # each token's index in the other pass, if there is one
        self.n_contexts, self.width = n_contexts, width
        label = np.pad(labels, (0, SPARE_TOKENS))
        word = route.word if partner is None else route.word.copy()  # shared unless it is updated
        self.tokens = Tokens(route.group, word, np.zeros_like(label), label, scales)
        count_type = np.float32 if len(labels) < _EXACT_IN_FLOAT32 else np.uint32
        self.by_tag = aligned_zeros(route.n_tag_slots * n_contexts * width, count_type)
        self.scratch = Scratch(
            running=aligned_zeros(width * LANES, np.float32),
            drawn=aligned_zeros(2 * LANES, np.float32),
            terms=aligned_zeros(4 * width, np.float32),
            used=aligned_zeros(width + 1, np.uint16),
        )
        if partner is None:
            tallies.tally_kept_panels(self.tokens, route.panels, self.by_tag, width)

    def histogram(self, largest: int) -> Histogram:
        """Of the counts by tag, none of which is above `largest`."""
        found, borrowed = np.zeros(largest + 1, np.int64), PANEL_TAGS * self.n_contexts * self.width
        tallies.histogram_of_cells(self.by_tag[borrowed:], found)
        tallies.histogram_of_borrowed_cells(
            self.tokens, self.panels, self.by_tag, self.width, found
        )
        return compact(found)


@dataclass(frozen=True)
class Shard:
    passes: list[Pass]
    streams: int
    words: Pass | None = None  # ContentITM's

    def enter(self, number: int) -> Pass:
        """Bring a pass up to date with the labels that the other one has drawn."""
        this = self.passes[number]
        if this.partner is not None:
            other_labels = self.passes[1 - number].tokens.label
            tallies.take_contexts(this.tokens, this.partner, other_labels)
            this.by_tag[:] = 0
            tallies.tally_kept_panels(this.tokens, this.panels, this.by_tag, this.width)
        return this


class Visit(NamedTuple):
    """The message that a shard receives for one round."""

    pass_number: int
    is_first_round: bool
    is_smoothed: bool  # in which case few draws would land in the sparse part
    block: int
    by_group: Counts  # the block's rows
    group_sizes: NDArray[np.float32]
    totals: NDArray[np.uint32]
    priors: Priors
    keys: Keys


def resample(shard: Shard, visit: Visit) -> tuple[Counts, NDArray[np.uint32]]:
    """Redraw the shard's tokens in one block. Returns the block's counts and the shard's totals."""
    number, priors = visit.pass_number, visit.priors
    if number == WORDS and shard.words:
        this = shard.words
    else:
        this = shard.enter(number) if visit.is_first_round else shard.passes[number]
    totals = visit.totals.copy()
    inverse_totals = 1 / (totals.astype(np.float32) + priors.tag_total)
    tables = Tables(visit.by_group, this.by_tag, totals, inverse_totals)
    common = (visit.block, tables, priors, shard.streams, visit.keys, this.scratch)

    (bounds, kept), split = this.panels, 0 if visit.is_smoothed else this.n_sparse_panels
    if split:
        sizes = visit.group_sizes + priors.label.sum()
        resample_sparsely(this.tokens, Panels(bounds[:split], kept[:split]), *common, sizes)
    resample_densely(this.tokens, Panels(bounds[split:], kept[split:]), *common)
    return visit.by_group, totals


def cell_histograms(shard: Shard, message: tuple[list[Counts], int]) -> list[Histogram]:
    """Histograms of the counts in each block that was sent, and last of the shard's tag counts."""
    blocks, largest = message
    histograms = np.zeros((len(blocks), largest + 1), np.int64)
    for block, histogram in zip(blocks, histograms, strict=True):
        tallies.histogram_of_cells(block, histogram)
    last = shard.passes[-1]  # the sweep has just left its tables up to date
    return [*map(compact, histograms), last.histogram(largest)]


def word_histogram(shard: Shard, largest: int) -> Histogram:
    assert shard.words is not None
    return shard.words.histogram(largest)


def word_topics(shard: Shard, _: None) -> Labels:
    assert shard.words is not None
    return shard.words.tokens.label[:-SPARE_TOKENS]


def count_tables(_: Shard, message: tuple[Counts, Floats, np.uint64]) -> Offsets:
    """Draw each label's number of CRF tables in one block of groups."""
    by_group, priors, key = message
    n_tables = np.zeros(len(priors), np.int64)
    draw_tables(by_group, priors, key, n_tables)
    return n_tables


def labels(shard: Shard, _: None) -> list[Labels]:
    """Each pass's labels, in the topic pass's order."""
    first, *others = shard.passes
    topics = first.tokens.label[:-SPARE_TOKENS]
    return [topics, *(other.tokens.label[first.partner] for other in others)]
