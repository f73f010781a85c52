"""Parquet files."""

import io
from collections.abc import Iterator

import polars as pl

from taglore.data.cleaning import LINE
from taglore.errors import DataError
from taglore.readers.files import File
from taglore.readers.reading import Reading, Table

_BYTES_A_ROW = 8


def recognises(file: File) -> bool:
    return file.head.startswith(b"PAR1")


def read_tables(file: File, reading: Reading) -> Iterator[Table]:
    try:
        rows = pl.scan_parquet(io.BytesIO(file.read()))
        file.allowance.spend(_BYTES_A_ROW * rows.select(pl.len()).collect().item())
        frame = rows.drop(LINE, strict=False).with_row_index(LINE, offset=1).collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise DataError(f"Cannot read {file.name}: it is damaged ({cause}).") from None
    yield Table(frame, file.name, reading.style("row"))
