"""The sampler for LDA with a mask. Each chain is one shard and one stream, so it is exact."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import gammaln

from taglore.data.matrices import scaled
from taglore.kernels import masked
from taglore.kernels.masked import Counts, Layout
from taglore.training.executor import Executor
from taglore.training.streams import Purpose, stream


class MaskedSampler:
    """For `tokens` [owner, group], where `priors` [owner, label] is α for the labels allowed.

    Every owner with tokens has at least one label. Each label has a distribution over the groups,
    with the prior `group_prior`.
    """

    def __init__(
        self,
        tokens: csr_array,
        priors: csr_array,
        group_prior: float,
        executor: Executor,
        *,
        chains: int,
        seed: int,
    ) -> None:
        self._executor, self._n_chains, self._n_kept = executor, chains, 0
        self._tokens, self._priors = tokens, priors
        layout = _layout(tokens, priors, group_prior)
        executor.hold([_Chain.started(layout, seed, number) for number in range(chains)])

    def sweep(self, number: int) -> None:
        self._executor.map(_sweep, [number] * self._n_chains)

    def measure(self, number: int) -> list[dict[str, float]]:
        log_joints = self._executor.map(_log_joint, [None] * self._n_chains)
        return [{"log_joint": log_joint} for log_joint in log_joints]

    def keep(self) -> None:
        self._executor.map(_keep, [None] * self._n_chains)
        self._n_kept += 1

    def mean_counts(self) -> csr_array:
        """[group, label], over the states kept and the chains, which all mean a label alike."""
        first, *others = self._executor.map(_kept, [None] * self._n_chains)
        total = csr_array(sum(others, first)).astype(np.float32)
        total.sort_indices()
        total.data /= np.float32(self._n_kept * self._n_chains)
        return total

    def labels(self) -> NDArray[np.int32]:
        """[chain, token] as they are now, with the tokens in order of owner and then of group."""
        priors, n_tokens = self._priors, self._tokens.sum(axis=1).astype(np.int64)
        firsts = priors.indices[np.repeat(priors.indptr[:-1], n_tokens)].astype(np.int32)
        labels = np.tile(firsts, (self._n_chains, 1))
        has_choice = np.repeat(np.diff(priors.indptr) > 1, n_tokens)
        labels[:, has_choice] = self._executor.map(_labels, [None] * self._n_chains)
        return labels


@dataclass
class _Chain:
    layout: Layout
    counts: Counts
    random: np.random.Generator
    kept: csr_array | None = None

    @classmethod
    def started(cls, layout: Layout, seed: int, number: int) -> "_Chain":
        random, n_labels = stream(seed, Purpose.DRAWS, number), len(layout.total_priors)
        n_slots = np.diff(layout.slot_starts)
        choices = random.integers(n_slots[layout.owners], dtype=np.uint32)
        slots = layout.slot_starts[layout.owners] + choices
        totals = np.bincount(layout.settled_labels, layout.settled_counts, n_labels).astype(
            np.int64
        )
        totals += np.bincount(layout.slot_labels[slots], minlength=n_labels)
        counts = Counts(
            slots=slots,
            by_slot=np.bincount(slots, minlength=len(layout.slot_labels)).astype(np.int32),
            totals=totals.astype(np.int32),
            by_label=np.zeros(n_labels, np.int32),
            running=np.zeros(n_slots.max(), np.float32),
        )
        return cls(layout, counts, random)

    def by_group(self) -> csr_array:
        layout = self.layout
        most = len(layout.owners) + len(layout.settled_labels)
        starts, labels = np.zeros_like(layout.group_starts), np.empty(most, np.uint32)
        sums = np.empty(most, np.int32)
        masked.tally(layout, self.counts, starts, labels, sums)
        arrays = sums[: starts[-1]], labels[: starts[-1]].view(np.int32), starts.view(np.int32)
        return csr_array(arrays, shape=(len(starts) - 1, len(layout.total_priors)))


def _layout(tokens: csr_array, priors: csr_array, group_prior: float) -> Layout:
    n_slots, marks = np.diff(priors.indptr), (priors > 0).astype(np.float32)
    settled = csr_array(scaled(tokens, rows=n_slots == 1).T @ marks).sorted_indices()
    # Owners with equally many labels come together, so that the loop over them is predictable.
    order = np.flatnonzero(n_slots > 1)
    order = order[np.argsort(n_slots[order], kind="stable")]
    by_group = tokens[order].T.tocsr()
    repeats = by_group.data.astype(np.int64)
    indices = (
        np.concatenate([[0], np.cumsum(repeats)])[by_group.indptr],
        np.repeat(order[by_group.indices], repeats),
        priors.indptr,
        priors.indices,
    )
    group_starts, owners, slot_starts, slot_labels = (a.astype(np.uint32) for a in indices)
    return Layout(
        group_starts,
        owners,
        slot_starts,
        slot_labels,
        priors.data.astype(np.float32),
        settled.indptr.astype(np.uint32),
        settled.indices.astype(np.uint32),
        settled.data.astype(np.int32),
        np.float32(group_prior),
        np.full(priors.shape[1], group_prior * tokens.shape[1], np.float32),
    )


def _sweep(chain: _Chain, _number: int) -> None:
    uniforms = chain.random.random(len(chain.layout.owners), np.float32)
    masked.sweep(chain.layout, chain.counts, uniforms)


def _log_joint(chain: _Chain, _: None) -> float:
    """log p(groups, labels). An owner with one label adds nothing on its own side."""
    layout, counts = chain.layout, chain.counts

    def log_rising(
        priors: NDArray[np.floating] | float, counts: NDArray[np.number]
    ) -> NDArray[np.float64]:
        return gammaln(np.add(priors, counts, dtype=np.float64)) - gammaln(np.float64(priors))

    def by_owner(values: NDArray[np.number]) -> NDArray[np.float64]:
        running = np.concatenate([[0], np.cumsum(values, dtype=np.float64)])
        return np.diff(running[layout.slot_starts])[np.diff(layout.slot_starts) > 0]

    n_cells = np.bincount(chain.by_group().data)  # with each count
    return float(
        np.sum(n_cells * log_rising(float(layout.group_prior), np.arange(len(n_cells))))
        - log_rising(layout.total_priors, counts.totals).sum()
        + log_rising(layout.slot_priors, counts.by_slot).sum()
        - log_rising(by_owner(layout.slot_priors), by_owner(counts.by_slot)).sum()
    )


def _keep(chain: _Chain, _: None) -> None:
    chain.kept = chain.by_group() if chain.kept is None else chain.kept + chain.by_group()


def _kept(chain: _Chain, _: None) -> csr_array:
    assert chain.kept is not None
    return chain.kept


def _labels(chain: _Chain, _: None) -> NDArray[np.uint32]:
    by_owner = np.argsort(chain.layout.owners, kind="stable")
    return chain.layout.slot_labels[chain.counts.slots[by_owner]]
