"""Gibbs updates of logistic-normal logits by Pólya-Gamma augmentation (Polson et al.).

Given μ and Σ the users are independent, so a block of them is drawn together, a tag at a time. Each
SIMD lane is a user.
"""

from typing import Any, NamedTuple

import numpy as np

from taglore.kernels.compiling import kernel
from taglore.kernels.elementary import exp, log, normals, sqrt
from taglore.kernels.polya_gamma import Queue, polya_gamma
from taglore.kernels.simd import LANES, aligned_zeros, load, splat, store
from taglore.kernels.state import Doubles, Floats, Keys, at

BLOCK = 256  # users


class Block(NamedTuple):
    """Scratch space. A tag's *weight* is exp(η) over that of the user's largest η at the start.

    The other tags' weights are summed from both ends. Subtracting a large one from the total would
    lose them.
    """

    offsets: Floats  # [tag, user]: η − μ
    by_tag: Floats  # [tag, user]: tokens
    later: Floats  # [tag, user]: the sum of the weights of the tags after it
    earlier: Floats  # [user]: the same for those before the current tag
    largest: Floats  # [user]: η
    sizes: Floats  # [user]: tokens
    tilts: Floats  # [user]: the current tag's η − ζ
    omegas: Floats  # [user]: its Pólya-Gamma variable
    pulls: Floats  # [user]: its row of Λ(η − μ)
    queue: Queue

    @classmethod
    def for_users(cls, n_users: int, n_tags: int) -> "Block":
        width = min(-(-n_users // LANES) * LANES, BLOCK)
        tables = aligned_zeros(3 * n_tags * width, np.float32).reshape(3, -1)
        rows = aligned_zeros(6 * width, np.float32).reshape(6, width)
        return cls._make([*tables, *rows, Queue.for_draws(width)])


@kernel
def redraw_logits(
    logits: Doubles, counts: Floats, mean: Floats, precision: Floats, keys: Keys, block: Block
) -> None:
    """CPFSM's equation 13, for each η[user, tag] in turn. `keys` is [block, tag, 2]."""
    offsets, by_tag, later, earlier, largest, sizes, tilts, omegas, pulls, queue = block
    n_tags, width = len(mean), len(sizes)

    def log_weights(tag: int, user: int) -> Any:
        return load(offsets, tag * width + user) + mean[at(tag)] - load(largest, user)

    def enter(first: int, n_users: int) -> None:
        for user in range(width):  # the lanes past the last user repeat its η, without tokens
            row, size, top = at(first + min(user, n_users - 1)), np.float32(0), -np.inf
            for tag in range(n_tags):
                logit, count = (
                    logits[row, at(tag)],
                    counts[row, at(tag)] * np.float32(user < n_users),
                )
                offsets[at(tag * width + user)] = logit - mean[at(tag)]
                by_tag[at(tag * width + user)] = count
                size, top = size + count, max(top, logit)
            sizes[at(user)], largest[at(user)], earlier[at(user)] = size, top, 0
        for user in range(0, width, LANES):
            total = splat(0)
            for tag in range(n_tags - 1, -1, -1):
                store(later, tag * width + user, total)
                total = total + exp(log_weights(tag, user))

    def find_tilts_and_pulls(tag: int) -> None:
        for user in range(0, width, LANES):
            rest = load(earlier, user) + load(later, tag * width + user)
            store(tilts, user, log_weights(tag, user) - log(rest))
            store(pulls, user, splat(0))
        for other in range(n_tags):
            factor = precision[at(tag), at(other)]
            for user in range(0, width, LANES):
                store(pulls, user, load(pulls, user) + factor * load(offsets, other * width + user))

    def redraw(tag: int, key: np.uint64) -> None:
        for user in range(0, width, LANES):
            cell, omega = tag * width + user, load(omegas, user)
            slope = load(by_tag, cell) - load(sizes, user) / 2 - omega * load(tilts, user)
            curvature = precision[at(tag), at(tag)] + omega
            noise = normals(key, 2 * user) * sqrt(curvature)
            step = (slope - load(pulls, user) + noise) / curvature
            store(offsets, cell, load(offsets, cell) + step)
            store(earlier, user, load(earlier, user) + exp(log_weights(tag, user)))

    for number in range(len(keys)):
        first = number * width
        n_users = min(width, len(logits) - first)
        enter(first, n_users)
        for tag in range(n_tags):
            find_tilts_and_pulls(tag)
            polya_gamma(sizes, tilts, keys[number, tag, 0], queue, omegas)
            redraw(tag, keys[number, tag, 1])
        for user in range(n_users):
            for tag in range(n_tags):
                logits[at(first + user), at(tag)] = offsets[at(tag * width + user)] + mean[at(tag)]
