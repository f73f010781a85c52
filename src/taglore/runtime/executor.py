"""Executors, which hold shards and run steps on them, and the seeded random streams."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from enum import IntEnum
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from taglore import _checks

Result = TypeVar("Result")
Sums = dict[Any, NDArray[Any]]  # arrays of integers, which add up the same in any order


class Outgoing(NamedTuple):
    """What a step of an exchange returns."""

    sums: Sums  # for the caller, who gets each key's sum over the shards
    sent: Mapping[int, Any]  # by the place of the shard whose `receive` gets it


class Executor(Protocol):
    """Holds shards, and runs a step on each.

    A step is a module-level function of a shard and a message. It may change its shard, but must
    return anything else that it changes, because shards may live in other processes.
    """

    def reserve(self, n_bytes: float) -> None:
        """Refuse shards that would take this much memory in all, if they cannot fit."""

    def hold(self, shards: Sequence[Any]) -> None:
        """Store these shards, replacing any that were held before."""

    def map(self, step: Callable[[Any, Any], Result], messages: Sequence[Any]) -> list[Result]:
        """Return `step(shard, message)` for each shard, in shard order."""

    def exchange(self, step: Callable[[Any, Any], Outgoing], messages: Sequence[Any]) -> Sums:
        """Run a step whose shards send to each other. They receive it before their next step."""


class Threads:
    """A thread-pool executor. The calling thread also runs steps, which saves a wake-up."""

    def __init__(self, threads: int | None) -> None:
        self._count = thread_count(threads)
        self._pool = ThreadPoolExecutor(self._count, thread_name_prefix="taglore")
        self._shards: Sequence[Any] = ()

    def __enter__(self) -> "Threads":
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown()
        self._shards = ()

    def reserve(self, n_bytes: float) -> None:
        """Do nothing: the runtime checks this process."""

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

    def exchange(self, step: Callable[[Any, Any], Outgoing], messages: Sequence[Any]) -> Sums:
        outgoing = self.map(step, messages)
        for one in outgoing:
            for place, payload in one.sent.items():
                self._shards[place].receive(payload)
        return added(one.sums for one in outgoing)


def added(terms: Iterable[Sums]) -> Sums:
    sums: Sums = {}
    for term in terms:
        sums |= {key: sums[key] + array if key in sums else array for key, array in term.items()}
    return sums


def in_threads(
    function: Callable[[Any], Result], arguments: Iterable[Any], threads: int | None
) -> Iterator[Result]:
    """A lazy, ordered `map` that buffers only about as many results as there are threads."""
    if (count := thread_count(threads)) == 1:
        yield from map(function, arguments)
        return
    with ThreadPoolExecutor(count, thread_name_prefix="taglore") as pool:
        waiting: deque[Future[Result]] = deque()
        for argument in arguments:
            waiting.append(pool.submit(function, argument))
            if len(waiting) > count:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def thread_count(threads: int | None) -> int:
    """Return `threads`, or by default the cores available to the process or its container."""
    if threads is not None:
        return _checks.whole_number("threads", threads, least=1)
    from joblib import cpu_count  # slow to import, and one query does not need it

    return cpu_count()


class Purpose(IntEnum):
    """What a random stream is for. The values are part of the seed, so they must not change."""

    DRAWS = 1
    PRIORS = 2
    INITIAL_TOPICS = 3
    INITIAL_INTERESTS = 4
    WEIGHTS = 5
    SPLIT_MERGE = 6
    HOLDOUT = 7
    UPDATING = 8
    INITIAL_WORD_TOPICS = 9


def seeds(seed: int, purpose: Purpose, *position: int) -> np.random.SeedSequence:
    """`position` is the chain, and any sweep or shard. It is never a thread."""
    return np.random.SeedSequence([seed, purpose, *position])


def stream(seed: int, purpose: Purpose, *position: int) -> np.random.Generator:
    return np.random.default_rng(seeds(seed, purpose, *position))


def key_from(random: np.random.Generator) -> np.uint64:
    """The name of a stream that a kernel generates for itself."""
    return np.uint64(random.bit_generator.random_raw())
