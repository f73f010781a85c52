"""Listing and opening the files in a source: a folder, an archive, a stream or a plain file."""

import bz2
import gzip
import io
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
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
_COMPRESSIONS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_COMPRESSED_SUFFIXES = (".gz", ".xz", ".bz2", ".tgz")
_DOCUMENT_MEMBERS = {"[Content_Types].xml", "mimetype", "xl/workbook.xml"}  # office documents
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
    opener: Callable[[], IO[bytes]]
    budget: UnpackBudget
    is_explicit: bool  # whether the user named it, as opposed to its folder or archive
    is_compressed: bool = False
    path: Path | None = field(default=None, kw_only=True)  # if it lies in a folder on disk

    @classmethod
    def at(cls, path: Path, *, is_explicit: bool) -> "File":
        name = printable(str(path))
        with _as_data_error(name):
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
        with _as_data_error(self.name), self.opener() as stream:
            return stream.read(_HEAD_BYTES)

    def read(self) -> bytes:
        with _as_data_error(self.name), self.opener() as stream:
            if not self.is_compressed:
                return stream.read()
            chunks = []
            while chunk := stream.read(_CHUNK):
                self.budget.spend(len(chunk))
                chunks.append(chunk)
            return b"".join(chunks)

    @cached_property
    def archive(self) -> zipfile.ZipFile | None:
        if not self.head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            return None
        with _as_data_error(self.name):
            archive = zipfile.ZipFile(io.BytesIO(self.read()))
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


def files_at(path: Path) -> Iterator[File]:
    if not path.is_dir():
        yield from unpacked(File.at(path, is_explicit=True))
        return
    with _as_data_error(str(path)):
        found = sorted(walk(path))
    for one in found:
        yield from unpacked(File.at(one, is_explicit=False))


def unpacked(file: File, depth: int = 0) -> Iterator[File]:
    # A model file is a zip, but its tables are not meant to be read as data.
    if file.logical_path.suffix == ".lore" or (inner := _contents(file)) is None:
        yield file
    elif depth == MAX_ARCHIVE_DEPTH:
        raise DataError(f"{file.name} is packed deeper than the limit of {depth} archives.")
    else:
        for one in inner:
            yield from unpacked(one, depth + 1)


def printable(name: str) -> str:
    """Replaces any bytes in a file name that are not valid UTF-8."""
    return name.encode(errors="replace").decode()


def _contents(file: File) -> list[File] | None:
    """Returns the contents of a compressed file or an archive, or None for any other file."""
    for magic, decompress in _COMPRESSIONS.items():
        if file.head.startswith(magic):
            opener = partial(_open_compressed, decompress, file.read())
            return [replace(file, opener=opener, is_compressed=True)]
    if file.head[257:263] in (b"ustar\0", b"ustar "):
        with _as_data_error(file.name):
            tar = tarfile.TarFile(fileobj=io.BytesIO(file.read()))
            plain = [entry for entry in tar if entry.isfile() and not entry.issparse()]
        members = [file.member(entry.name, partial(tar.extractfile, entry)) for entry in plain]
    elif (archive := file.archive) and not _DOCUMENT_MEMBERS & set(archive.namelist()):
        if any(entry.flag_bits & 1 for entry in archive.infolist()):
            raise DataError(f"{file.name} is locked with a password. Unpack it first.")
        members = file.members(".*[^/]")
    else:
        return None
    paths = {member: PurePosixPath(member.name[len(file.name) :]) for member in members}
    shown = [member for member, path in paths.items() if not any(map(_is_hidden, path.parts))]
    return sorted(shown, key=paths.__getitem__)


def _open_compressed(decompress: Callable[[Any], Any], content: bytes) -> IO[bytes]:
    return decompress(io.BytesIO(content))


def walk(folder: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = [name for name in folders if not _is_hidden(name)]
        paths = (Path(parent, name) for name in names if not _is_hidden(name))
        yield from filter(Path.is_file, paths)


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name == "__MACOSX"


@contextmanager
def _as_data_error(name: str) -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except FileNotFoundError:
        raise DataError(f"There is no file or folder at {name}.") from None
    except _READ_ERRORS as error:
        cause = getattr(error, "strerror", None) or f"it is damaged ({str(error).rstrip('.')})"
        raise DataError(f"Cannot read {name}: {cause}.") from None
