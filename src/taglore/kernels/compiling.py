"""The decorators that compile kernels and their inlined helpers with Numba."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they can do without reference counts (`_nrt`), whose atomic
# updates would otherwise cost more than a token does.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_SOURCES_DIGEST = f"_{zlib.crc32(_SOURCES):08x}"


def kernel(function: Function) -> Function:
    """Compile on the first call, and keep the result on disk if any folder is writable."""
    # Numba's cache watches only a kernel's own file, and not those that it inlines from.
    function.__qualname__ += _SOURCES_DIGEST
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:
        return cast(Function, numba.njit(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Compile into the kernels that call it. An entry from Python would be slow to build."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))
