"""The Dask actor that holds one worker's shards, and runs steps on them.

Dask never moves, copies or spills an actor, and drops it when the client disconnects. Its calls
also skip the scheduler's queue, whose overhead for a task is longer than most steps.
"""

import asyncio
import pickle
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

from taglore.errors import ResourceError
from taglore.runtime.executor import Outgoing, Sums, Threads, added
from taglore.runtime.serialization import serialize

POLL_INTERVAL = 0.5  # seconds

_NUMBER_BYTES = 8


class WorkerLostError(Exception):
    """A worker and its shards are gone. The argument is the worker's address."""


class ShardActor:
    """Its coroutines run on the worker's event loop, so it can receive while its shards work."""

    def __init__(self, name: str, address: str, threads: int) -> None:
        import scipy.linalg  # noqa: F401  (loads SciPy's BLAS for threadpoolctl to find)
        from threadpoolctl import ThreadpoolController

        self._address, self._threads = address, Threads(threads)
        self._blas, self._runner = ThreadpoolController(), ThreadPoolExecutor(1, "taglore")
        self._peers: dict[str, Any] = {}
        self._owners: list[str] = []  # the address of each place
        self._inbox: dict[int, list[memoryview]] = {}  # by the number of the call that sent it
        self.shards: dict[int, Any] = {}  # by place
        self._n_calls, self._bytes_sent, self._is_closed = 0, 0, False
        _ACTORS[name] = self

    def connect(self, peers: Mapping[str, Any]) -> None:
        self._peers = {address: peer.deliver for address, peer in peers.items()}

    async def call(self, message: bytes) -> bytes:
        """Dask takes a while over each argument, so a call's number leads its one message."""
        number, payload = _split(message)
        if number not in (0, self._n_calls):  # Dask made this actor anew, on a restarted worker
            raise WorkerLostError(self._address)
        self._n_calls, received = number + 1, self._inbox.pop(number - 1, [])
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._runner, self._run, payload, received)

    async def deliver(self, message: bytes) -> None:
        number, payload = _split(message)
        self._inbox.setdefault(number, []).append(payload)

    async def close(self) -> None:
        self._is_closed, self._peers, self._inbox, self.shards = True, {}, {}, {}
        self._threads.hold([])

    def hold(self, owners: list[str], payload: bytes) -> None:
        self._threads.hold([])
        self.shards.clear()
        self._inbox.clear()
        self._owners, self.shards = owners, pickle.loads(payload)
        self._threads.hold(list(self.shards.values()))

    def map(self, step: Callable[[Any, Any], Any], messages: list[Any]) -> list[Any]:
        return self._threads.map(step, messages)

    def exchange(self, step: Callable[[Any, Any], Outgoing], messages: list[Any]) -> Sums:
        receipts = []

        def sending(shard: Any, message: Any) -> Outgoing:
            """Send at once, so that the network works while the other shards do."""
            outgoing = step(shard, message)
            for place in outgoing.sent.keys() - self.shards.keys():
                peer, sent = self._owners[place], (place, outgoing.sent[place])
                payload = numbered(self._n_calls - 1, sent)
                receipts.append((peer, len(payload), self._peers[peer](payload)))
            return outgoing

        outgoing = self._threads.map(sending, messages)
        for one in outgoing:
            for place in one.sent.keys() & self.shards.keys():
                self.shards[place].receive(one.sent[place])
        for peer, size, receipt in receipts:
            self._await(peer, receipt)
            self._bytes_sent += size
        return added(one.sums for one in outgoing)

    def _run(self, payload: memoryview, received: list[memoryview]) -> bytes:
        """Returns the method's result, and how many bytes it sent to other workers."""
        while received:
            place, sent = pickle.loads(received.pop())
            self.shards[place].receive(sent)
        self._bytes_sent, (method, *arguments) = 0, pickle.loads(payload)
        try:
            with self._blas.limit(limits=1):
                return serialize((getattr(self, method)(*arguments), self._bytes_sent))
        except OSError as error:  # which the caller would take for a lost connection
            raise ResourceError(f"The worker at {self._address} failed: {error}.") from error

    def _await(self, peer: str, receipt: Any) -> None:
        """A peer that hangs closes no connection, but the caller notices and closes this actor."""
        with suppress(OSError):
            while not self._is_closed:
                with suppress(TimeoutError):
                    return receipt.result(timeout=POLL_INTERVAL)
        raise WorkerLostError(peer)


def numbered(number: int, message: Any) -> bytes:
    return number.to_bytes(_NUMBER_BYTES) + serialize(message)


def _split(message: bytes) -> tuple[int, memoryview]:
    return int.from_bytes(message[:_NUMBER_BYTES]), memoryview(message)[_NUMBER_BYTES:]


_ACTORS: WeakValueDictionary[str, ShardActor] = WeakValueDictionary()


def load(name: str, place: int, step: Callable[[Any, Any], None], result: Any) -> None:
    """A task that runs a step on one of this process's shards, with another task's result."""
    step(_ACTORS[name].shards[place], result)
