"""The steps by which a chain's shards split and merge its components.

A trial needs a component's tokens in one place. So the chain's first shard tries the moves, on a
bounded sample of the groups, and every shard then extends the outcome to its other tokens.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from taglore.data.matrices import Mask
from taglore.kernels.state import Labels, Offsets
from taglore.models.itm.dirichlet import Hierarchical
from taglore.models.itm.shard import Shard
from taglore.models.itm.split_merge import SplitMerge
from taglore.runtime.executor import Outgoing

MOST_TOKENS = 2**21
_FEWEST_GROUPS = 20  # so that no single one fills the sample


class Trial(NamedTuple):
    side: int
    is_sampled: Mask  # by group
    prior: Hierarchical
    eta: float
    room: int  # for more components
    random: np.random.Generator


def sampled_groups(sizes: Offsets, random: np.random.Generator) -> Mask:
    """All of them if they are within the bound."""
    if sizes.sum() <= MOST_TOKENS:
        return np.ones(len(sizes), np.bool_)
    order = random.permutation(np.flatnonzero(sizes <= MOST_TOKENS / _FEWEST_GROUPS))
    return np.isin(np.arange(len(sizes)), order[sizes[order].cumsum() <= MOST_TOKENS])


def send_sample(shard: Shard, trial: Trial) -> Outgoing:
    shard.relabel({})  # which frees its passes
    tokens, labels = shard.parts[0].tokens(), shard.labels()
    own = trial.is_sampled[(tokens.item, tokens.user)[trial.side]]
    sample = tokens.take(own), [labels[side][own] for side in sorted(labels)]
    return Outgoing({}, {shard.place_of(0): (("sample", shard.number), sample)})


def try_moves(shard: Shard, trial: Trial) -> Outgoing:
    """Send each shard its sample's new labels, and where most of each old label's tokens went."""
    if shard.number:
        return Outgoing({}, {})
    samples = (shard.received.pop(("sample", n)) for n in range(shard.n_shards))
    parts, labels = zip(*samples, strict=True)
    columns = {n: np.concatenate([getattr(p, n) for p in parts]) for n in ("tag", "item", "user")}
    order = np.argsort(columns["tag"], kind="stable")
    corpus = replace(parts[0], **columns).take(order)
    by_side = [np.concatenate(own)[order] for own in zip(*labels, strict=True)]
    old, moved, prior = by_side[trial.side], by_side[trial.side], trial.prior
    if len(corpus):
        moves = SplitMerge(corpus, by_side, trial.eta, trial.side, trial.random)
        moved, prior = moves.split_and_merge(old, trial.prior, trial.room)
    shard.received["outcome"] = prior, trial.random

    pairs, sizes = np.unique(old.astype(np.uint32) << 16 | moved, return_counts=True)
    usual = np.arange(trial.prior.n_labels, dtype=np.uint16)
    for pair in pairs[np.argsort(sizes, kind="stable")].tolist():
        usual[pair >> 16] = pair & 0xFFFF
    is_moved = np.isin(np.arange(len(usual)), old[old != moved])
    moved[order] = moved.copy()  # back into the order in which the shards sent them
    by_shard = np.split(moved, np.cumsum([len(part) for part in parts])[:-1])
    sent = {shard.place_of(n): ("moved", (own, usual, is_moved)) for n, own in enumerate(by_shard)}
    return Outgoing({}, sent)


def apply_moves(shard: Shard, trial: Trial) -> tuple[Hierarchical, np.random.Generator] | None:
    """A token outside the sample follows one inside, with its tag and labels. The first replies."""
    moved, usual, is_moved = shard.received.pop("moved")
    tokens, labels = shard.parts[0].tokens(), shard.labels()
    old, is_sampled = labels[trial.side], trial.is_sampled[(tokens.item, tokens.user)[trial.side]]
    new: Labels = usual[old]
    new[is_sampled] = moved

    def keys(mask: Mask) -> Offsets:
        found = tokens.tag[mask].astype(np.int64)
        for side in sorted(labels):
            found = found << 15 | labels[side][mask]
        return found

    leading, following = is_moved[old] & is_sampled, np.flatnonzero(is_moved[old] & ~is_sampled)
    order = np.argsort(known := keys(leading), kind="stable")
    known, wanted = known[order], keys(is_moved[old] & ~is_sampled)
    starts, ends = (known.searchsorted(wanted, end) for end in ("left", "right"))
    has_one = starts < ends
    # Taking the sampled ones in rotation keeps their proportions.
    picks = starts[has_one] + following[has_one] % (ends - starts)[has_one]
    new[following[has_one]] = new[leading][order][picks]
    shard.relabel({trial.side: new})
    return shard.received.pop("outcome", None)
