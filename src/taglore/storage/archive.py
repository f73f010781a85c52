"""A `.lore` file: a zip of one JSON manifest, NumPy arrays and Parquet tables. No pickle.

What is stored is a *state*: nested dicts and lists whose leaves are JSON values, arrays or frames.
The manifest holds the dicts, with `{"$member": name}` in place of each array or frame.
"""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl

from taglore._version import __version__
from taglore.errors import ModelFileError
from taglore.storage.atomic import replacing

FORMAT_VERSION = 1

_MANIFEST = "taglore.json"
_MEMBER = "$member"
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

Loaded = TypeVar("Loaded")


def write(path: str | os.PathLike[str], state: dict[str, Any], *, compress: bool = True) -> None:
    members: dict[str, np.ndarray[Any, Any] | pl.DataFrame] = {}

    def set_aside(value: Any, name: str) -> Any:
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
            _add(archive, _MANIFEST, json.dumps(manifest, indent=1).encode())
            for name, value in members.items():
                if isinstance(value, np.ndarray) and not compress:  # which needs no copy
                    with archive.open(name, "w", force_zip64=True) as member:
                        np.save(member, value, allow_pickle=False)
                    continue
                buffer = io.BytesIO()
                if isinstance(value, pl.DataFrame):
                    value.rechunk().write_parquet(buffer)
                else:
                    np.save(buffer, value, allow_pickle=False)
                _add(archive, name, buffer.getvalue())
    except OSError as error:
        raise ModelFileError(f"Cannot write {path}: {error.strerror or error}.") from error


def read(path: str | os.PathLike[str], build: Callable[[dict[str, Any]], Loaded]) -> Loaded:
    """`build(state)`. A state that does not fit `build` counts as damage to the file."""
    try:
        content = Path(path).read_bytes()
    except FileNotFoundError:
        raise ModelFileError(
            f"There is no model file at {path}; `taglore fit` makes one."
        ) from None
    except OSError as error:
        raise ModelFileError(f"Cannot read the model {path}: {error.strerror}.") from None
    if not content:
        raise ModelFileError(f"{path} is empty, not a model; `taglore fit` makes one.")
    if not _is_model(content):
        raise ModelFileError(f"{path} is not a taglore model; `taglore fit` makes one from data.")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["format_version"] > FORMAT_VERSION:
                raise ModelFileError(
                    f"{path} has format version {manifest['format_version']}, newer than this "
                    f"taglore's {FORMAT_VERSION}. Upgrade taglore."
                )
            return build(_with_members(manifest, archive))
    except _DAMAGE as error:
        raise ModelFileError(
            f"{path} is truncated or damaged. Copy it again, or run `taglore fit` again."
        ) from error


def is_model(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return _is_model(file.read(_START))
    except OSError:
        return False


def _is_model(content: bytes) -> bool:
    """The manifest's name stands near the start, so even the stump of a model is known as one."""
    return content.startswith(b"PK") and _MANIFEST.encode() in content


def _add(archive: zipfile.ZipFile, name: str, content: bytes) -> None:
    entry = zipfile.ZipInfo(name)  # undated, so that the same model gives the same bytes
    method = zipfile.ZIP_DEFLATED if name.endswith(".npy") else zipfile.ZIP_STORED
    archive.writestr(entry, content, method, compresslevel=1)


def _with_members(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return [_with_members(child, archive) for child in value]
    if not isinstance(value, dict):
        return value
    if _MEMBER not in value:
        return {key: _with_members(child, archive) for key, child in value.items()}
    content = io.BytesIO(archive.read(value[_MEMBER]))  # which verifies the checksum
    if value[_MEMBER].endswith(".npy"):
        return np.load(content, allow_pickle=False)
    return pl.read_parquet(content)
