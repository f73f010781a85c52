"""An executor whose shards live on Dask workers.

Each worker holds its shards in an actor, because Dask never moves, copies or spills an actor, and
drops it when the client disconnects. Steps go straight to the actors, since the scheduler's
overhead for a task is longer than most steps.
"""

import asyncio
import io
import pickle
import platform
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, wait
from contextlib import suppress
from importlib.metadata import version
from typing import Any, TypeVar

import cloudpickle
import numpy as np
from distributed.protocol import to_serialize

from taglore.errors import ResourceError
from taglore.kernels.state import Counts
from taglore.runtime.executor import Threads
from taglore.runtime.memory import as_size

Result = TypeVar("Result")

_POLL_INTERVAL = 0.5  # seconds
_COPIES_IN_TRANSIT = 2
_FEWEST_CELLS = 2**12


class WorkerLostError(Exception):
    """A worker and its shards are gone. The argument is the worker's address."""


class Workers:
    """`described` is the scheduler's information on each worker, by address."""

    def __init__(self, client: Any, described: dict[str, Any]) -> None:
        self._client = client
        self._threads = {address: described[address]["nthreads"] for address in sorted(described)}
        self._memory = {address: own["memory_limit"] or 0 for address, own in described.items()}
        # Every worker gets one shard before any gets a second, and so on up to its threads.
        self._assignment = [
            address
            for turn in range(max(self._threads.values()))
            for address, count in self._threads.items()
            if turn < count
        ]
        self._actors: dict[str, Any] = {}
        self.n_threads, self.bytes_moved = len(self._assignment), 0

    def hold(self, shards: Sequence[Any]) -> None:
        if not self._actors:
            self._start_actors()
        places = self._places(len(shards))
        for address in self._actors:  # one at a time, so that there is only one copy here
            payload = cloudpickle.dumps([shards[place] for place in places.get(address, ())])
            needed, limit = _COPIES_IN_TRANSIT * len(payload), self._memory[address]
            if 0 < limit < needed:
                raise ResourceError(
                    f"The worker at {address} needs {as_size(needed)} of memory, and its limit is "
                    f"{as_size(limit)}. Use larger or more workers, or fewer chains."
                )
            self._call("hold", {address: payload})

    def map(self, step: Callable[[Any, Any], Result], messages: Sequence[Any]) -> list[Result]:
        places = self._places(len(messages))
        # One pickle for each worker, so that a message for all of its shards travels once.
        payloads = {
            address: serialize((step, [messages[place] for place in own]))
            for address, own in places.items()
        }
        results: list[Any] = [None] * len(messages)
        for own, replies in zip(places.values(), self._call("map", payloads), strict=True):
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
            places.setdefault(self._assignment[place % len(self._assignment)], []).append(place)
        return places

    def _start_actors(self) -> None:
        def start(function: Any, address: str, *arguments: Any, **options: Any) -> Any:
            return self._client.submit(
                function, *arguments, workers=[address], pure=False, **options
            )

        # Check versions first: a worker without taglore could not even unpickle the actor.
        check, expected = _version_check()
        self._await_tasks({address: start(check, address, expected) for address in self._threads})
        for address, threads in self._threads.items():
            self._actors[address] = start(_ShardActor, address, threads, actor=True)
        self._await_tasks(self._actors)

    def _await_tasks(self, tasks: dict[str, Any]) -> None:
        for address, task in tasks.items():
            while not task.done():
                with suppress(TimeoutError):
                    task.exception(timeout=_POLL_INTERVAL)
                self._check_alive()
            if task.status == "error":
                raise ResourceError(f"Cannot use the worker at {address}: {task.exception()}")

    def _call(self, method: str, payloads: dict[str, bytes]) -> list[Any]:
        loop = self._client.loop.asyncio_loop
        calls = [
            asyncio.run_coroutine_threadsafe(self._send(address, method, payload), loop)
            for address, payload in payloads.items()
        ]
        try:
            while True:
                done, waiting = wait(calls, _POLL_INTERVAL, FIRST_EXCEPTION)
                for call in done:
                    call.result()
                if not waiting:
                    break
                self._check_alive()  # a machine that hangs closes no connection
        finally:
            for call in calls:
                call.cancel()
        replies = [call.result() for call in calls]
        self.bytes_moved += sum(map(len, (*payloads.values(), *replies)))
        return [pickle.loads(reply) for reply in replies]

    async def _send(self, address: str, method: str, payload: bytes) -> bytes:
        """Call an actor as `distributed.Actor` does, but without hanging if its worker is lost."""
        call = {"function": method, "actor": self._actors[address].key, "kwargs": {}}
        call["args"] = [to_serialize(payload)]
        try:
            if self._client.direct_to_workers is False:
                message = {"op": "actor_execute", **call}
                reply = await self._client.scheduler.proxy(worker=address, msg=message)
            else:
                reply = await self._client.rpc(address).actor_execute(**call)
        except (OSError, KeyError) as error:  # KeyError: a new worker has the same address
            raise WorkerLostError(address) from error
        if reply["status"] != "OK":
            raise reply["exception"]
        return reply["result"]

    def _check_alive(self) -> None:
        present = live_workers(self._client) or {}
        for address in self._threads:
            if address not in present:
                raise WorkerLostError(address)


def live_workers(client: Any) -> dict[str, Any] | None:
    """Return the workers by address, or None if the scheduler is unreachable."""
    with suppress(OSError):
        if client.status == "running":
            return client.scheduler_info(n_workers=-1)["workers"]
    return None


class _ShardActor:
    """The Dask actor that holds one worker's shards."""

    def __init__(self, threads: int) -> None:
        import scipy.linalg  # noqa: F401  (loads SciPy's BLAS for threadpoolctl to find)
        from threadpoolctl import ThreadpoolController

        self._threads, self._blas = Threads(threads), ThreadpoolController()

    def hold(self, payload: bytes) -> bytes:
        self._threads.hold([])
        self._threads.hold(pickle.loads(payload))
        return pickle.dumps(None)

    def map(self, payload: bytes) -> bytes:
        with self._blas.limit(limits=1):
            return serialize(self._threads.map(*pickle.loads(payload)))


def _version_check() -> tuple[Callable[[str], None], str]:
    """Return a check and its argument. It is a closure so that cloudpickle sends it by value."""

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


def serialize(message: Any) -> bytes:
    """Pickle a message, sending only the non-zero cells of its sparse count tables."""
    _Packer(payload := io.BytesIO(), protocol=5).dump(message)
    return payload.getvalue()


class _Packer(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        is_counts = isinstance(value, np.ndarray) and value.dtype in (np.uint16, np.uint32)
        if is_counts and value.size >= _FEWEST_CELLS:
            is_filled = (cells := value.ravel()) != 0
            if 2 * (n_filled := int(np.count_nonzero(is_filled))) < len(cells):
                return _unpacked, (value.shape, *_packed(cells, is_filled, n_filled))
        return NotImplemented


def _packed(cells: Counts, is_filled: Any, n_filled: int) -> tuple[Any, ...]:
    from taglore.kernels.tallies import gather_filled

    bits = np.packbits(is_filled, bitorder="little")
    filled = np.pad(bits, (0, -len(bits) % 8)).view("<u8")
    small, large = np.empty(n_filled, np.uint8), np.empty(n_filled, cells.dtype)
    return filled, small, large[: gather_filled(cells, filled, small, large)]


def _unpacked(shape: tuple[int, ...], filled: Any, small: Any, large: Counts) -> Counts:
    from taglore.kernels.tallies import scatter_filled

    table = np.zeros(shape, large.dtype)
    scatter_filled(table.ravel(), filled, small, large)
    return table
