"""A `.lore` file: a zip of one JSON manifest, NumPy arrays and Parquet tables. No pickle.

What is stored is a *state*: nested dicts and lists whose leaves are JSON values, arrays, sparse
matrices or frames. The manifest has `{"$member": name}` in place of each array or frame. Arrays are
uncompressed and aligned, so that they can be mapped into memory.
"""

import io
import json
import math
import mmap
import os
import struct
import zipfile
import zlib
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from taglore._version import __version__
from taglore.data.matrices import narrowed
from taglore.errors import ModelFileError
from taglore.storage.atomic import replacing

FORMAT_VERSION = 2

_MANIFEST = "taglore.json"
_MEMBER, _SHAPE, _CSR_ARRAYS = "$member", "$csr_shape", ("data", "indices", "indptr")
_HEADER, _ZIP64_FIELD = 30, 20  # bytes of a zip entry, before its name and in its extra fields
_ALIGNMENT, _PADDING_FIELD, _CHUNK = 64, 0xD935, 2**20
_START = 1024  # bytes, which have the manifest's name
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    pl.exceptions.PolarsError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


class _Entries(dict[str, Any]):
    """A dict of a state that was read, which says what the file lacks."""

    place = ""

    def __missing__(self, key: str) -> NoReturn:
        raise ModelFileError(f"{self.place}/{key} is missing, so the file is edited or damaged.")


def write(path: str | os.PathLike[str], state: dict[str, Any]) -> None:
    members: dict[str, np.ndarray[Any, Any] | pl.DataFrame] = {}

    def set_aside(value: Any, name: str) -> Any:
        if isinstance(value, csr_array):
            matrix = narrowed(value)
            value = {key: getattr(matrix, key) for key in _CSR_ARRAYS} | {_SHAPE: [*matrix.shape]}
        if isinstance(value, dict):
            return {key: set_aside(child, f"{name}/{key}") for key, child in value.items()}
        if isinstance(value, list):
            return [set_aside(child, f"{name}/{place}") for place, child in enumerate(value)]
        if isinstance(value, np.ndarray | pl.DataFrame):
            member = name[1:] + (".npy" if isinstance(value, np.ndarray) else ".parquet")
            members[member] = value
            return {_MEMBER: member}
        return value.item() if isinstance(value, np.generic) else value

    manifest = {"format_version": FORMAT_VERSION, "written_by": __version__, **set_aside(state, "")}
    try:
        with replacing(Path(path)) as file, zipfile.ZipFile(file, "w") as archive:
            # Entries are undated, so that the same model gives the same bytes.
            archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest, indent=1))
            for name, value in members.items():
                entry = _aligned(name, file.tell() if file.seekable() else 0)
                with archive.open(entry, "w", force_zip64=True) as member:
                    if isinstance(value, pl.DataFrame):
                        value.rechunk().write_parquet(buffer := io.BytesIO())
                        member.write(buffer.getbuffer())
                    else:
                        np.save(member, value, allow_pickle=False)
    except OSError as error:
        raise ModelFileError(f"Cannot write {path}: {error.strerror or error}.") from error


def read(path: str | os.PathLike[str], *, mapped: bool = False) -> dict[str, Any]:
    """The state, with every checksum verified."""
    try:
        with open(path, "rb") as opened:
            file = opened if opened.seekable() else io.BytesIO(opened.read())
            if not (start := file.read(_START)):
                raise ModelFileError(f"{path} is empty, not a model; `taglore fit` makes one.")
            if not _is_model(start):
                raise ModelFileError(
                    f"{path} is not a taglore model; `taglore fit` makes one from data."
                )
            return _state(file, str(path), mapped and file is opened)
    except FileNotFoundError:
        raise ModelFileError(
            f"There is no model file at {path}; `taglore fit` makes one."
        ) from None
    except OSError as error:
        raise ModelFileError(f"Cannot read the model {path}: {error.strerror}.") from None


def is_model(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return _is_model(file.read(_START))
    except OSError:
        return False


def _is_model(content: bytes) -> bool:
    """The manifest's name stands near the start, so even a truncated model is known as one."""
    return content.startswith(b"PK") and _MANIFEST.encode() in content


def _aligned(name: str, offset: int) -> zipfile.ZipInfo:
    """An entry at `offset`, with an extra field that pads its content to a cache line."""
    entry = zipfile.ZipInfo(name)
    padding = -(offset + _HEADER + len(name.encode()) + _ZIP64_FIELD + 4) % _ALIGNMENT
    entry.extra = struct.pack("<HH", _PADDING_FIELD, padding) + bytes(padding)
    return entry


def _state(file: BinaryIO, path: str, mapped: bool) -> dict[str, Any]:
    def resolved(value: Any, place: str) -> Any:
        if isinstance(value, list):
            return [resolved(child, place) for child in value]
        if not isinstance(value, dict):
            return value
        if _MEMBER in value:
            return _member(archive, value[_MEMBER], memory)
        entries = _Entries({key: resolved(child, f"{place}/{key}") for key, child in value.items()})
        entries.place = place
        if _SHAPE not in entries:
            return entries
        matrix: csr_array = csr_array(tuple(entries[key] for key in _CSR_ARRAYS), entries[_SHAPE])
        matrix.check_format()  # since SciPy's products check nothing
        return matrix

    # A private map shares its pages with other processes until one is written to.
    memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) if mapped else None
    try:
        with zipfile.ZipFile(file) as archive:
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["format_version"] > FORMAT_VERSION:
                raise ModelFileError(
                    f"{path} has format version {manifest['format_version']}, newer than this "
                    f"taglore's {FORMAT_VERSION}. Upgrade taglore."
                )
            return resolved(manifest, path)
    except _DAMAGE as error:
        raise ModelFileError(
            f"{path} is truncated or damaged. Copy it again, or run `taglore fit` again."
        ) from error


def _member(archive: zipfile.ZipFile, name: str, memory: mmap.mmap | None) -> Any:
    """Reading a member to its end verifies its checksum."""
    entry = archive.getinfo(name)
    if not name.endswith(".npy"):
        return pl.read_parquet(io.BytesIO(archive.read(name)))
    if memory is None or entry.compress_type != zipfile.ZIP_STORED:
        return np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
    with archive.open(name) as member:
        while member.read(_CHUNK):
            pass
        member.seek(0)
        np.lib.format.read_magic(member)
        shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(member)
        lengths = struct.unpack_from("<HH", memory, entry.header_offset + _HEADER - 4)
        start = entry.header_offset + _HEADER + sum(lengths) + member.tell()
    array = np.frombuffer(memory, dtype, math.prod(shape), start)
    return array.reshape(shape, order="F" if is_fortran else "C")
