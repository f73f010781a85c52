"""Training in a background thread, while the caller's own Python code keeps to one core."""

from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from typing import Any, Self, TypeVar

from taglore.runtime.executor import thread_count
from taglore.runtime.progress import Progress, progress_bar
from taglore.runtime.runtime import Runtime

Result = TypeVar("Result")

_POLL_INTERVAL = 0.1  # seconds


class _Count(Progress):
    """Only one bar can show at a time, so this keeps the figures until the caller waits."""

    def __init__(self) -> None:
        self.done, self.total, self.is_cancelled = 0, 0, False

    def advance(self, steps: int = 1) -> None:
        if self.is_cancelled:
            raise CancelledError
        self.done += steps

    def expect(self, total: int) -> None:
        self.total = total


class Background:
    """Runs work in the order that it was given. On exit, what is left stops at its next sweep."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._counts = runtime, list[_Count]()
        self._pool = ThreadPoolExecutor(1, thread_name_prefix="taglore")
        self._is_awaited = False  # or else the caller needs a core

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for count in self._counts:
            count.is_cancelled = True
        self._pool.shutdown(cancel_futures=True)

    @property
    def is_useful(self) -> bool:
        """A cluster trains one model at a time, and two at once could exceed a limit on threads."""
        threads = thread_count(self._runtime.threads)
        return self._runtime.cluster is None and threads >= max(thread_count(None), 2)

    def submit(self, work: Callable[[Runtime], Result]) -> Callable[[str], Result]:
        """Return a function that waits for the result, under a bar with the label that it gets."""
        self._counts.append(count := _Count())
        return partial(self._awaited, self._pool.submit(self._run, work, count), count)

    def _run(self, work: Callable[[Runtime], Result], count: _Count) -> Result:
        threads = thread_count(self._runtime.threads) - (not self._is_awaited)
        return work(replace(self._runtime, threads=threads, bar=count))

    def _awaited(self, future: Future[Any], count: _Count, label: str) -> Any:
        self._is_awaited = True
        with progress_bar(label, self._runtime.progress) as bar:
            shown, is_done = 0, False
            while not is_done:
                is_done = bool(wait([future], _POLL_INTERVAL).done)
                if count.total:
                    bar.expect(count.total)
                bar.advance(steps := count.done - shown)
                shown += steps
        self._is_awaited = False
        return future.result()
