"""The new content of each file in some sources, which is read again before it is trusted."""

import codecs
import io
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from taglore.data import revising, verdicts
from taglore.data.cleaning import clean
from taglore.data.encoded import Encoded
from taglore.data.report import ReadLog
from taglore.data.vocabulary import address_key
from taglore.errors import DataError
from taglore.readers import bibtex, bookmarks, delimited, formats
from taglore.readers.archives import files_at
from taglore.readers.collecting import Collector
from taglore.readers.columns import ColumnChoice
from taglore.readers.context import ReadContext, fingerprint
from taglore.readers.decoding import encoding_of
from taglore.readers.files import File, printable
from taglore.writers import delimited as csv_files
from taglore.writers import exports, front_matter
from taglore.writers.changes import Changes

Tags = dict[str, dict[str, str]]  # each item's, from their keys to their spellings

_MARKED = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_COLUMNS = "item", "title", "change", "tag", "other"


class Rewrite(NamedTuple):
    path: Path
    old: bytes
    new: bytes
    encoding: str  # which keeps a byte-order mark as a character


def rewrites(data: Encoded, sources: list[Path]) -> tuple[list[Rewrite], pl.DataFrame]:
    """The files that change, and a table of the changes that none of them could take."""
    table = table_of_changes(data)
    if not sources:
        return [], table
    files = {source: list(files_at(source)) for source in sources}
    before, changes = _tags(collector := _collected(data, files, {}), data), Changes(data)
    spared: set[str] = set()
    while True:
        found = list(_rewritten(collector, Changes(data, spared)))
        after = _tags(_collected(data, files, {one.path: one.new for one in found}), data)
        if not (spoilt := set(_spoilt(before, after, data))):
            break
        if spoilt <= spared:
            raise DataError(
                f"The tags of {min(spoilt)!r} cannot be kept safe, so nothing is written."
            )
        spared |= spoilt
    for one in found:
        if fingerprint(one.old) not in data.sources:
            raise DataError(
                f"{one.path} is not as the model read it. Run `taglore update` with it, review "
                "what is new, and apply again."
            )

    def is_made(item: str, change: str, tag: str) -> bool:
        had, has = (changes.key(tag) in tags.get(address_key(item), ()) for tags in (before, after))
        return has and not had if change == verdicts.ADD else had and not has

    made = [is_made(item or "", change, tag) for item, _, change, tag, _ in table.iter_rows()]
    return found, table.filter(~pl.Series(made, dtype=pl.Boolean))


def table_of_changes(data: Encoded) -> pl.DataFrame:
    """A row for each tag of each item that changes, and for each parent."""
    changes, rows = Changes(data), list[tuple[str | None, str, str, str | None]]()
    for item, tag in revising.cells_as_read(data).iter_rows():
        if (new := changes.of(item, tag)) != tag:
            rows.append((item, verdicts.MERGE if new else verdicts.REMOVE, tag, new))
    for item in data.items.listed:
        rows += [(item, verdicts.ADD, tag, None) for tag in changes.take_additions(item)]
    parents = verdicts.listed(data.verdicts, verdicts.PARENT)
    rows += [(None, one.kind, one.tag, one.other) for one in parents]
    codes = [None if row[0] is None else data.items.code(row[0]) for row in rows]
    titles = data.titles.gather(pl.Series(codes, dtype=pl.UInt32))
    schema = dict.fromkeys((name for name in _COLUMNS if name != "title"), pl.String)
    return pl.DataFrame(rows, schema, orient="row").insert_column(1, titles)


def _collected(
    data: Encoded, files: dict[Path, list[File]], new: Mapping[Path, bytes]
) -> Collector:
    def current(file: File) -> File:
        if file.path is None or file.path not in new:
            return file
        return replace(file, opener=partial(io.BytesIO, new[file.path]))

    collector = Collector(ReadContext(ColumnChoice(None)).remembering(data.read_options))
    named = [file for own in files.values() for file in own if file.is_explicit]
    collector.add_files(map(current, named))
    for source, own in files.items():
        if not any(file.is_explicit for file in own):
            collector.add_files(map(current, own), printable(str(source)))
    return collector


def _tags(collector: Collector, data: Encoded) -> Tags:
    found: Tags = defaultdict(dict)
    key = Changes(data).key
    for part in (part for part in collector.parts() if part.table == "taggings"):
        for item, tag in clean(part, ReadLog())["item", "tag"].unique().iter_rows():
            found[address_key(item)][key(tag)] = tag
    return dict(found)


def _spoilt(before: Tags, after: Tags, data: Encoded) -> Iterator[str]:
    """The items that lost a tag which they should keep, or gained one that nobody accepted."""
    changes = Changes(data)
    for item in before.keys() | after.keys():
        old, now = before.get(item, {}), after.get(item, {}).keys()
        wanted = {
            key: new and changes.key(new)
            for key, tag in old.items()
            for new in [changes.of(item, tag)]
        }
        allowed = {*old, *wanted.values(), *map(changes.key, changes.take_additions(item))}
        if now - allowed or any(
            new and key not in now and new not in now for key, new in wanted.items()
        ):
            yield item


def _rewritten(collector: Collector, changes: Changes) -> Iterator[Rewrite]:
    for file, rewrite in _editors(collector, changes):
        if file.path is not None and not file.is_compressed:
            encoding = _exact_encoding(old := file.read(), collector.context)
            new = rewrite(text := old.decode(encoding))
            if new != text and text.encode(encoding) == old:
                yield Rewrite(file.path, old, new.encode(encoding, "replace"), encoding)


def _editors(collector: Collector, changes: Changes) -> Iterator[tuple[File, Callable[[str], str]]]:
    context = collector.context
    how: dict[str, Any] = {"separator": context.tag_separator, "changes": changes}
    for mapped, file in collector.tables:
        if mapped.original in collector.notes:
            field = mapped.names.get("tags", "tags").rpartition("+")[2]
            for note, item in collector.notes[mapped.original].items():
                yield note, partial(front_matter.rewritten, item=item, field=field, **how)
        elif file and mapped.names.keys() & {"tag", "tags"}:
            reader = formats.text_reader(file, context)
            if reader is bibtex:
                yield file, partial(exports.of_bibtex, mapped=mapped, **how)
            elif reader is bookmarks:
                yield file, partial(exports.of_bookmarks, source=file.name, **how)
            elif reader is delimited:
                yield file, partial(csv_files.rewritten, file, mapped, context, changes)


def _exact_encoding(content: bytes, context: ReadContext) -> str:
    marked = (name for mark, name in _MARKED.items() if content.startswith(mark))
    name = next(marked, None) or context.given_encoding(content) or encoding_of(content)
    return "utf-8" if name in (None, "ascii", "utf-8-sig") else str(name)
