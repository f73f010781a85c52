"""An executor whose shards live on Dask workers, and which also runs tasks on them."""

import os
import pickle
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import version
from typing import Any, TypeVar

import cloudpickle
import numpy as np
from distributed import KilledWorker

from taglore.errors import ResourceError
from taglore.runtime.actor import POLL_INTERVAL, ShardActor, WorkerLostError, load, numbered
from taglore.runtime.checkpoint import Checkpoint, Folder, SharedStorage
from taglore.runtime.executor import Outgoing, Sums, added
from taglore.runtime.memory import as_size

Result = TypeVar("Result")

_COPIES_IN_TRANSIT = 2


class Workers:
    """`described` is the scheduler's information on each worker, by address."""

    def __init__(self, client: Any, described: dict[str, Any]) -> None:
        self.client, self._name = client, secrets.token_hex(8)
        self._threads = {address: described[address]["nthreads"] for address in sorted(described)}
        self._memory = {address: own["memory_limit"] or 0 for address, own in described.items()}
        self._tasks: dict[str, Any] = {}  # whose results are the actors
        self._actors: dict[str, Any] = {}
        self._places: dict[str, range] = {}
        self.n_threads, self._n_calls = sum(self._threads.values()), 0  # since the last `hold`
        self.bytes_moved = self.bytes_between_workers = 0

    def start(self) -> None:
        # Check versions first: a worker without taglore could not even unpickle the actor.
        check, expected = _version_check()
        self._await_own({one: self._submit(one, check, expected) for one in self._threads})
        for address, threads in self._threads.items():
            arguments = self._name + address, address, threads
            self._tasks[address] = self._submit(address, ShardActor, *arguments, actor=True)
        self._await_own(self._tasks)
        with self.client.as_current():  # or an actor would call through the default client
            self._actors = {address: task.result() for address, task in self._tasks.items()}
        for address, actor in self._actors.items():
            peers = {other: peer for other, peer in self._actors.items() if other != address}
            with _reaching(address):
                reply = actor.connect(peers)
            self._result(address, reply)

    def reserve(self, n_bytes: float) -> None:
        """Refuse work whose share of `n_bytes` would not fit on some worker."""
        for address, threads in self._threads.items():
            self._check_room(address, n_bytes * threads / self.n_threads)

    def hold(self, shards: Sequence[Any]) -> None:
        """Neighbours stay together, so that little of what they pass on crosses the network."""
        ends = np.cumsum([0, *self._threads.values()]) * len(shards) / self.n_threads
        spans = map(range, *(np.ceil(edges).astype(int) for edges in (ends[:-1], ends[1:])))
        self._places = dict(zip(self._threads, spans, strict=True))
        owners = [address for address, places in self._places.items() for _ in places]
        for address, places in self._places.items():  # in turn, so that there is one copy here
            payload = cloudpickle.dumps({place: shards[place] for place in places})
            self._check_room(address, _COPIES_IN_TRANSIT * len(payload))
            self._n_calls = 0
            self._call({address: ("hold", owners, payload)})

    def map(self, step: Callable[[Any, Any], Result], messages: Sequence[Any]) -> list[Result]:
        return [reply for replies in self._step("map", step, messages) for reply in replies]

    def exchange(self, step: Callable[[Any, Any], Outgoing], messages: Sequence[Any]) -> Sums:
        return added(self._step("exchange", step, messages))

    def load(self, step: Callable[[Any, Any], None], inputs: Sequence[Any]) -> None:
        """Run `step(shard, input)` on each shard, for inputs that Dask computes.

        Shards take the `inputs` in rotation. Each input is freed once its shards have had it.
        """
        results = self.client.compute(list(inputs))
        tasks = [
            self._submit(address, load, self._name + address, n, step, results[n % len(results)])
            for address, places in self._places.items()
            for n in places
        ]
        del results
        self.wait(tasks)

    def compute(self, work: Any) -> Any:
        """The result of a Dask collection."""
        self.wait([task := self.client.compute(work)])
        return task.result()

    def each(self, function: Callable[[Any], Result], arguments: Sequence[Any]) -> list[Result]:
        """A task for each argument, on any worker."""
        self.wait(tasks := [self.client.submit(function, one, pure=False) for one in arguments])
        return [task.result() for task in tasks]

    def shared_storage(self, checkpoint: Checkpoint) -> SharedStorage | None:
        """The checkpoint's folder, if it has one and every worker can write there."""
        if not isinstance(folder := checkpoint.store, Folder):
            return None
        path = folder.path_of(folder.new_parts("probe"))
        tasks = [self._submit(address, os.access, path, os.W_OK) for address in self._threads]
        try:
            self.wait(tasks)
        finally:
            os.rmdir(path)
        return SharedStorage(folder, checkpoint.name) if all(t.result() for t in tasks) else None

    def broadcast(self, value: Any) -> Any:
        """Send a large argument of many tasks to each worker once, and return its future."""
        with _reaching("one of its addresses"):
            return self.client.scatter([value], broadcast=True, hash=False)[0]

    def wait(self, tasks: Sequence[Any]) -> None:
        """Raise the first error among the tasks, or `WorkerLostError`."""
        for task in tasks:
            while not task.done():
                with suppress(TimeoutError):
                    task.exception(timeout=POLL_INTERVAL)
                self._check_alive()
            if task.status != "finished":
                self._check_alive()
                if isinstance(error := task.exception(), KilledWorker):
                    raise WorkerLostError(error.last_worker.address)
                raise error

    def release(self) -> None:
        for actor in self._actors.values():
            with suppress(OSError, RuntimeError):  # its worker is lost
                actor.close().result(timeout=POLL_INTERVAL)
        if live_workers(self.client) is not None:
            self.client.cancel([*self._tasks.values()])  # or the actors' own futures keep them
        self._actors, self._tasks = {}, {}

    def _submit(self, address: str, function: Any, *arguments: Any, **options: Any) -> Any:
        return self.client.submit(function, *arguments, workers=[address], pure=False, **options)

    def _await_own(self, tasks: dict[str, Any]) -> None:
        for address, task in tasks.items():
            try:
                self.wait([task])
            except (RuntimeError, ImportError) as error:
                raise ResourceError(f"Cannot use the worker at {address}: {error}") from None

    def _check_room(self, address: str, needed: float) -> None:
        if 0 < (limit := self._memory[address]) < needed:
            raise ResourceError(
                f"The worker at {address} needs {as_size(needed)} of memory, and its limit is "
                f"{as_size(limit)}. Use larger or more workers, or fewer chains."
            )

    def _step(self, method: str, step: Any, messages: Sequence[Any]) -> list[Any]:
        # One pickle for each worker, so that a message for all of its shards travels once.
        own = {address: messages[p.start : p.stop] for address, p in self._places.items()}
        return self._call({address: (method, step, own[address]) for address in own})

    def _call(self, calls: dict[str, tuple[Any, ...]]) -> list[Any]:
        """Each is the name of an actor's method, and its arguments."""
        replies, results = {}, []
        for address, call in calls.items():
            message = numbered(self._n_calls, call)
            self.bytes_moved += len(message)
            with _reaching(address):
                replies[address] = self._actors[address].call(message)
        self._n_calls += 1
        for address in calls:
            result, n_sent = pickle.loads(reply := self._result(address, replies.pop(address)))
            self.bytes_moved += len(reply)
            self.bytes_between_workers += n_sent
            results.append(result)
        return results

    def _result(self, address: str, reply: Any) -> Any:
        while True:
            try:
                return reply.result(timeout=POLL_INTERVAL)
            except TimeoutError:
                self._check_alive()  # a machine that hangs closes no connection
            except OSError as error:
                raise WorkerLostError(address) from error

    def _check_alive(self) -> None:
        present = live_workers(self.client) or {}
        for address in self._threads:
            is_lost = address in self._actors and self._tasks[address].status != "finished"
            if is_lost or address not in present:
                raise WorkerLostError(address)


@contextmanager
def _reaching(address: str) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError) as error:  # Dask's, for an actor that it knows to be lost
        raise WorkerLostError(address) from error


def live_workers(client: Any) -> dict[str, Any] | None:
    """Return the workers by address, or None if the scheduler is unreachable."""
    with suppress(OSError):
        if client.status == "running":
            return client.scheduler_info(n_workers=-1)["workers"]
    return None


def _version_check() -> tuple[Callable[[str], None], str]:
    """Return a check and its argument. It is a closure so that cloudpickle sends it by value."""

    def installed() -> str:
        try:
            from taglore import __version__
        except ImportError:
            return "no taglore"
        others = (f"{name} {version(name)}" for name in ("numba", "numpy", "scipy"))
        return f"taglore {__version__}, {', '.join(others)}"

    def check(expected: str) -> None:
        if installed() != expected:
            raise RuntimeError(f"it has {installed()}, and needs {expected}.")

    return check, installed()
