"""Replacing a file atomically, so that a failure leaves the old file intact."""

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
    """Yields a temporary file that replaces `path` if the block succeeds. Raises `OSError`."""
    if is_stream(path):
        with path.open("wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    token = secrets.token_hex(4)
    temp = target.with_name(f".{target.name[:100]}.{token}.part")
    try:
        with temp.open("xb") as file:
            if target.exists():
                shutil.copymode(target, temp)
            yield file
            file.flush()
            os.fsync(file.fileno())
    except BaseException:
        temp.unlink(missing_ok=True)
        raise
    try:
        temp.replace(target)
    except OSError as error:  # as on Windows, while the target is open
        with suppress(OSError):  # rename it, so that `remove_temp_files` does not delete it
            temp = temp.rename(target.with_stem(f"{target.stem[:100]}-{token}"))
        raise OSError(error.errno, f"{error.strerror}. The new file is kept as {temp}") from error


def is_stream(path: Path) -> bool:
    """Whether the path is a device or a pipe, such as /dev/stdout, which cannot be replaced."""
    return os.path.exists(path) and not os.path.isfile(path)


def remove_temp_files(path: Path) -> None:
    """Removes the temporary files of killed processes. The caller must hold the file's lock."""
    target = Path(os.path.realpath(path))
    for temp in target.parent.glob(f".{glob.escape(target.name[:100])}.{'[0-9a-f]' * 8}.part"):
        with suppress(OSError):
            temp.unlink()


def stamp(path: Path) -> tuple[int, ...] | None:
    """Returns a file's mtime in nanoseconds, ctime, size and inode, to detect any change."""
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_mtime_ns, found.st_ctime_ns, found.st_size, found.st_ino


def why_unwritable(path: Path) -> str | None:
    """Returns why `replacing` would fail, so that it can be reported before a long run."""
    if os.path.isdir(path):
        return "it is a folder"
    if is_stream(path):
        return None
    folder = os.path.dirname(os.path.realpath(path))
    if not os.path.isdir(folder):
        return f"there is no folder {path.parent}"
    return None if os.access(folder, os.W_OK) else f"the folder {path.parent} is read-only"
