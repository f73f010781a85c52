"""A shard (one chain's tokens for some tags, and a block of counts), and a sweep's steps on it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from taglore.kernels import tallies
from taglore.kernels.dense import resample_densely
from taglore.kernels.simd import LANES, aligned_zeros
from taglore.kernels.sparse import resample_sparsely
from taglore.kernels.state import (
    PANEL_TAGS,
    Counts,
    Floats,
    Keys,
    Labels,
    Panels,
    Priors,
    Rows,
    Scratch,
    Tables,
    Tokens,
)
from taglore.models.itm.layout import SPARE_TOKENS, Blocks, Plan, Route, plan_route
from taglore.models.itm.parts import Part
from taglore.runtime.executor import Outgoing

TOPICS, INTERESTS, WORDS = 0, 1, 2  # the passes of a sweep; the last draws the words' topics

_EXACT_IN_FLOAT32 = 2**24


def side_of(pass_number: int) -> int:
    """Whose counts by group a pass uses: the items' or the users'."""
    return INTERESTS if pass_number == INTERESTS else TOPICS


def kind_of(pass_number: int) -> int:
    """The kind of its tokens: 0 for tags, and 1 for words."""
    return int(pass_number == WORDS)


class Side(NamedTuple):
    """The groups of a latent variable (items or users) in blocks, and its number of labels."""

    blocks: Blocks
    n_labels: int

    @property
    def width(self) -> int:
        return -(-self.n_labels // LANES) * LANES


class Pass:
    """A shard's tokens and tag counts, in the order of one pass."""

    def __init__(
        self,
        part: Part,
        route: Route,
        partner: Rows | None,
        labels: Labels,
        scales: Floats,
        shape: tuple[int, int],
    ) -> None:
        self.panels, self.n_sparse_panels = route.panels, route.n_sparse_panels
        self.partner = partner  # each token's index in the other pass, if there is one
        self.n_contexts, self.width = n_contexts, width = shape
        label = np.pad(labels, (0, SPARE_TOKENS))
        scales = np.pad(scales, (0, SPARE_TOKENS * bool(len(scales))))
        self.tokens = Tokens(route.group, route.tag, np.zeros_like(label), label, scales)
        is_small = part.partition.sizes.max() < _EXACT_IN_FLOAT32
        cells, n_shared = n_contexts * width, len(part.partition.shared)
        self.by_tag = aligned_zeros(
            route.n_tag_slots * cells, np.float32 if is_small else np.uint32
        )
        self.of_shared, self.of_owned = np.split(
            self.by_tag[PANEL_TAGS * cells :], [n_shared * cells]
        )
        self.scratch = Scratch(
            running=aligned_zeros(width * LANES, np.float32),
            own=aligned_zeros(LANES * LANES, np.float32),
            others=aligned_zeros(LANES * LANES, np.float32),
            terms=aligned_zeros(4 * width, np.float32),
            used=aligned_zeros(width + 1, np.uint16),
        )
        if partner is None:
            tallies.tally_kept_panels(self.tokens, route.panels, self.by_tag, width)

    def shared_counts(self) -> Counts:
        """Its own tokens, before a round: [all tags and then each shared one, context, label]."""
        totals = np.zeros((1, self.n_contexts, self.width), np.uint32)
        tokens = slice(-SPARE_TOKENS)
        tallies.tally_pairs(self.tokens.context[tokens], self.tokens.label[tokens], totals[0])
        return np.concatenate(
            [totals, self.of_shared.reshape(-1, *totals.shape[1:]).astype(np.uint32)]
        )


class Shard:
    """Its labels are in its passes once it is laid out, and until then in its parts' order."""

    def __init__(self, chain: int, parts: list[Part]) -> None:
        self.chain, self.parts, self.number = chain, parts, parts[0].shard
        self.n_shards = parts[0].partition.n_shards
        self.passes: dict[int, Pass] = {}
        self.blocks: dict[int, Counts] = {}  # by side. Between passes, they are the shard's own
        self.sums: dict[int, Counts] = {}  # of its own blocks, over the states that were kept
        self.received: dict[Any, Any] = {}
        self._labels: dict[int, Labels] = {}
        self._orders: dict[int, Rows] = {}  # by kind

    def place_of(self, number: int) -> int:
        """In the executor, of another shard of its chain."""
        return self.chain * self.n_shards + number % self.n_shards

    def receive(self, payload: tuple[Any, Any]) -> None:
        key, value = payload
        (self.blocks if key in (TOPICS, INTERESTS) else self.received)[key] = value

    def labels(self) -> dict[int, Labels]:
        """By pass, in the parts' order."""
        found = dict(self._labels)
        for number, this in self.passes.items():
            partner = self.passes[TOPICS].partner if number == INTERESTS else slice(-SPARE_TOKENS)
            found[number] = np.empty(len(order := self._orders[kind_of(number)]), np.uint16)
            found[number][order] = this.tokens.label[partner]
        return found

    def relabel(self, labels: dict[int, Labels]) -> None:
        """Replace some passes' labels. It has to be laid out again before the next sweep."""
        self._labels = self.labels() | labels
        self.passes, self.blocks, self._orders = {}, {}, {}

    def enter(self, number: int) -> Pass:
        """Bring a pass up to date with the labels that the other one has drawn."""
        this = self.passes[number]
        if this.partner is not None:
            other_labels = self.passes[1 - number].tokens.label
            tallies.take_contexts(this.tokens, this.partner, other_labels)
            this.by_tag[:] = 0
            tallies.tally_kept_panels(this.tokens, this.panels, this.by_tag, this.width)
        return this

    def block_in(self, round_number: int) -> int:
        return (self.number + round_number) % self.n_shards

    def passing_on(self, side: int) -> dict[int, Any]:
        """The shard before this one is the next to visit its block."""
        return {self.place_of(self.number - 1): (side, self.blocks[side])}

    def lay_out(self, sides: list[Side], plan: Plan) -> list[Counts]:
        """Make its passes, and its own blocks, which are still empty. Return its shared counts."""
        self.relabel({})
        labels, self._labels, shared = self._labels, {}, []
        self.sides, self.streams = sides, plan.streams
        for kind, part in enumerate(self.parts):
            numbers = [WORDS] if kind else range(len(sides))
            own = sides[: len(numbers)]
            contexts = [side.n_labels for side in own[::-1]] if len(own) > 1 else [1]
            shapes = tuple(zip(contexts, (side.width for side in own), strict=True))
            planned = part.routes.get(shapes) or _planned(part, own, shapes, plan)
            self._orders[kind], routes = part.routes.setdefault(shapes, planned)
            for number, shape, (route, partner, scales) in zip(
                numbers, shapes, routes, strict=True
            ):
                ordered = labels.pop(number)[self._orders[kind]]
                ordered = ordered[partner] if number == INTERESTS else ordered
                self.passes[number] = Pass(part, route, partner, ordered, scales, shape)
            shared.append(self.enter(numbers[0]).shared_counts()[..., : sides[TOPICS].n_labels])
        for number, side in enumerate(sides):
            sizes = side.blocks.sizes
            dtype = np.uint16 if sizes.max() < 2**16 else np.uint32
            self.blocks[number] = aligned_zeros(sizes.shape[1] * side.width, dtype)
        return shared


def _planned(
    part: Part, sides: list[Side], shapes: tuple[tuple[int, int], ...], plan: Plan
) -> tuple[Rows, list[tuple[Route, Rows | None, Floats]]]:
    """What the chains share: the first pass's order, and each pass's route, partners and scales."""
    tokens = part.tokens()
    routes, orders = zip(
        *(
            plan_route(tokens.tag, groups, part.partition, part.shard, side.blocks, plan, *shape)
            for groups, side, shape in zip((tokens.item, tokens.user), sides, shapes, strict=False)
        ),
        strict=True,
    )
    partners: list[Rows | None] = [None]
    if len(orders) > 1:
        partners = [_inverse(orders[1 - number])[order] for number, order in enumerate(orders)]
    scales = [part.scales_of(tokens.tag[order]) for order in orders]
    return orders[0], list(zip(routes, partners, scales, strict=True))


def _inverse(order: Rows) -> Rows:
    inverse = np.empty_like(order)
    inverse[order] = np.arange(len(order), dtype=np.uint32)
    return inverse


def lay_out(shard: Shard, message: tuple[list[Side], Plan]) -> Outgoing:
    """Gives each kind's shared counts: [all tags and then each shared one, interest, topic]."""
    by_kind = enumerate(shard.lay_out(*message))
    return Outgoing({(shard.chain, kind): counts for kind, counts in by_kind}, {})


def tally(shard: Shard, message: tuple[int, int]) -> Outgoing:
    """Add its tokens to the block that it has in a round. A whole pass fills every block."""
    side, round_number = message
    for part in shard.parts:
        part.routes.clear()
    for this in (this for number, this in shard.passes.items() if side_of(number) == side):
        block = shard.block_in(round_number)
        tallies.tally_block(this.tokens, this.panels, block, shard.blocks[side], this.width)
    return Outgoing({}, shard.passing_on(side))


class Round(NamedTuple):
    """The message that a chain's shards receive for one round."""

    pass_number: int
    number: int
    is_smoothed: bool  # in which case few draws would land in the sparse part
    shared: NDArray[np.uint32]  # [all tags and then each shared one, context, padded label]
    priors: Priors
    keys: Keys  # [shard, 3]


def resample(shard: Shard, given: Round) -> Outgoing:
    """Redraw the shard's tokens in one block. Gives the change in the shared counts."""
    number, priors, side = given.pass_number, given.priors, side_of(given.pass_number)
    this = shard.passes[number] if given.number else shard.enter(number)
    block, shared = shard.block_in(given.number), given.shared.copy()
    totals, of_shared = shared[0].ravel(), shared[1:].ravel()
    this.of_shared[:] = of_shared
    inverse_totals = 1 / (totals.astype(np.float32) + priors.tag_total)
    tables = Tables(shard.blocks[side], this.by_tag, totals, inverse_totals)
    common = (block, tables, priors, shard.streams, given.keys[shard.number], this.scratch)

    (bounds, kept), split = this.panels, 0 if given.is_smoothed else this.n_sparse_panels
    if split:
        sizes = shard.sides[side].blocks.sizes[block].astype(np.float32) + priors.label.sum()
        resample_sparsely(this.tokens, Panels(bounds[:split], kept[:split]), *common, sizes)
    resample_densely(this.tokens, Panels(bounds[split:], kept[split:]), *common)
    of_shared[:] = this.of_shared
    shared -= given.shared  # modulo 2**32, as is the sum
    return Outgoing({shard.chain: shared}, shard.passing_on(side))
