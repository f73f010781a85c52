"""Where an answer goes, and in what format."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from io import BytesIO, TextIOWrapper
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import polars as pl

from taglore.answers.results import csv_lines
from taglore.cli.layout import paragraphs
from taglore.cli.overwriting import check_answer_destination
from taglore.cli.terminal import inert, note
from taglore.data.report import counted
from taglore.errors import SettingError
from taglore.runtime.progress import progress_bar
from taglore.storage.atomic import replacing

Table = Callable[[pl.DataFrame], Iterable[str]]  # an answer as lines for people

_FORMATS = {".csv": "csv", ".json": "json", ".parquet": "parquet", ".txt": "table"}
_ROWS_AT_ONCE = 5000


class Output:
    def __init__(
        self,
        inputs: Iterable[Path],
        form: str | None,
        output: Path | None,
        cluster: str | None = None,
    ) -> None:
        self._path, self._form, self._cluster = output, form or "table", cluster
        if (path := output) is None:
            return
        check_answer_destination(path, inputs)
        if form is None:
            if path.suffix.lower() not in _FORMATS:
                raise SettingError(f"End {path} in {', '.join(_FORMATS)}, or give --format.")
            self._form = _FORMATS[path.suffix.lower()]

    @property
    def takes_colour(self) -> bool:
        is_wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        return self._path is None and sys.stdout.isatty() and is_wanted

    def write(self, answer: pl.DataFrame, table: Table) -> None:
        self._write([answer], table)

    def write_each(
        self,
        queries: Sequence[Any],
        n: int,
        ask: Callable[[Any], pl.DataFrame],
        table: Table,
        turn_to: Callable[[Any], None] | None = None,
    ) -> None:
        """The same as `write(ask(queries), table)`, without holding many answers of `n` rows.

        `turn_to` is told each batch of queries before its answer is written.
        """
        step = max(1, _ROWS_AT_ONCE // max(n, 1))
        starts = range(0, max(len(queries), 1), step)
        batches = [queries[start : start + step] for start in starts]
        is_watched = self._path is None and sys.stdout.isatty()

        def parts() -> Iterator[pl.DataFrame]:
            show = False if is_watched or len(starts) == 1 else None
            with progress_bar("Answering", show, unit="queries") as bar:
                bar.expect(len(queries))
                for start, batch, answer in zip(starts, batches, answers, strict=True):
                    if turn_to:
                        turn_to(batch)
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
        first, sizes = next(parts), []  # so that a mistake is found before anything is written

        def counting() -> Iterator[pl.DataFrame]:
            for part in chain([first], parts):
                sizes.append(len(part))
                yield part

        on_screen = self._path is None and sys.stdout.isatty()
        writers: dict[str, Callable[[Iterable[pl.DataFrame]], Iterable[str]]]
        writers = {"json": partial(_json_lines, in_ascii=on_screen), "csv": csv_lines}
        lines = writers.get(self._form, lambda parts: paragraphs(map(table, parts)))(counting())
        if self._path is None:
            if on_screen and self._form == "csv":
                lines = map(inert, lines)
            elif not on_screen and self._form in writers and isinstance(sys.stdout, TextIOWrapper):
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
        except pl.exceptions.ComputeError as error:  # which is how Polars reports a failed write
            raise OSError(str(error).partition("\n")[0].rpartition(": ")[2]) from error


def _json_lines(parts: Iterable[pl.DataFrame], *, in_ascii: bool) -> Iterator[str]:
    yield "["
    waiting = None
    for row in chain.from_iterable(part.iter_rows(named=True) for part in parts):
        if waiting is not None:
            yield f"{waiting},"
        waiting = json.dumps(row, ensure_ascii=in_ascii)
    if waiting is not None:
        yield waiting
    yield "]"
