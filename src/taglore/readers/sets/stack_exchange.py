"""Stack Exchange's Posts.xml. Questions are items that askers tag, and answers are interactions."""

import re
from collections.abc import Iterator
from itertools import islice

import polars as pl

from taglore.data.cleaning import LINE, Part
from taglore.errors import DataError
from taglore.readers.files import File
from taglore.readers.records import frame_of
from taglore.readers.sets.folder import Folder
from taglore.readers.xml_files import elements

_POST = re.compile(r"<row\s[^<>]*\bPostTypeId=")
_QUESTION, _ANSWER = "1", "2"
_COMMON = {"user": "OwnerUserId", "time": "CreationDate"}
_ATTRIBUTES = {
    _QUESTION: _COMMON | {"item": "Id", "title": "Title", "text": "Body", "tag": "Tags"},
    _ANSWER: _COMMON | {"item": "ParentId"},
}
_TAG = r"[^<>|]+"  # in <a><b>, or in later dumps |a|b|
_PLANTED = (
    "1000000001",
    "1000000010",
)  # a question and its answer that newer dumps add to every site
_BATCH_ROWS = 20_000


def recognises(folder: Folder) -> bool:
    return bool(_posts(folder))


def read_parts(folder: Folder) -> list[Part]:
    file, *others = _posts(folder)
    if others:
        raise DataError(f"{file.name} and {others[0].name} each number their own posts. Give one.")
    folder.used.add(file)
    rows = _real_posts(file, folder)
    batches: dict[str, list[pl.DataFrame]] = {kind: [] for kind in _ATTRIBUTES}
    while batch := list(islice(rows, _BATCH_ROWS)):
        for kind, attributes in _ATTRIBUTES.items():
            if posts := [(line, post) for line, post in batch if post.get("PostTypeId") == kind]:
                records = [{r: post.get(a) for r, a in attributes.items()} for _, post in posts]
                batches[kind].append(frame_of(records, [line for line, _ in posts]))
    if not batches[_QUESTION]:
        raise DataError(f"{file.name} has no questions.")
    questions, dialect = pl.concat(batches[_QUESTION]), folder.context.dialect()
    taggings = questions.select(LINE, "item", "user", "time", pl.col("tag").str.extract_all(_TAG))
    tables = {"items": questions, "taggings": taggings.filter(pl.col("tag").list.len() > 0)}
    if batches[_ANSWER]:
        tables["interactions"] = pl.concat(batches[_ANSWER])
    folder.context.report.note(
        f"{file.name}: questions are the items, and answers the interactions"
    )
    return [
        Part(name, frame, file.name, dialect, has_authors=True) for name, frame in tables.items()
    ]


def _real_posts(file: File, folder: Folder) -> Iterator[tuple[int, dict[str, str]]]:
    for line, post in elements(file, folder.context, "row"):
        if post.get("Id") in _PLANTED:
            folder.context.report.note(f"{file.name}: the dump's made-up posts were left out")
        else:
            yield line, post


def _posts(folder: Folder) -> list[File]:
    previews = {file: folder.context.preview(file).lstrip() for file in folder.files}
    return [file for file, start in previews.items() if start[:1] == "<" and _POST.search(start)]
