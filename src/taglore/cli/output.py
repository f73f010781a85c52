"""Writes answers to stdout or to a file, and refuses to overwrite inputs and models."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from io import BytesIO, TextIOWrapper
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import polars as pl

from taglore.answers.results import csv_lines
from taglore.cli.terminal import escaped, note, paragraphs
from taglore.data.report import counted
from taglore.errors import ModelFileError, SettingError
from taglore.readers.archives import walk
from taglore.runtime.progress import progress_bar
from taglore.storage.archive import is_model
from taglore.storage.atomic import replacing, why_unwritable

Table = Callable[[pl.DataFrame], Iterable[str]]  # formats an answer as lines for people

_FORMATS = {".csv": "csv", ".json": "json", ".parquet": "parquet", ".txt": "table"}
_ROWS_AT_ONCE = 5000


class Output:
    """Where a command's answer goes, and in what format. It must not replace one of `inputs`."""

    def __init__(
        self,
        inputs: Iterable[Path],
        form: str | None,
        path: Path | None,
        cluster: str | None = None,
    ) -> None:
        self._path, self._form, self._cluster = path, form or "table", cluster
        self._on_screen = path is None and sys.stdout.isatty()
        if path is None:
            return
        _check_answer_destination(path, inputs)
        if form is None:
            if path.suffix.lower() not in _FORMATS:
                raise SettingError(f"End {path} in {', '.join(_FORMATS)}, or give --format.")
            self._form = _FORMATS[path.suffix.lower()]

    @property
    def takes_colour(self) -> bool:
        is_wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        return self._on_screen and is_wanted

    def write(self, answer: pl.DataFrame, table: Table) -> None:
        self._write([answer], table)

    def write_each(
        self,
        queries: Sequence[Any],
        n: int,
        ask: Callable[[Any], pl.DataFrame],
        table: Table,
        on_batch: Callable[[Any], None] | None = None,
    ) -> None:
        """Like `write(ask(queries), table)`, in batches. Each query has about `n` rows.

        `on_batch` is called with each batch of queries before its answer is written.
        """
        step = max(1, _ROWS_AT_ONCE // max(n, 1))
        starts = range(0, max(len(queries), 1), step)
        batches = [queries[start : start + step] for start in starts]

        def parts() -> Iterator[pl.DataFrame]:
            show = False if self._on_screen or len(starts) == 1 else None
            with progress_bar("Answering", show, unit="queries") as bar:
                bar.expect(len(queries))
                for start, batch, answer in zip(starts, batches, answers, strict=True):
                    if on_batch:
                        on_batch(batch)
                    yield answer.with_columns(pl.col("query") + start)
                    bar.advance(len(batch))

        with ExitStack() as stack:
            answers: Iterator[pl.DataFrame] = map(ask, batches)
            if self._cluster is not None:
                from taglore.runtime.cluster import connected

                cluster = stack.enter_context(connected(self._cluster))
                answers = stack.enter_context(closing(cluster.map(ask, batches)))
            self._write(parts(), table)

    def _write(self, parts: Iterable[pl.DataFrame], table: Table) -> None:
        parts = iter(parts)
        first, sizes = next(parts), []  # so that an error is raised before anything is written

        def counting() -> Iterator[pl.DataFrame]:
            for part in chain([first], parts):
                sizes.append(len(part))
                yield part

        writers: dict[str, Callable[[Iterable[pl.DataFrame]], Iterable[str]]]
        writers = {"json": partial(_json_lines, in_ascii=self._on_screen), "csv": csv_lines}
        lines = writers.get(self._form, lambda parts: paragraphs(map(table, parts)))(counting())
        if self._path is None:
            if self._on_screen:
                lines = map(escaped, lines) if self._form == "csv" else lines
            elif self._form in writers and isinstance(sys.stdout, TextIOWrapper):
                sys.stdout.reconfigure(encoding="utf-8")
            sys.stdout.writelines(f"{line}\n" for line in lines)
            sys.stdout.flush()
            return
        try:
            with replacing(self._path) as file:
                if self._form == "parquet":
                    _write_parquet(counting(), file)
                else:
                    file.writelines(f"{line}\n".encode() for line in lines)
        except OSError as error:
            cause = error.strerror or error
            raise SettingError(f"Cannot write the answer to {self._path}: {cause}.") from error
        note(f"Wrote {counted(sum(sizes), 'row')} to {self._path}.")


def _write_parquet(parts: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    with TemporaryDirectory() as folder:
        paths: list[Path] = []
        for part in parts:
            part.write_parquet(content := BytesIO())
            paths.append(Path(folder, f"{len(paths)}.parquet"))
            paths[-1].write_bytes(content.getvalue())
        try:
            pl.scan_parquet(paths, glob=False).sink_parquet(file)
        except pl.exceptions.ComputeError as error:  # this is how Polars reports a failed write
            raise OSError(str(error).partition("\n")[0].rpartition(": ")[2]) from error


def _json_lines(parts: Iterable[pl.DataFrame], *, in_ascii: bool) -> Iterator[str]:
    yield "["
    previous = None
    for row in chain.from_iterable(part.iter_rows(named=True) for part in parts):
        if previous is not None:
            yield f"{previous},"
        previous = json.dumps(row, ensure_ascii=in_ascii)
    if previous is not None:
        yield previous
    yield "]"


def check_model_destination(path: Path, inputs: Iterable[Path]) -> None:
    cause = why_unwritable(path)
    if not cause and path.is_file():
        # A model may be kept in the folder of its data, where it is not read.
        if _is_among(path, inputs, except_for=".lore"):
            cause = "it is part of the data"
        elif path.stat().st_size and not is_model(path):  # as after `-o *.csv`
            cause = "that file is not a model, and would be lost. Give another name, or remove it"
    if cause:
        raise ModelFileError(f"Cannot write the model to {path}: {cause}.")


def _check_answer_destination(path: Path, inputs: Iterable[Path]) -> None:
    cause = why_unwritable(path)
    if not cause and path.is_file():
        if _is_among(path, inputs):
            cause = "it is the model" if is_model(path) else "it is part of the data"
        elif is_model(path):
            cause = "it is a model"
    if cause:
        raise SettingError(f"Cannot write the answer to {path}: {cause}.")


def _is_among(path: Path, inputs: Iterable[Path], except_for: str | None = None) -> bool:
    """Whether the file is an input under any name, such as a symlink, a hard link or stdin."""
    target = path.stat()
    return any(os.path.samestat(target, s) for one in inputs for s in _stats(one, except_for))


def _stats(source: Path, except_for: str | None) -> Iterator[os.stat_result]:
    with suppress(OSError):  # this is reported when the source is read
        if str(source) == "-" and sys.stdin is not None:
            yield os.fstat(sys.stdin.fileno())
        if source.is_dir():
            yield from (file.stat() for file in walk(source) if file.suffix != except_for)
        else:
            yield source.stat()
