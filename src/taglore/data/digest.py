"""A short name for a value, which is the same in every process."""

import hashlib
import os
import pickle
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array


def digest(value: Any) -> str:
    """Of nested plain values, arrays and frames. The order of a frame's rows is of no account."""
    summary = hashlib.sha256()
    for part in _parts(value):
        summary.update(part)
    return summary.hexdigest()[:16]


def _parts(value: Any) -> Iterator[Any]:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, csr_array):
        value = value.data, value.indices.astype(np.int64), value.indptr.astype(np.int64)
    if isinstance(value, Mapping):
        value = sorted(value.items())
    if isinstance(value, list | tuple):
        yield f"[{len(value)}".encode()
        for child in value:
            yield from _parts(child)
    elif isinstance(value, pl.DataFrame):
        total = value.hash_rows().to_numpy().sum() if len(value) else 0  # which wraps around
        yield f"{value.schema}{total};".encode()
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield f"{value.dtype}{value.shape}".encode()
        yield np.ascontiguousarray(value).ravel().view(np.uint8)
    elif value is None or isinstance(value, str | int | float | os.PathLike):
        yield f"{value!r};".encode()
    else:
        yield pickle.dumps(value)
