"""How tokens are partitioned into shards and ordered. It depends on the data, never on threads.

Tags are partitioned into shards, and groups (items or users) into as many blocks. In each round of
a pass every shard works on a different block, so no two share a row of counts (Yan, Xu and Qi).
Within a shard, tokens are visited a *panel* of a few tags at a time, so the full
tag × interest × topic table is never held in memory.

A tag too common for one shard is *shared*: every shard has some of its tokens. Like the totals, its
counts are large, and are brought up to date between rounds.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from taglore.data.corpus import Codes
from taglore.kernels.simd import LANES
from taglore.kernels.state import PANEL_TAGS, Offsets, Panels, Rows
from taglore.kernels.tallies import assign_greedily

SPARE_TOKENS = 2 * LANES

_EXACT_BELOW = 20_000  # tokens; stale counts would bias small data, where speed does not matter
_KEPT_CELLS_PER_TOKEN = 4  # a panel whose table is this small keeps it between rounds
_SHARDS_FROM = 2 ** np.array([16, 20, 22, 23, 26, 28, 30, 32])  # tokens, for each doubling
_SHARED_FROM = 8  # shards; fewer have room for the commonest tag


@dataclass(frozen=True)
class Plan:
    shards: int
    streams: int  # tokens drawn in parallel, one a SIMD lane
    sparse_from: float  # tokens that a tag needs for the sparse kernel

    @classmethod
    def for_size(cls, n_tokens: int) -> "Plan":
        if n_tokens < _EXACT_BELOW:
            return cls(shards=1, streams=1, sparse_from=np.inf)
        # Each shard adds a round, which recounts the rare tags, so they grow slower than the data.
        return cls.for_shards(2 ** int(np.count_nonzero(n_tokens >= _SHARDS_FROM)))

    @classmethod
    def for_shards(cls, shards: int) -> "Plan":
        return cls(shards, streams=LANES, sparse_from=2 * LANES * max(shards, 2))


@dataclass(frozen=True)
class Blocks:
    """Groups partitioned into blocks of about equal tokens, padded to equal numbers of rows."""

    block: NDArray[np.uint8]  # of each group
    row: Rows  # of each group, within its block
    sizes: Offsets  # [block, row]: tokens

    @classmethod
    def balanced(cls, group_sizes: Offsets, n_blocks: int) -> "Blocks":
        block = _partition(group_sizes, n_blocks)
        row = np.empty(len(block), np.uint32)
        for number in range(n_blocks):
            members = block == number
            row[members] = np.arange(members.sum())
        sizes = np.zeros((n_blocks, int(row.max()) + 1), np.int64)
        sizes[block, row] = group_sizes
        return cls(block, row, sizes)


@dataclass(frozen=True)
class TagPartition:
    """The shard of each token."""

    n_shards: int
    sizes: Offsets  # of each tag, in tokens
    shared: Offsets  # the most used first, as are `owned`
    owned: list[Offsets]  # by shard

    @classmethod
    def balanced(cls, sizes: Offsets, n_shards: int) -> "TagPartition":
        is_shared = (2 * n_shards * sizes > sizes.sum()) & (n_shards >= _SHARED_FROM)
        shard, by_size = _partition(np.where(is_shared, 0, sizes), n_shards), _largest_first(sizes)
        shared, others = np.split(by_size[: np.count_nonzero(sizes)], [is_shared.sum()])
        return cls(n_shards, sizes, shared, [others[shard[others] == n] for n in range(n_shards)])

    def tags_of(self, shard: int) -> Offsets:
        return np.concatenate([self.shared, self.owned[shard]])

    def shards_of(self, tags: Codes, items: Codes, users: Codes) -> NDArray[np.uint8]:
        """For tokens, by the vocabularies' codes."""
        owners = np.zeros(len(self.sizes), np.uint8)
        for shard, owned in enumerate(self.owned):
            owners[owned] = shard
        return np.where(np.isin(tags, self.shared), self.spread(items, users), owners[tags])

    def spread(self, items: Codes, users: Codes) -> NDArray[np.uint8]:
        """The same for a shared tag's tokens, so that no item's or user's fall in one shard."""
        return ((items.astype(np.uint64) + users) % np.uint64(self.n_shards)).astype(np.uint8)


@dataclass(frozen=True)
class Route:
    """The order and indexing of one shard's tokens in one pass."""

    group: Rows
    tag: Rows  # each token's row of `by_tag` in context 0
    panels: Panels
    n_sparse_panels: int  # these come first
    n_tag_slots: int  # the borrowed ones, then the shared tags, and then the other kept ones


def plan_route(
    tags: Codes,
    groups: Codes,
    partition: TagPartition,
    shard: int,
    blocks: Blocks,
    plan: Plan,
    n_contexts: int,
    width: int,
) -> tuple[Route, Rows]:
    """Return the route for a shard's tokens, which come sorted by tag, and their permutation."""
    tag_sizes, shard_tags = partition.sizes, partition.tags_of(shard)
    n_sparse = int((tag_sizes[shard_tags] >= plan.sparse_from).sum()) if n_contexts == 1 else 0
    rank = np.arange(len(shard_tags))
    panel = np.where(rank < n_sparse, rank, n_sparse + (rank - n_sparse) // PANEL_TAGS)

    panel_cells = np.bincount(panel) * n_contexts * width
    kept = panel_cells <= _KEPT_CELLS_PER_TOKEN * np.bincount(panel, tag_sizes[shard_tags])
    kept[:n_sparse] = kept[panel[: len(partition.shared)]] = True
    own_slot = PANEL_TAGS + np.cumsum(kept[panel]) - 1
    slot_of_tag = np.zeros(len(tag_sizes), np.uint32)
    slot_of_tag[shard_tags] = np.where(kept[panel], own_slot, (rank - n_sparse) % PANEL_TAGS)

    n_runs = len(kept) * plan.shards
    first_run_of_tag = np.zeros(len(tag_sizes), np.min_scalar_type(n_runs))
    first_run_of_tag[shard_tags] = panel * plan.shards
    run = first_run_of_tag[tags] + blocks.block[groups]
    edges = np.concatenate([[0], np.bincount(run, minlength=n_runs).cumsum()])
    order = np.argsort(run, kind="stable").astype(np.uint32)[_interleave(edges, plan.streams)]

    bounds = edges[np.arange(len(kept))[:, None] * plan.shards + np.arange(plan.shards + 1)]
    route = Route(
        group=np.pad(blocks.row[groups[order]], (0, SPARE_TOKENS)),
        tag=np.pad((slot_of_tag * np.uint32(n_contexts))[tags[order]], (0, SPARE_TOKENS)),
        panels=Panels(bounds, kept),
        n_sparse_panels=n_sparse,
        n_tag_slots=PANEL_TAGS + int(kept[panel].sum()),
    )
    return route, order


def _interleave(edges: Offsets, streams: int) -> Rows:
    """Cut each run into streams and take a token from each in turn.

    Tokens that share a tag and an item are adjacent, so they fall in one stream and are not drawn
    in parallel from stale counts.
    """
    lengths = np.diff(edges)
    start = np.repeat(edges[:-1].astype(np.uint32), lengths)
    step, stream = np.divmod(np.arange(len(start), dtype=np.uint32) - start, np.uint32(streams))
    shortest, n_longer = (part.astype(np.uint32) for part in np.divmod(lengths, streams))
    start += stream * np.repeat(shortest, lengths)
    start += np.minimum(stream, np.repeat(n_longer, lengths))
    return start + step


def _largest_first(sizes: Offsets) -> Offsets:
    # Ties are shuffled: tags that sort together are often used together.
    shuffled = np.random.default_rng(0).permutation(len(sizes))
    return shuffled[np.argsort(-sizes[shuffled], kind="stable")]


def _partition(sizes: Offsets, n_parts: int) -> NDArray[np.uint8]:
    """Assign each size to a part, balancing the parts' totals."""
    parts = np.empty(len(sizes), np.uint8)
    assign_greedily(_largest_first(sizes), sizes, np.zeros(n_parts, np.int64), parts)
    return parts
