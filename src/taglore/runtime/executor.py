"""Where shards live and steps run."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, Protocol, TypeVar

from taglore import _checks

Result = TypeVar("Result")


class Executor(Protocol):
    """Holds shards, and runs a step on each.

    A step is a module-level function of a shard and a message. It may change its shard, and
    returns everything else that it changed, so shards could as well live in other processes.
    """

    def hold(self, shards: Sequence[Any]) -> None:
        """Take over these shards, in place of any held before."""

    def map(self, step: Callable[[Any, Any], Result], messages: Sequence[Any]) -> list[Result]:
        """`step(shard, message)` for each shard, in shard order."""


class Threads:
    """An executor in this process. The calling thread works too, which saves it a wake-up."""

    def __init__(self, threads: int | None) -> None:
        self._count = thread_count(threads)
        self._pool = ThreadPoolExecutor(self._count, thread_name_prefix="taglore")
        self._shards: Sequence[Any] = ()

    def __enter__(self) -> "Threads":
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown()
        self._shards = ()

    def hold(self, shards: Sequence[Any]) -> None:
        self._shards = shards

    def map(self, step: Callable[[Any, Any], Result], messages: Sequence[Any]) -> list[Result]:
        results: list[Any] = [None] * len(messages)
        waiting = list(reversed(range(len(messages))))

        def work() -> None:
            while True:
                try:
                    index = waiting.pop()
                except IndexError:
                    return
                results[index] = step(self._shards[index], messages[index])

        helpers = [self._pool.submit(work) for _ in range(min(self._count, len(messages)) - 1)]
        try:
            work()
        except BaseException:
            waiting.clear()
            wait(helpers)
            raise
        for helper in helpers:
            helper.result()
        return results


def in_threads(
    function: Callable[[Any], Result], arguments: Iterable[Any], threads: int | None
) -> Iterator[Result]:
    """`map`, with only as many results waiting as there are threads."""
    count = thread_count(threads)
    with ThreadPoolExecutor(count, thread_name_prefix="taglore") as pool:
        waiting: deque[Future[Result]] = deque()
        for argument in arguments:
            waiting.append(pool.submit(function, argument))
            if len(waiting) > count:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def thread_count(threads: int | None) -> int:
    """The threads asked for, or else one for each core that the process or its container has."""
    if threads is not None:
        return _checks.whole_number("threads", threads, least=1)
    from joblib import cpu_count  # slow to import, and a single question has no need of it

    return cpu_count()
