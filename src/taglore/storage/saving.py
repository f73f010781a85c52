"""Saving a model under a lock, so that no other writer's change is lost. Reading needs no lock."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from taglore import _checks
from taglore.errors import ModelFileError
from taglore.storage import archive
from taglore.storage.atomic import is_stream, stamp, why_unwritable

Versions = dict[str, tuple[int, ...] | None]  # by a file's real path


@contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[None]:
    """Holds a model file's lock, waiting for it if need be. It is re-entrant within a thread."""
    from filelock import FileLock, Timeout  # slow to import, and a question does not need it

    if cause := why_unwritable(_checks.path(path)):
        raise ModelFileError(f"Cannot write {path}: {cause}.")
    with ExitStack() as stack:
        if not is_stream(Path(path)):
            target = Path(os.path.realpath(path))
            # The lock file stays, so other accounts that write the model must be able to open it.
            name = target.with_name(f".{target.name[:100]}.lock")
            lock = FileLock(name, mode=0o666, is_singleton=True)
            try:
                stack.enter_context(lock.acquire(blocking=False))
            except Timeout:
                logging.getLogger("taglore").warning("Waiting for another writer of %s.", path)
                stack.enter_context(lock)
            except OSError as error:
                raise ModelFileError(f"Cannot lock {name}: {error.strerror}.") from None
        yield


def version_of(path: str | os.PathLike[str]) -> Versions:
    """Returns a file's mtime and size, which a change of permissions or links does not alter."""
    found = stamp(_checks.path(path))
    return {os.path.realpath(path): found and found[::2]}


def save(path: str | os.PathLike[str], state: dict[str, Any], origin: Versions) -> Versions:
    """Write, unless the file is no longer the version in `origin` that `state` was made from."""
    with locked(path):
        ((name, now),) = version_of(path).items()
        if now and now != origin.get(name, now):
            raise ModelFileError(
                f"{path} was changed in the meantime, and that would be undone. Start again from "
                "the file as it is now, or write another."
            )
        archive.write(path, state)
        return version_of(path)
