"""Where training runs, and what it has to work with. None of it alters the result."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

from taglore import _checks
from taglore.data.encoded import Encoded
from taglore.errors import SettingError
from taglore.runtime import memory
from taglore.runtime.checkpoint import NOWHERE, ROWS, Checkpoint, Folder, Shelf
from taglore.runtime.executor import Executor, Threads
from taglore.runtime.loop import MEASURE_EVERY, Run
from taglore.runtime.progress import Progress, progress_bar

if TYPE_CHECKING:
    from taglore.runtime.cluster import Cluster

Result = TypeVar("Result")


@dataclass(frozen=True)
class Attempt:
    """One try at training a model. The next, if it takes one, finds the same checkpoint."""

    executor: Executor
    bar: Progress
    checkpoint: Checkpoint

    def run(self, *name: str | int, measure_every: int = MEASURE_EVERY) -> Run:
        return Run(self.bar, self.checkpoint.within("sweeps", *name), measure_every)


@dataclass(frozen=True)
class Runtime:
    threads: int | None = None
    progress: bool | None = None
    cluster: "Cluster | None" = None
    checkpoint: Checkpoint = NOWHERE
    memory_limit: float | None = None
    is_reserved: bool = True  # whether memory has been seen to

    def __post_init__(self) -> None:
        if self.threads is not None:
            _checks.whole_number("threads", self.threads, least=1)

    @contextmanager
    def extended(
        self,
        data: Encoded,
        settings: Callable[[], dict[str, Any]],
        *,
        cluster: Any = None,
        checkpoint: str | os.PathLike[str] | None = None,
        resume: bool = False,
        memory_limit: int | str | None = None,
    ) -> Iterator["Runtime"]:
        """With a user's further arguments, for the run that `data` and `settings` tell apart."""
        _checks.one_of("resume", resume, (True, False))
        limit, place = memory.checked_limit(memory_limit), NOWHERE
        if isinstance(checkpoint, str | os.PathLike):
            folder = _checks.path(checkpoint)
            place = Checkpoint(Folder(folder, _identity(data), settings(), resume=resume))
        elif checkpoint is not None:
            raise SettingError(f"checkpoint must be the path of a folder, not {checkpoint!r}.")
        elif resume:
            raise SettingError("resume needs the checkpoint to go on from.")
        with ExitStack() as stack:
            if cluster is not None:
                from taglore.runtime.cluster import connected

                cluster = stack.enter_context(connected(cluster))
            yield replace(
                self, cluster=cluster, checkpoint=place, memory_limit=limit, is_reserved=False
            )

    def reserve(self, n_bytes: float, cure: str) -> "Runtime":
        """Refuse work that cannot fit in memory. Its parts, given the result, do not ask again."""
        if not self.is_reserved:
            memory.reserve(n_bytes, self.memory_limit, cure)
        return replace(self, is_reserved=True)

    def train(self, label: str, phases: Callable[[Attempt], Result]) -> Result:
        """Run a model's phases, and run them again from the checkpoint if a worker is lost."""
        checkpoint = self.checkpoint
        if self.cluster is not None and checkpoint.shelf is None:
            checkpoint = Checkpoint(Shelf())

        def attempt(executor: Executor) -> Result:
            with progress_bar(label, self.progress) as bar:
                return phases(Attempt(executor, bar, checkpoint))

        if self.cluster is None:
            with Threads(self.threads) as threads:
                return attempt(threads)
        shelf = checkpoint.shelf
        assert shelf is not None
        return self.cluster.persist(attempt, lambda: shelf.n_saved)


def _identity(data: Encoded) -> dict[str, Any]:
    """The data's digest, beside the settings that alter it, so that a difference can be named."""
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
