"""A shard's part of a corpus, whether this process has the corpus or the workers read it."""

from typing import Any, Protocol

import numpy as np

from taglore.data.corpus import Codes, Corpus, Sizes
from taglore.kernels.state import Floats, Labels, Offsets, Rows
from taglore.models.itm.layout import TagPartition
from taglore.models.priors import Values
from taglore.runtime.executor import Executor, Purpose, stream

_MOST_DRAWN_WHOLE = 2**22  # tokens; each shard draws them all, and keeps its own


class RemoteCorpus(Protocol):
    """A corpus whose tokens only the workers see."""

    @property
    def item_codes(self) -> Codes: ...

    @property
    def user_codes(self) -> Codes: ...

    @property
    def n_tags(self) -> int: ...

    @property
    def sizes(self) -> Sizes: ...

    def __len__(self) -> int: ...

    def load(self, executor: Executor, partition: TagPartition) -> None:
        """Fill the parts of the shards that the executor holds."""


AnyCorpus = Corpus | RemoteCorpus


class Part:
    """The tokens of one shard, which its chains have in common.

    Beside the whole corpus it stores none. Sent to a worker, it takes along just its own.
    """

    def __init__(self, partition: TagPartition, shard: int, scales: Values | None) -> None:
        self.partition, self.shard, self.scales = partition, shard, scales
        self.own: Corpus | None = None
        self.routes: dict[Any, Any] = {}  # while it is laid out, by the shapes that they are for
        self._whole: Corpus | None = None
        self._of_shared: Rows | None = None  # the positions of its shared tags' tokens

    @classmethod
    def all_of(
        cls, corpus: AnyCorpus, partition: TagPartition, scales: Values | None
    ) -> list["Part"]:
        parts = [cls(partition, shard, scales) for shard in range(partition.n_shards)]
        if isinstance(corpus, Corpus):
            shared = corpus.take(positions := _positions(partition.shared, partition.sizes))
            codes = corpus.item_codes[shared.item], corpus.user_codes[shared.user]
            shards = partition.spread(*codes)
            for part in parts:
                vars(part).update(_whole=corpus, _of_shared=positions[shards == part.shard])
        return parts

    def tokens(self) -> Corpus:
        if self._whole is not None:
            return self._whole.take(self.positions())
        assert self.own is not None
        return self.own

    def positions(self) -> Rows | slice:
        """In the whole corpus, in order."""
        assert self._of_shared is not None
        if self.partition.n_shards == 1:
            return slice(None)
        owned = _positions(self.partition.owned[self.shard], self.partition.sizes)
        return np.sort(np.concatenate([self._of_shared, owned]), kind="stable")  # a merge of two

    def drawn(self, n_labels: int, seed: int, purpose: Purpose, chain: int) -> Labels:
        """Random labels. A small corpus gets the same ones in any shards that share no tag."""
        partition, n_tokens = self.partition, int(self.partition.sizes.sum())
        if n_tokens > _MOST_DRAWN_WHOLE or len(partition.shared):
            random = stream(seed, purpose, chain, self.shard)
            return random.integers(n_labels, size=len(self.tokens()), dtype=np.uint16)
        whole = stream(seed, purpose, chain).integers(n_labels, size=n_tokens, dtype=np.uint16)
        return whole[_positions(partition.owned[self.shard], partition.sizes)]

    def scales_of(self, tags: Codes) -> Floats:
        """Their η over the mean η, or nothing where the prior is symmetric."""
        return (np.empty(0) if self.scales is None else self.scales[tags]).astype(np.float32)

    def __getstate__(self) -> dict[str, Any]:
        own = self.own if self._whole is None else self.tokens()
        return vars(self) | {"_whole": None, "_of_shared": None, "own": own}


def _positions(tags: Offsets, sizes: Offsets) -> Rows:
    """Of these tags' tokens, in a corpus that is sorted by tag."""
    tags = np.sort(tags)
    shifts = np.repeat((sizes.cumsum()[tags] - sizes[tags].cumsum()).astype(np.uint32), sizes[tags])
    return shifts + np.arange(len(shifts), dtype=np.uint32)
