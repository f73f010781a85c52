"""Replacing a file in one step, so that a failure leaves the old one as it was."""

import glob
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block ends well. Raises `OSError`."""
    if path.exists() and not path.is_file():  # such as /dev/stdout, which must stay what it is
        with path.open("wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(path: Path, before: float) -> None:
    """Those that killed processes left, the last write to which was before a time."""
    target = Path(os.path.realpath(path))
    for draft in target.parent.glob(f".{glob.escape(target.name[:100])}.{'[0-9a-f]' * 8}.part"):
        with suppress(OSError):
            if draft.stat().st_mtime < before:
                draft.unlink()


def stamp(path: Path) -> tuple[int, ...] | None:
    """What changes when a file does, starting with the time of that in nanoseconds."""
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_mtime_ns, found.st_ctime_ns, found.st_size, found.st_ino


def why_unwritable(path: Path) -> str | None:
    """What would stop `replacing`, so that it can be said before a long computation."""
    if os.path.isdir(path):
        return "it is a folder"
    if os.path.exists(path) and not os.path.isfile(path):
        return None
    folder = os.path.dirname(os.path.realpath(path))
    if not os.path.isdir(folder):
        return f"there is no folder {path.parent}"
    return None if os.access(folder, os.W_OK) else f"the folder {path.parent} is read-only"
