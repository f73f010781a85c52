"""An executor whose shards live on Dask workers.

Each worker has an actor, since Dask never moves, copies or spills one, and drops it when the client
goes away. Steps are sent straight to the actors: a task through the scheduler would take longer
than most of them do.
"""

import asyncio
import pickle
import platform
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, wait
from contextlib import suppress
from importlib.metadata import version
from typing import Any, TypeVar

import cloudpickle
from distributed.protocol import to_serialize

from taglore.errors import ResourceError
from taglore.runtime.executor import Threads
from taglore.runtime.memory import as_size
from taglore.runtime.serialization import parcel_of

Result = TypeVar("Result")

_ROLL_CALL = 0.5  # seconds
_COPIES_IN_TRANSIT = 2


class WorkerLostError(Exception):
    """Its shards are gone. The argument is its address."""


class Workers:
    """`described` is what the scheduler says of each worker, by address."""

    def __init__(self, client: Any, described: dict[str, Any]) -> None:
        self._client = client
        self._threads = {address: described[address]["nthreads"] for address in sorted(described)}
        self._memory = {address: own["memory_limit"] or 0 for address, own in described.items()}
        # Every worker gets one shard before any gets a second, and so on up to its threads.
        self._turns = [
            address
            for turn in range(max(self._threads.values()))
            for address, count in self._threads.items()
            if turn < count
        ]
        self._actors: dict[str, Any] = {}
        self.n_threads, self.bytes_moved = len(self._turns), 0

    def hold(self, shards: Sequence[Any]) -> None:
        if not self._actors:
            self._start_actors()
        places = self._places(len(shards))
        for address in self._actors:  # one at a time, so that there is only one copy here
            parcel = cloudpickle.dumps([shards[place] for place in places.get(address, ())])
            if 0 < self._memory[address] < _COPIES_IN_TRANSIT * len(parcel):
                raise ResourceError(
                    f"The worker at {address} needs {as_size(_COPIES_IN_TRANSIT * len(parcel))} of "
                    f"memory, and its limit is {as_size(self._memory[address])}. Use larger or "
                    "more workers, or fewer chains."
                )
            self._call("hold", {address: parcel})

    def map(self, step: Callable[[Any, Any], Result], messages: Sequence[Any]) -> list[Result]:
        places = self._places(len(messages))
        # One pickle for each worker, so that a message for all of its shards travels once.
        parcels = {
            address: parcel_of((step, [messages[place] for place in own]))
            for address, own in places.items()
        }
        results: list[Any] = [None] * len(messages)
        for own, replies in zip(places.values(), self._call("map", parcels), strict=True):
            for place, reply in zip(own, replies, strict=True):
                results[place] = reply
        return results

    def release(self) -> None:
        for actor in self._actors.values():
            actor.release()
        self._actors = {}

    def _places(self, n_shards: int) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place in range(n_shards):
            places.setdefault(self._turns[place % len(self._turns)], []).append(place)
        return places

    def _start_actors(self) -> None:
        def start(function: Any, address: str, *arguments: Any, **options: Any) -> Any:
            return self._client.submit(
                function, *arguments, workers=[address], pure=False, **options
            )

        # This comes first since a worker without taglore could not say what is wrong with an actor.
        check, expected = _check_of_versions()
        self._await_tasks({address: start(check, address, expected) for address in self._threads})
        for address, threads in self._threads.items():
            self._actors[address] = start(_Holder, address, threads, actor=True)
        self._await_tasks(self._actors)

    def _await_tasks(self, tasks: dict[str, Any]) -> None:
        for address, task in tasks.items():
            while not task.done():
                with suppress(TimeoutError):
                    task.exception(timeout=_ROLL_CALL)
                self._call_the_roll()
            if task.status == "error":
                raise ResourceError(f"Cannot use the worker at {address}: {task.exception()}")

    def _call(self, method: str, parcels: dict[str, bytes]) -> list[Any]:
        loop = self._client.loop.asyncio_loop
        calls = [
            asyncio.run_coroutine_threadsafe(self._send(address, method, parcel), loop)
            for address, parcel in parcels.items()
        ]
        try:
            while True:
                done, waiting = wait(calls, _ROLL_CALL, FIRST_EXCEPTION)
                for call in done:
                    call.result()
                if not waiting:
                    break
                self._call_the_roll()  # a machine that has gone silent closes no connection
        finally:
            for call in calls:
                call.cancel()
        replies = [call.result() for call in calls]
        self.bytes_moved += sum(map(len, (*parcels.values(), *replies)))
        return [pickle.loads(reply) for reply in replies]

    async def _send(self, address: str, method: str, parcel: bytes) -> bytes:
        """What `distributed.Actor` does, but that would wait for ever for a lost worker."""
        call = {"function": method, "actor": self._actors[address].key, "kwargs": {}}
        call["args"] = [to_serialize(parcel)]
        try:
            if self._client.direct_to_workers is False:
                message = {"op": "actor_execute", **call}
                reply = await self._client.scheduler.proxy(worker=address, msg=message)
            else:
                reply = await self._client.rpc(address).actor_execute(**call)
        except (OSError, KeyError) as error:  # the latter from its successor at the same address
            raise WorkerLostError(address) from error
        if reply["status"] != "OK":
            raise reply["exception"]
        return reply["result"]

    def _call_the_roll(self) -> None:
        present = roll_of(self._client) or {}
        for address in self._threads:
            if address not in present:
                raise WorkerLostError(address)


def roll_of(client: Any) -> dict[str, Any] | None:
    """The workers by address, or None if the scheduler is out of reach."""
    with suppress(OSError):
        if client.status == "running":
            return client.scheduler_info(n_workers=-1)["workers"]
    return None


class _Holder:
    """One worker's shards."""

    def __init__(self, threads: int) -> None:
        import scipy.linalg  # noqa: F401  (so that its BLAS is among those found)
        from threadpoolctl import ThreadpoolController

        self._threads, self._blas = Threads(threads), ThreadpoolController()

    def hold(self, parcel: bytes) -> bytes:
        self._threads.hold([])
        self._threads.hold(pickle.loads(parcel))
        return pickle.dumps(None)

    def map(self, parcel: bytes) -> bytes:
        with self._blas.limit(limits=1):
            return parcel_of(self._threads.map(*pickle.loads(parcel)))


def _check_of_versions() -> tuple[Callable[[str], None], str]:
    """A function that travels whole, as it is not named in a module; and what to give it."""

    def installed() -> str:
        try:
            from taglore import __version__
        except ImportError:
            return "no taglore"
        others = (f"{name} {version(name)}" for name in ("numba", "numpy", "scipy"))
        return f"taglore {__version__}, {', '.join(others)} on {platform.machine()}"

    def check(expected: str) -> None:
        if installed() != expected:
            raise RuntimeError(f"it has {installed()}, and needs {expected}.")

    return check, installed()
