"""Gibbs sampling for masked LDA (Labeled LDA, PFSM). A chain is one shard, so it is exact."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from scipy.special import gammaln

from taglore.data.matrices import scaled
from taglore.kernels import masked
from taglore.kernels.masked import Counts, Layout, Mixes, Scratch
from taglore.kernels.simd import LANES
from taglore.runtime.checkpoint import State
from taglore.runtime.executor import Executor, Purpose, key_from, stream


class Masked(NamedTuple):
    """A masked LDA problem, in the terms of `kernels/masked.py`. Tokens need an allowed label."""

    tokens: csr_array  # [owner, group]
    slot_priors: csr_array  # [owner, label], for the labels allowed
    group_priors: NDArray[np.floating]  # [label]
    total_priors: NDArray[np.floating]  # [label]
    log_mix_sizes: float  # the constant term of the log joint
    group_scales: NDArray[np.floating] | None = None  # [group]: factors whose mean is 1

    @classmethod
    def texts(
        cls,
        words: csr_array,
        alpha: csr_array,
        eta: float,
        scales: NDArray[np.floating] | None = None,
    ) -> "Masked":
        """Labeled LDA: each text has a mix of its tags, and each tag of all the words."""
        etas, is_used = np.full(alpha.shape[1], eta), np.diff(alpha.indptr) > 0
        sizes = log_rising(alpha.sum(axis=1)[is_used], words.sum(axis=1)[is_used])
        return cls(words, alpha, etas, etas * words.shape[1], sizes, scales)

    @classmethod
    def choices(cls, choices: csr_array, alpha: NDArray[np.floating], beta: csr_array) -> "Masked":
        """PFSM: each user has a mix of all the tags, and each tag of its own items."""
        totals = np.bincount(beta.indices, beta.data, beta.shape[1])
        sizes = log_rising(alpha.sum(), choices.sum(axis=0))
        return cls(choices, beta, alpha, np.where(totals > 0, totals, 1.0), sizes)


class MaskedSampler:
    """`first` gives initial `labels()`. A token whose label is not allowed starts at random."""

    def __init__(
        self,
        problem: Masked,
        executor: Executor,
        *,
        chains: int,
        seed: int,
        first: NDArray[np.int32] | None = None,
    ) -> None:
        self._problem, self._executor, self._n_chains, self.n_kept = problem, executor, chains, 0
        layout = _layout(problem)
        n_slots = np.diff(problem.slot_priors.indptr)
        fixed = np.repeat(problem.tokens.sum(axis=1) * (n_slots == 1), n_slots)
        wanted: Iterable[NDArray[np.int64] | None] = [None] * chains
        if first is not None:
            wanted = (_slots_of(labels, problem)[self._is_drawn()] for labels in first)
        randoms = (stream(seed, Purpose.DRAWS, number) for number in range(chains))
        starts = zip(randoms, wanted, strict=True)
        executor.hold([Chain(layout, fixed, *start) for start in starts])

    def sweep(self, number: int) -> None:
        self.each(Chain.sweep, masked.UNMIXED)

    def measure(self, number: int) -> list[dict[str, float]]:
        return [{"log_joint": part - self._problem.log_mix_sizes} for part in self.each(_log_joint)]

    def keep(self) -> None:
        self.each(_keep)
        self.n_kept += 1

    def mean_counts(self) -> csr_array:
        """Mean counts [group, label] over kept states and chains, whose labels are aligned."""
        first, *others = self.each(getattr, "kept_by_group")
        total = csr_array(sum(others, first)).astype(np.float32)
        total.sort_indices()
        total.data /= np.float32(self.n_kept * self._n_chains)
        return total

    def mean_slot_counts(self) -> NDArray[np.float32]:
        """[chain, slot], over the states kept."""
        return (np.stack(self.each(getattr, "kept_by_slot")) / self.n_kept).astype(np.float32)

    def labels(self) -> NDArray[np.int32]:
        """The current labels [chain, token], with tokens ordered by owner and then by group."""
        priors, n_tokens = self._problem.slot_priors, self._problem.tokens.sum(axis=1).astype(int)
        firsts = priors.indices[np.repeat(priors.indptr[:-1], n_tokens)].astype(np.int32)
        labels = np.tile(firsts, (self._n_chains, 1))
        labels[:, self._is_drawn()] = self.each(_labels)
        return labels

    def state(self) -> State:
        return {"chains": self.each(_state), "n_kept": self.n_kept}

    def restore(self, state: State) -> None:
        self.each_with(_restore, state["chains"])
        self.n_kept = state["n_kept"]

    def each(self, step: Callable[["Chain", Any], Any], message: Any = None) -> list[Any]:
        return self.each_with(step, [message] * self._n_chains)

    def each_with(self, step: Callable[["Chain", Any], Any], messages: list[Any]) -> list[Any]:
        return self._executor.map(step, messages)

    def _is_drawn(self) -> NDArray[np.bool_]:
        """Whether each token has more than one allowed label."""
        n_tokens = self._problem.tokens.sum(axis=1).astype(int)
        return np.repeat(np.diff(self._problem.slot_priors.indptr) > 1, n_tokens)


class Chain:
    """One chain's state, which is a shard. `wanted` has the drawn tokens' slots, or -1."""

    def __init__(
        self,
        layout: Layout,
        fixed: NDArray[Any],
        random: np.random.Generator,
        wanted: NDArray[np.int64] | None,
    ) -> None:
        slots = layout.first_slots + random.integers(layout.n_slots, dtype=np.uint32)
        if wanted is not None:
            slots[_by_owner(layout)[wanted >= 0]] = wanted[wanted >= 0]
        by_slot = np.bincount(slots, minlength=len(fixed)) + fixed
        n_labels, largest = len(layout.total_priors), int(np.diff(layout.group_starts).max())
        totals = np.bincount(layout.slot_labels, by_slot, n_labels)
        self.layout, self.random = layout, random
        self.counts = Counts(slots, by_slot.astype(np.int32), totals.astype(np.int32))
        self.scratch = Scratch(
            by_label=np.zeros(n_labels, np.int32),
            used=np.zeros(n_labels + largest + 1, np.uint32),
            factors=np.zeros(n_labels, np.float32),
            uniforms=np.zeros(largest + LANES, np.float32),
            running=np.zeros(int(layout.n_slots.max(initial=0)), np.float32),
        )
        self.kept_by_slot = np.zeros(len(fixed), np.int64)
        self.kept_by_group: csr_array | None = None
        self.extension: Any = None  # CPFSM's additional state

    def sweep(self, mixes: Mixes) -> None:
        masked.sweep(self.layout, self.counts, self.scratch, key_from(self.random), mixes)

    def by_group(self) -> csr_array:
        layout = self.layout
        most = len(layout.n_slots) + len(layout.fixed_labels)
        starts, labels = np.zeros_like(layout.group_starts), np.empty(most, np.uint32)
        sums = np.empty(most, np.int32)
        masked.tally(layout, self.counts.slots, self.scratch.by_label, starts, labels, sums)
        arrays = sums[: starts[-1]], labels[: starts[-1]].view(np.int32), starts.view(np.int32)
        return csr_array(arrays, shape=(len(starts) - 1, len(layout.total_priors)))

    def log_of_slots(self) -> float:
        """The log joint's terms for the slots, and for the labels' totals."""
        layout, counts = self.layout, self.counts
        filled = np.flatnonzero(counts.by_slot)
        in_slots = log_rising(layout.slot_priors[filled], counts.by_slot[filled])
        return in_slots - log_rising(layout.total_priors, counts.totals)


def peak_bytes(n_tokens: float, n_slots: int, chains: int) -> float:
    """Estimate the memory that sampling adds."""
    return n_tokens * (30 + 27 * chains) + n_slots * 40 * chains


def log_rising(priors: ArrayLike, counts: NDArray[Any]) -> float:
    """Σ log Γ(prior + count) − log Γ(prior)."""
    bases = np.asarray(priors, np.float64)
    return float(np.sum(gammaln(bases + counts) - gammaln(bases)))


def _layout(problem: Masked) -> Layout:
    tokens, priors, scales = problem.tokens, problem.slot_priors, problem.group_scales
    n_slots, marks = np.diff(priors.indptr), (priors > 0).astype(np.float32)
    fixed = csr_array(scaled(tokens, rows=n_slots == 1).T @ marks).sorted_indices()
    # Sort owners by their number of labels, which helps branch prediction in the kernel.
    order = np.flatnonzero(n_slots > 1)
    order = order[np.argsort(n_slots[order], kind="stable")]
    by_group = tokens[order].T.tocsr()
    repeats = by_group.data.astype(np.int64)
    return Layout(
        np.concatenate([[0], np.cumsum(repeats)])[by_group.indptr].astype(np.uint32),
        priors.indptr[order].astype(np.uint32)[by_group.indices].repeat(repeats),
        n_slots[order]
        .astype(np.uint16 if n_slots.max() < 2**16 else np.uint32)[by_group.indices]
        .repeat(repeats),
        priors.indices.astype(np.uint32),
        priors.data.astype(np.float32),
        fixed.indptr.astype(np.uint32),
        fixed.indices.astype(np.uint32),
        fixed.data.astype(np.int32),
        problem.group_priors.astype(np.float32),
        problem.total_priors.astype(np.float32),
        (np.ones(tokens.shape[1]) if scales is None else 1 / scales).astype(np.float32),
    )


def _slots_of(labels: NDArray[np.int32], problem: Masked) -> NDArray[np.int64]:
    """The slots of the tokens' labels, ordered by owner. -1 where a label is not allowed."""
    priors, n_tokens = problem.slot_priors, problem.tokens.sum(axis=1).astype(int)
    owners, width = np.arange(len(n_tokens)), priors.shape[1] + 1
    keys = owners.repeat(np.diff(priors.indptr)) * width + priors.indices
    by_key, sought = (
        np.argsort(keys, kind="stable"),
        owners.repeat(n_tokens) * width + labels % width,
    )
    found = by_key[keys[by_key].searchsorted(sought).clip(max=len(keys) - 1)]
    return np.where(keys[found] == sought, found, -1)


def _by_owner(layout: Layout) -> NDArray[np.intp]:
    return np.argsort(layout.first_slots, kind="stable")


def _state(chain: Chain, _: None) -> State:
    return {
        "counts": chain.counts._asdict(),
        "random": chain.random.bit_generator.state,
        "kept_by_slot": chain.kept_by_slot,
        "kept_by_group": chain.kept_by_group,
    }


def _restore(chain: Chain, state: State) -> None:
    chain.counts, chain.kept_by_slot = Counts(**state["counts"]), state["kept_by_slot"]
    chain.random.bit_generator.state = state["random"]
    chain.kept_by_group = state["kept_by_group"]


def _log_joint(chain: Chain, _: None) -> float:
    cells, priors = chain.by_group(), chain.layout.group_priors.astype(np.float64)
    if np.ptp(priors) or np.ptp(chain.layout.token_weights):
        weights = chain.layout.token_weights.repeat(np.diff(cells.indptr))
        return chain.log_of_slots() + log_rising(priors[cells.indices] / weights, cells.data)
    n_cells = np.bincount(cells.data)  # a symmetric prior needs only the histogram of counts
    by_count = gammaln(priors[0] + np.arange(len(n_cells))) - gammaln(priors[0])
    return chain.log_of_slots() + float(np.sum(n_cells * by_count))


def _keep(chain: Chain, _: None) -> None:
    before = chain.kept_by_group
    chain.kept_by_group = chain.by_group() if before is None else before + chain.by_group()
    chain.kept_by_slot += chain.counts.by_slot


def _labels(chain: Chain, _: None) -> NDArray[np.uint32]:
    return chain.layout.slot_labels[chain.counts.slots[_by_owner(chain.layout)]]
