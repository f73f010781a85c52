"""Exact draws from the Pólya-Gamma distribution PG(n, tilt), each as a sum of a few parts.

The first term of the density's series is an inverse Gaussian that bounds it, and is accepted with
probability (1 + e^−|tilt|)^−n. Parts are sized to keep that near a half. Most tags have a large
|tilt|, so one part is usually enough, even for a user with many tokens. The parts of many draws
wait in one queue, and each SIMD lane is a part.
"""

from typing import Any, NamedTuple

import numpy as np

from taglore.kernels import simd
from taglore.kernels.compiling import inlined
from taglore.kernels.elementary import absolute, exp, maximum, minimum, normals, sqrt, trunc
from taglore.kernels.simd import LANES, load, splat, where_at_most
from taglore.kernels.state import Floats, Indices, at

_LEAST_TILT, _NEGLIGIBLE = 1e-6, 1e-9
_QUEUED = 512


class Queue(NamedTuple):
    """Scratch space for the parts that have yet to be accepted."""

    largest: Floats  # [draw]: the n of its parts, but for the last
    draws: Indices  # [part]: the one that it belongs to
    parts: Floats  # [part]: its n
    values: Floats  # [part]: zero if it was rejected

    @classmethod
    def for_draws(cls, n_draws: int) -> "Queue":
        parts, values = np.ones((2, _QUEUED + LANES), np.float32)
        return cls(np.zeros(n_draws, np.float32), np.zeros(_QUEUED, np.uint32), parts, values)


@inlined
def polya_gamma(sizes: Floats, tilts: Floats, key: np.uint64, queue: Queue, sums: Floats) -> None:
    """Set `sums` to draws from PG(sizes, tilts). Their number is a multiple of `LANES`."""
    largest, draws, parts, values = queue
    for draw in range(0, len(sizes), LANES):
        size = minimum(0.7 * exp(absolute(load(tilts, draw))), load(sizes, draw))
        simd.store(largest, draw, trunc(size + 1))
        simd.store(sums, draw, splat(0))
    draw = n_queued = counter = 0
    n_taken = np.float32(0)
    while n_queued or draw < len(sizes):
        while n_queued < _QUEUED and draw < len(sizes):
            n_left, size = sizes[at(draw)] - n_taken, largest[at(draw)]
            draws[at(n_queued)], parts[at(n_queued)] = draw, min(size, n_left)
            n_queued += n_left > 0
            if n_left > size:
                n_taken += size
            else:
                draw, n_taken = simd.opaque(draw + 1), np.float32(0)
        simd.store(parts, n_queued, splat(1))  # a large part left in a spare lane could overflow
        # Two short loops overlap their iterations better than one long one.
        for part in range(0, n_queued, LANES):
            tilt = absolute(simd.gather(tilts, simd.row_starts(draws, part, 1), 0))
            simd.store(values, part, _inverse_gaussian(load(parts, part), tilt, key, counter))
            counter += 3 * LANES
        for part in range(0, n_queued, LANES):
            n, uniform = load(parts, part), simd.uniforms(key, counter)
            simd.store(values, part, _if_accepted(n, load(values, part), uniform) / 4)
            counter += LANES
        n_rejected = 0
        for waiting in range(at(n_queued)):
            sums[draws[waiting]] += values[waiting]
            draws[at(n_rejected)], parts[at(n_rejected)] = draws[waiting], parts[waiting]
            n_rejected += values[waiting] == 0
        n_queued = n_rejected


@inlined
def _inverse_gaussian(n: Any, tilt: Any, key: np.uint64, counter: int) -> Any:
    """Of mean 2n / tilt and shape n², by Michael, Schucany and Haas's method. Nothing cancels."""
    tilt = maximum(tilt, splat(_LEAST_TILT))
    mean, normal = 2 * n / tilt, normals(key, counter)
    half = normal * normal / (n * tilt)
    ratio = 1 + half + sqrt(half * (half + 2))
    uniform = simd.uniforms(key, counter + 2 * LANES)
    return where_at_most(uniform * (1 + ratio), ratio, mean / ratio, mean * ratio)


@inlined
def _if_accepted(n: Any, x: Any, uniform: Any) -> Any:
    """`x` if the uniform is below Σ (−1)^m C(m + n − 1, m) (1 + 2m/n) exp(−2m(m + n)/x), or 0."""
    # For a larger x the sum is slow, and below e^−35.
    core = term = where_at_most(x, 30 + 4 * n, 1, 0)  # a core is a term without its (1 + 2m/n)
    decay, faster = exp(-2 * (n + 1) / x), exp(-4 / x)
    margin, m, sign = term - uniform, 0, 1
    while simd.differing(core, splat(0)):
        m, sign = m + 1, -sign
        core = core * decay * ((m - 1 + n) / m)
        before, term = term, core * (1 + 2 * m / n)
        margin, decay = margin + sign * term, maximum(decay * faster, splat(_NEGLIGIBLE**2))
        # Once the terms fall, the rest of them add up to less than this one.
        decisive = maximum(minimum(before, absolute(margin)), splat(_NEGLIGIBLE))
        core = where_at_most(term, decisive, 0, core)
    return where_at_most(margin, 0, 0, x)
