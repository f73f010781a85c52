"""Checkpoints: saved training states, from which an interrupted run resumes."""

import copy
import json
import os
import platform
import secrets
import shutil
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, Self

from taglore._version import __version__
from taglore.data.encoded import digest
from taglore.errors import ModelFileError
from taglore.runtime.progress import log
from taglore.storage import archive
from taglore.storage.atomic import replacing, why_unwritable
from taglore.storage.checkpoint_folder import SUFFIX, digests_of, remove_runs, run_in, runs_in

State = dict[str, Any]

ROWS = "the rows"  # the key of the data's digest in a run's identity
LEAST_INTERVAL = 10.0  # seconds
WORK_PER_SAVE = 30  # so that saving takes a thirtieth of a run at most

_KINDS = "data", "settings", "versions of taglore or its libraries"  # how two runs can differ
_IDENTITY, _PARTS = "identity.json", ".parts"
_LIBRARIES = ("numba", "numpy", "polars", "scikit-learn", "scipy")


class MemoryStore:
    """Saved states by name, kept in memory so that a run can survive a lost worker."""

    def __init__(self) -> None:
        self._states: dict[str, State] = {}
        self.n_saved, self.next_due = 0, time.monotonic() + LEAST_INTERVAL
        self.lock = threading.Lock()  # a save removes unfinished files, so two must not overlap

    def get(self, name: str) -> State | None:
        return copy.deepcopy(self._states.get(name))

    def put(self, name: str, state: Callable[[], State]) -> None:
        self._states[name] = copy.deepcopy(state())
        self.n_saved += 1


class Folder(MemoryStore):
    """Saved states in files, in a subfolder that is named by the run's identity."""

    def __init__(self, path: Path, data: State, settings: State, *, resume: bool) -> None:
        super().__init__()
        if os.path.exists(path) and not os.path.isdir(path):
            raise ModelFileError(f"Cannot keep a checkpoint in {path}: it is not a folder.")
        if cause := why_unwritable(path / "any" if os.path.isdir(path) else path):
            raise ModelFileError(f"Cannot keep a checkpoint in {path}: {cause}.")
        versions = {"taglore": __version__, "the processor": platform.machine()}
        versions["the file format"] = str(archive.FORMAT_VERSION)
        identity = data, settings, versions | {name: version(name) for name in _LIBRARIES}
        self._identity = [{name: _brief(value) for name, value in p.items()} for p in identity]
        self._own = run_in(path, [digest(part) for part in identity])
        self._latest_parts = ""
        self._has_failed, runs = False, runs_in(path)
        if self._own in runs:
            with suppress(OSError):
                self._own.touch()  # the time marks it as the current run's
            log.info("Going on from the checkpoint in %s.", path)
        elif runs and resume:
            raise ModelFileError(
                f"The checkpoint in {path} is of {self._difference(runs)}. Give the same as "
                "before, or leave out resume to start over."
            )
        elif runs:
            log.info("Starting over: the checkpoint in %s is of %s.", path, self._difference(runs))
        elif resume:
            log.info("There is no checkpoint in %s, so this starts from the beginning.", path)

    def get(self, name: str) -> State | None:
        if not (file := self._own / f"{name}{SUFFIX}").exists():
            return None
        try:
            return archive.read(file)["state"]
        except ModelFileError:
            self.discard(name)
            return None

    def discard(self, name: str) -> None:
        log.warning("Part of the checkpoint is damaged, so that part is done again.")
        with suppress(OSError):
            (self._own / f"{name}{SUFFIX}").unlink()

    def put(self, name: str, state: Callable[[], State]) -> None:
        """A failed write keeps the previous state, and does not stop training."""
        parts_before = self._latest_parts
        try:
            self._own.mkdir(parents=True, exist_ok=True)
            if not (identity := self._own / _IDENTITY).exists():
                with replacing(identity) as file:
                    file.write(json.dumps(self._identity).encode())
            archive.write(self._own / f"{name}{SUFFIX}", {"state": state()})
            self.n_saved += 1
            for stale in (*self._own.glob(f"{name}-*{SUFFIX}"), *self._own.glob(".*.part")):
                stale.unlink(missing_ok=True)
            for stale in self._own.glob(f"{name}[-.]*{_PARTS}"):
                if not (stale.name == self._latest_parts and stale.name.startswith(f"{name}.")):
                    shutil.rmtree(stale, ignore_errors=True)
        except (OSError, ModelFileError) as error:
            if not self._has_failed:
                cause = getattr(error.__cause__ or error, "strerror", error)
                log.warning(
                    "Cannot write the checkpoint in %s: %s. Training goes on.",
                    self._own.parent,
                    cause,
                )
            self._has_failed = True
            if self._latest_parts != parts_before:  # which would keep a full disk full
                shutil.rmtree(self._own / self._latest_parts, ignore_errors=True)

    def new_parts(self, name: str) -> str:
        """Make a folder for workers' parts of a state. It goes when a later state is saved."""
        self._latest_parts = f"{name}.{secrets.token_hex(4)}{_PARTS}"
        (self._own / self._latest_parts).mkdir(parents=True)
        return self._latest_parts

    def path_of(self, parts: str) -> str:
        return os.path.abspath(self._own / parts)

    def remove(self) -> None:
        remove_runs(self._own.parent, only=self._own)

    def _difference(self, runs: list[Path]) -> str:
        """Describe how this run differs from the most similar saved run."""
        fewest: list[str] = min(map(self._differences, runs), key=len)
        return " and ".join(fewest)

    def _differences(self, run: Path) -> list[str]:
        try:
            theirs = json.loads((run / _IDENTITY).read_bytes())
        except (OSError, ValueError):
            theirs = [{}] * len(_KINDS)
        parts = zip(
            _KINDS, digests_of(self._own), digests_of(run), self._identity, theirs, strict=False
        )
        return [f"other {kind}{_changes(then, now)}" for kind, a, b, now, then in parts if a != b]


def _brief(value: Any) -> str:
    """Format a scalar as it is, and any other value as # and its digest."""
    is_plain = value is None or isinstance(value, str | Real)
    return str(value) if is_plain else f"#{digest(value)}"


def _changes(then: dict[str, str], now: dict[str, str]) -> str:
    changed = [name for name in now if then.get(name, now[name]) != now[name]]
    # Report only the cause: a model changes the settings, and a data setting changes the rows.
    changed = ["model"] if "model" in changed else [n for n in changed if n != ROWS] or changed
    described = [
        name
        if "#" in then[name] + now[name]
        else f"{name} was {then[name]}, and is now {now[name]}"
        for name in changed
    ]
    return f" ({'; '.join(described)})" if described else ""


class SharedStorage(NamedTuple):
    """Where workers write their parts of the state that has this name."""

    folder: Folder
    name: str

    def new_parts(self) -> str:
        return self.folder.new_parts(self.name)

    def path_of(self, parts: str) -> str:
        return self.folder.path_of(parts)

    def discard(self) -> None:
        self.folder.discard(self.name)


@dataclass(frozen=True)
class Checkpoint:
    """A named slot for one state, with nested slots `within` it. It needs a store to save."""

    store: MemoryStore | None = None
    name: str = "run"

    def within(self, *identity: Any) -> Self:
        return type(self)(self.store, f"{self.name}-{digest(identity)}") if self.store else self

    @property
    def is_due(self) -> bool:
        return self.store is not None and time.monotonic() >= self.store.next_due

    def get(self) -> State | None:
        return self.store.get(self.name) if self.store else None

    def put(self, state: Callable[[], State]) -> None:
        """Save a state, which supersedes those of the nested slots."""
        if self.store:
            with self.store.lock:
                started = time.monotonic()
                self.store.put(self.name, state)
            now = time.monotonic()
            self.store.next_due = now + max(LEAST_INTERVAL, WORK_PER_SAVE * (now - started))

    def once(self, compute: Callable[[], Any]) -> Any:
        """Return the saved result of `compute`, or else compute and save it."""
        if (state := self.get()) is None:
            state = {"value": compute()}
            self.put(state.copy)
        return state["value"]

    def remove(self) -> None:
        """Delete the whole run's files, once its result is saved."""
        if isinstance(self.store, Folder):
            self.store.remove()


NO_CHECKPOINT = Checkpoint()
