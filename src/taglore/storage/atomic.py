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
    if is_stream(path):
        with path.open("wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    token = secrets.token_hex(4)
    draft = target.with_name(f".{target.name[:100]}.{token}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    try:
        draft.replace(target)
    except OSError as error:  # as on Windows, while the target is open
        with suppress(OSError):  # a name that `remove_temp_files` spares
            draft = draft.rename(target.with_stem(f"{target.stem[:100]}-{token}"))
        raise OSError(error.errno, f"{error.strerror}. The new file is kept as {draft}") from error


def is_stream(path: Path) -> bool:
    """Such as /dev/stdout, which is written to and not replaced."""
    return os.path.exists(path) and not os.path.isfile(path)


def remove_temp_files(path: Path) -> None:
    """Those that killed processes left. The caller holds the file's lock."""
    target = Path(os.path.realpath(path))
    for draft in target.parent.glob(f".{glob.escape(target.name[:100])}.{'[0-9a-f]' * 8}.part"):
        with suppress(OSError):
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
    if is_stream(path):
        return None
    folder = os.path.dirname(os.path.realpath(path))
    if not os.path.isdir(folder):
        return f"there is no folder {path.parent}"
    return None if os.access(folder, os.W_OK) else f"the folder {path.parent} is read-only"
