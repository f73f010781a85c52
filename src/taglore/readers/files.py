"""`File`, a named source of bytes, and the limits on what is read from one."""

import io
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from taglore.errors import DataError

# These limits are far above real use, and are stated in docs/files.md.
MAX_FIELD_BYTES = 2**24
MAX_NESTING = 100  # of JSON values, XML elements, bookmark folders and BibTeX braces
MAX_ARCHIVE_DEPTH = 4
MAX_SHEET_CELLS = 10**8
_MIN_BUDGET = 2**29
_MAX_RATIO = 100

_HEAD_BYTES = 2**16  # enough to recognise a format
_CHUNK = 2**24
_COMPRESSED_SUFFIXES = (".gz", ".xz", ".bz2", ".tgz")
_READ_ERRORS = (
    *(OSError, EOFError, ValueError, RuntimeError, OverflowError),
    *(zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError),
)


def too_long(where: str) -> DataError:
    return DataError(f"{where}: a field is longer than the limit of {MAX_FIELD_BYTES >> 20} MiB.")


def too_deep(where: str) -> DataError:
    return DataError(f"{where} is nested deeper than the limit of {MAX_NESTING} levels.")


class UnpackBudget:
    """Limits the total size to which a file and everything inside it may be unpacked."""

    def __init__(self, name: str, packed_size: int) -> None:
        self._name, self._spent = name, 0
        self._total = max(_MIN_BUDGET, _MAX_RATIO * packed_size)

    def spend(self, n_bytes: float) -> None:
        self._spent += int(n_bytes)
        if self._spent > self._total:
            raise DataError(
                f"{self._name} unpacks to more than the limit, which is {_MIN_BUDGET >> 20} MiB or "
                f"{_MAX_RATIO} times its size. If you trust it, unpack it or save it as CSV."
            )


@dataclass(frozen=True, eq=False)
class File:
    """A named source of bytes, which is read only when needed."""

    name: str  # for messages
    opener: Callable[[], AbstractContextManager[IO[bytes]]]
    budget: UnpackBudget
    is_explicit: bool  # whether the user named it, as opposed to its folder or archive
    is_compressed: bool = False
    path: Path | None = field(default=None, kw_only=True)  # if it lies in a folder on disk

    @classmethod
    def at(cls, path: Path, *, is_explicit: bool) -> "File":
        name = printable(str(path))
        with as_data_error(name):
            if not path.is_file():  # a pipe can be read only once
                return cls.of(name, path.read_bytes())
            budget = UnpackBudget(name, path.stat().st_size)
        return cls(name, lambda: path.open("rb"), budget, is_explicit, path=path)

    @classmethod
    def of(cls, name: str, content: bytes) -> "File":
        return cls(name, partial(io.BytesIO, content), UnpackBudget(name, len(content)), True)

    @property
    def logical_path(self) -> PurePosixPath:
        """The path without a compression suffix such as `.gz`."""
        path = PurePosixPath(self.name.replace(os.sep, "/"))
        return path.with_suffix("") if path.suffix.lower() in _COMPRESSED_SUFFIXES else path

    @cached_property
    def head(self) -> bytes:
        with as_data_error(self.name), self.opener() as stream:
            return stream.read(_HEAD_BYTES)

    def read(self) -> bytes:
        return b"".join(self.chunks(_CHUNK if self.is_compressed else -1))

    def chunks(self, size: int) -> Iterator[bytes]:
        with as_data_error(self.name), self.opener() as stream:
            while chunk := stream.read(size):
                self.budget.spend(len(chunk) * self.is_compressed)
                yield chunk

    def location(self) -> Path | io.BytesIO:
        """For an archive's reader. A folder's files are loaded, or they would all stay open."""
        is_on_disk = self.is_explicit and not self.is_compressed
        return self.path if self.path and is_on_disk else io.BytesIO(self.read())

    @cached_property
    def archive(self) -> zipfile.ZipFile | None:
        if not self.head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            return None
        with as_data_error(self.name):
            archive = zipfile.ZipFile(self.location())
        # `zipfile` never returns more bytes than an entry declares.
        self.budget.spend(sum(entry.file_size for entry in archive.infolist()))
        return archive

    def members(self, pattern: str) -> list["File"]:
        """Returns the members of a zip file whose names match the pattern."""
        if (archive := self.archive) is None:
            return []
        return [
            self.member(entry.filename, partial(archive.open, entry))
            for entry in archive.infolist()
            if re.fullmatch(pattern, entry.filename)
        ]

    def member(self, name: str, opener: Callable[[], Any]) -> "File":
        return File(f"{self.name}/{printable(name)}", opener, self.budget, is_explicit=False)


def printable(name: str) -> str:
    """Replaces any bytes in a file name that are not valid UTF-8."""
    return name.encode(errors="replace").decode()


@contextmanager
def as_data_error(name: str) -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except FileNotFoundError:
        raise DataError(f"There is no file or folder at {name}.") from None
    except _READ_ERRORS as error:
        cause = getattr(error, "strerror", None) or f"it is damaged ({str(error).rstrip('.')})"
        raise DataError(f"Cannot read {name}: {cause}.") from None
