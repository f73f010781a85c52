"""Finding the files in a source: a folder, an archive, a compressed file or a plain one."""

import bz2
import gzip
import io
import lzma
import os
import shutil
import tarfile
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from taglore.errors import DataError
from taglore.readers.files import MAX_ARCHIVE_DEPTH, File, as_data_error

# The libraries that open every archive need a system's libarchive, or go by a file's name.
_COMPRESSIONS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_DOCUMENT_MEMBERS = {"[Content_Types].xml", "mimetype", "xl/workbook.xml"}  # office documents
_POSTS = "Posts.xml"


def files_at(path: Path) -> Iterator[File]:
    if not path.is_dir():
        yield from unpacked(File.at(path, is_explicit=True))
        return
    with as_data_error(str(path)):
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


def walk(folder: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = [name for name in folders if not _is_hidden(name)]
        paths = (Path(parent, name) for name in names if not _is_hidden(name))
        yield from filter(Path.is_file, paths)


def _contents(file: File) -> list[File] | None:
    """Returns the contents of a compressed file or an archive, or None for any other file."""
    for magic, decompress in _COMPRESSIONS.items():
        if file.head.startswith(magic):
            return [replace(file, opener=partial(_opened, decompress, file), is_compressed=True)]
    if file.head[257:263] in (b"ustar\0", b"ustar "):
        with as_data_error(file.name):
            tar = tarfile.TarFile(fileobj=io.BytesIO(file.read()))
            plain = [entry for entry in tar if entry.isfile() and not entry.issparse()]
        members = [file.member(entry.name, partial(tar.extractfile, entry)) for entry in plain]
    elif file.head.startswith(b"7z\xbc\xaf"):
        members = _members_of_7z(file)
    elif (archive := file.archive) and not _DOCUMENT_MEMBERS & set(archive.namelist()):
        if any(entry.flag_bits & 1 for entry in archive.infolist()):
            raise _locked(file)
        members = file.members(".*[^/]")
    else:
        return None
    paths = {member: PurePosixPath(member.name[len(file.name) :]) for member in members}
    shown = [member for member, path in paths.items() if not any(map(_is_hidden, path.parts))]
    return sorted(shown, key=paths.__getitem__)


@contextmanager
def _opened(decompress: Callable[[Any], Any], file: File) -> Iterator[IO[bytes]]:
    with file.opener() as packed, decompress(packed) as stream:
        yield stream


def _members_of_7z(file: File) -> list[File]:
    """Its members are compressed as one, so they are unpacked at once, to a temporary folder."""
    try:
        import py7zr
    except ImportError:
        raise DataError(f"{file.name} is a 7z archive, and py7zr is absent. Unpack it.") from None
    folder = tempfile.mkdtemp(prefix="taglore-")
    weakref.finalize(file.budget, shutil.rmtree, folder, ignore_errors=True)  # the members share it
    try:
        with as_data_error(file.name), py7zr.SevenZipFile(file.location()) as archive:
            if archive.needs_password():
                raise _locked(file)
            sizes = {one.filename: one.uncompressed for one in archive.list() if one.is_file}
            # The other tables of a Stack Exchange dump are larger, and never read.
            wanted = [_POSTS] if _POSTS in sizes else list(sizes)
            file.budget.spend(sum(sizes[name] for name in wanted))
            archive.extract(folder, wanted)
    except py7zr.PasswordRequired:
        raise _locked(file) from None
    except DataError:
        raise
    except Exception as error:  # a damaged header fails in many ways
        raise DataError(f"Cannot read {file.name}: it is a damaged 7z archive.") from error
    openers = {name: partial(Path(folder, name.lstrip("/")).open, "rb") for name in wanted}
    return [file.member(name, openers.get(name, io.BytesIO)) for name in sizes]


def _locked(file: File) -> DataError:
    return DataError(f"{file.name} is locked with a password. Unpack it first.")


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in ("__MACOSX", "node_modules")
