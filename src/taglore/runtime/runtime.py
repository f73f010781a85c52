"""Training resources: threads or a cluster, a checkpoint and a memory limit."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

from taglore import _checks
from taglore.data.encoded import Encoded
from taglore.errors import SettingError
from taglore.runtime import memory
from taglore.runtime.checkpoint import NO_CHECKPOINT, ROWS, Checkpoint, Folder, MemoryStore
from taglore.runtime.executor import Executor, Threads, in_threads
from taglore.runtime.loop import MEASURE_EVERY, Run
from taglore.runtime.progress import Progress, progress_bar

if TYPE_CHECKING:
    from taglore.runtime.cluster import Cluster

Result = TypeVar("Result")


@dataclass(frozen=True)
class Attempt:
    """One attempt at training a model. A retry gets a new executor and the same checkpoint."""

    executor: Executor
    bar: Progress
    checkpoint: Checkpoint

    def run(self, *name: str | int, measure_every: int = MEASURE_EVERY) -> Run:
        return Run(self.bar, self.checkpoint.within("sweeps", *name), measure_every)


@dataclass(frozen=True)
class Runtime:
    """Where and how training runs. No field changes the trained model."""

    threads: int | None = None
    progress: bool | None = None
    cluster: "Cluster | None" = None
    checkpoint: Checkpoint = NO_CHECKPOINT
    memory_limit: float | None = None
    memory_checked: bool = True  # False while the peak memory still has to be checked
    bar: Progress | None = None  # that counts a model's sweeps, in place of one of its own

    def __post_init__(self) -> None:
        if self.threads is not None:
            _checks.whole_number("threads", self.threads, least=1)

    @contextmanager
    def with_options(
        self,
        data: Encoded,
        settings: Callable[[], dict[str, Any]],
        cluster: Any = None,
        checkpoint: str | os.PathLike[str] | None = None,
        resume: bool = False,
        memory_limit: int | str | None = None,
    ) -> Iterator["Runtime"]:
        """Apply `fit`'s options. `data` and `settings` identify the run in a checkpoint."""
        _checks.one_of("resume", resume, (True, False))
        limit, saved = memory.checked_limit(memory_limit), NO_CHECKPOINT
        if isinstance(checkpoint, str | os.PathLike):
            folder = _checks.path(checkpoint)
            saved = Checkpoint(Folder(folder, _identity(data), settings(), resume=resume))
        elif checkpoint is not None:
            raise SettingError(f"checkpoint must be the path of a folder, not {checkpoint!r}.")
        elif resume:
            raise SettingError("resume needs the checkpoint to continue from.")
        with ExitStack() as stack:
            if cluster is not None:
                from taglore.runtime.cluster import connected

                cluster = stack.enter_context(connected(cluster))
            yield replace(
                self, cluster=cluster, checkpoint=saved, memory_limit=limit, memory_checked=False
            )

    def map(self, task: Callable[[Any], Result], blocks: Sequence[Any]) -> Iterator[Result]:
        """`task(block)` in order, on the workers or else in threads. The task must be picklable."""
        if self.cluster is None:
            return in_threads(task, blocks, self.threads)
        return self.cluster.map(task, blocks)

    def reserve(self, n_bytes: float, advice: str) -> "Runtime":
        """Refuse work that cannot fit in memory. The returned runtime skips further checks."""
        if not self.memory_checked:
            memory.reserve(n_bytes, self.memory_limit, advice)
        return replace(self, memory_checked=True)

    def train(self, label: str, phases: Callable[[Attempt], Result]) -> Result:
        """Run a model's phases, and run them again from the checkpoint if a worker is lost."""
        checkpoint = self.checkpoint
        if self.cluster is not None and checkpoint.store is None:
            checkpoint = Checkpoint(MemoryStore())

        def attempt(executor: Executor) -> Result:
            with nullcontext(self.bar) if self.bar else progress_bar(label, self.progress) as bar:
                return phases(Attempt(executor, bar, checkpoint))

        if self.cluster is None:
            with Threads(self.threads) as threads:
                return attempt(threads)
        store = checkpoint.store
        assert store is not None
        return self.cluster.run_with_retries(attempt, lambda: store.n_saved)


def _identity(data: Encoded) -> dict[str, Any]:
    """The data's digest and the settings that affect it, so that a mismatch can name a setting."""
    rules = data.tag_rules
    return {
        ROWS: [data.digest],
        "fold_case": rules.fold_case,
        "ignore_tags": sorted(rules.ignore),
        "merge_tags": rules.merge,
        "min_tag_count": rules.min_count,
        "min_rating": data.min_rating,
        "tagger_cap": data.tagger_cap,
    }
