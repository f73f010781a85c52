"""Markdown notes and posts, as Obsidian, Hugo and Jekyll keep them. Each file is an item."""

import os
import re
import tomllib
from functools import cache, cached_property
from pathlib import PurePosixPath
from typing import Any

from taglore.data.report import ReadLog, abridged, counted
from taglore.readers.context import ReadContext, Table
from taglore.readers.files import File
from taglore.readers.records import frame_of
from taglore.readers.tag_lists import split_one

_SUFFIXES = {".md", ".markdown", ".mdx", ".qmd", ".rmd"}
_ABOUT_THE_FOLDER = re.compile(r"(?i)readme|licen[cs]e|copying|changelog|contributing")
_SITE_SETTINGS = re.compile(r"(?:hugo|_?config)\.(?:toml|ya?ml)")
_NOT_CONTENT = {"_site", "vendor", "public", "themes", "archetypes", "layouts", "_layouts"}
_FIELDS = {  # of the front matter, for each column
    "tags": ("tags", "tag"),
    "keywords": ("keywords",),
    "categories": ("categories", "category"),
}
_TIMES = "date", "created", "pubdate"
_TAG = r"[^\s\0!-,.:-@\[-^`{-~，。।॥،؟、；：！？（）「」…–—“”‘’]+"
_HASHTAG = re.compile(rf"(?<!\S)#(?:({_TAG})|\[\[([^\]\n]+)\]\])")
_NOT_PROSE = re.compile(  # Jekyll's and Hugo's code, mathematics, and Pandoc's attributes
    r"(?s)\{[%{]<? *highlight\b.*?(?:end|/) ?highlight|\$\$.*?\$\$|\{[.#][^{}\n]*\}"
)
_FIELD = re.compile(r"(?m)^([\w-]+)::? +(.*)")  # as Pelican and Logseq write them
_HEADER = re.compile(r"(?:[\w-]+::? +.*(?:\n|$))+")
_YAML_TAGS = re.compile(r"(?im)^tags?:.*(?:\n *- .*)*")
_LINE_OF_HASHTAGS = re.compile(rf"(?im)^(?:tags: *)?(?:#{_TAG}[ ,]*)+$")
_HEADING = re.compile(r"\s*# +(.+)")
_LINK_TARGET = re.compile(r"(?<=\])\([^()\s]*\)")
_DATED_NAME = re.compile(r"(\d{4}-\d\d-\d\d)-(.+)")  # Jekyll's


class Notes:
    """The Markdown files among some files, which are read only when that is needed."""

    def __init__(self, files: list[File], container: str | None, context: ReadContext) -> None:
        self._container, self._context, self._report = container, context, ReadLog()
        self._broken, self._has_tags_field = list[str](), False
        found = [file for file in files if _is_note(file, context)]
        paths = [file.logical_path for file in found]
        if container is None:  # they are named from the folder that holds them all
            paths = [PurePosixPath(os.path.abspath(path).replace(os.sep, "/")) for path in paths]
            container = os.path.commonpath([path.parent for path in paths]) if paths else ""
        root = PurePosixPath(container.replace(os.sep, "/"))
        sites = {
            f.logical_path.parent for f in files if _SITE_SETTINGS.fullmatch(f.logical_path.name)
        }
        generated = {site / name for site in sites for name in _NOT_CONTENT} | {root / "logseq"}
        self.files = {  # each with its id
            file: str(path.relative_to(root) if path.is_relative_to(root) else path)
            for file, path in zip(found, paths, strict=True)
            if generated.isdisjoint(path.parents)
        }

    @property
    def n_tagged(self) -> int:
        return sum(any(map(record.get, _FIELDS)) for record in self._records)

    def table(self) -> Table:
        source, report = self._container or "the notes", self._context.report
        frame = frame_of(records := self._records, range(1, len(records) + 1))
        roles = {"item": "path", "title": "title", "text": "body"}
        choices = {"tags": _FIELDS, "time": _TIMES, "url": ["url"]}
        for role, names in choices.items():
            if name := next((n for n in names if any(one.get(n) for one in records)), None):
                roles[role] = name
        if not self._has_tags_field:  # a stray hashtag must not displace a site's categories
            filed = (name for name in _FIELDS if any(one.get(name) for one in records))
            roles |= {"tags": names} if (names := "+".join([*filed][:2])) else {}
        report.note(f"{source}: {counted(len(records), 'note')}, each under its path")
        report.notes += self._report.notes
        if self._broken:
            report.warn(
                f"{source}: front matter that is not valid was left out, with its tags, in "
                f"{abridged(self._broken, 5)}"
            )
        return Table(frame, source, self._context.dialect("note"), roles=roles)

    @cached_property
    def _records(self) -> list[dict[str, Any]]:
        return [self._record(file, path) for file, path in self.files.items()]

    def _record(self, file: File, path: str) -> dict[str, Any]:
        text = self._context.utf8(file, self._report).decode().replace("\r\n", "\n")
        fields, body = _split(text.lstrip())
        if fields is None:
            self._broken.append(path)
        fields = _flat(fields or {})
        for column, names in _FIELDS.items():
            lists = [_as_tags(n, fields.pop(n), self._context) for n in names if n in fields]
            fields |= {column: [tag for one in lists for tag in one]} if lists else {}
        self._has_tags_field |= bool(fields.get("tags"))
        if tags := [*fields.get("tags", ()), *_hashtags(body)]:
            firsts: dict[str, str] = {}
            fields["tags"] = [*dict.fromkeys(firsts.setdefault(t.casefold(), t) for t in tags)]
        name = PurePosixPath(path)
        stem = name.parent.name if name.stem in ("index", "_index") else name.stem
        if dated := _DATED_NAME.fullmatch(stem):
            fields, stem = {"date": dated[1]} | fields, dated[2].replace("-", " ")
        heading = _HEADING.match(body)
        title = fields.get("title") or (heading[1] if heading else stem)
        # A line that only lists the tags would teach nothing about the words that earn them.
        body = _LINK_TARGET.sub("", _LINE_OF_HASHTAGS.sub("", body))
        title = " ".join(title) if isinstance(title, list) else title
        return fields | {"path": path, "title": title, "body": body.strip()}


def _is_note(file: File, context: ReadContext) -> bool:
    if (path := file.logical_path).suffix.lower() not in _SUFFIXES:
        return False
    if not file.is_explicit:
        return not _ABOUT_THE_FOLDER.fullmatch(path.stem) or file.head.startswith((b"---", b"+++"))
    first_line = context.preview(file).partition("\n")[0]
    return not context.columns.makes_table(re.split("[,;|\t]", first_line))


def _split(text: str) -> tuple[dict[str, Any] | None, str]:
    """The front matter, or None if it is not valid; and the body."""
    import yaml
    from frontmatter.default_handlers import BaseHandler, JSONHandler, YAMLHandler

    as_toml = BaseHandler(re.compile(r"(?m)^\+{3}\s*$"), "+++", "+++")
    for handler, load in (
        # As text, or else the tag "no" would be False, and 1.10 would be 1.1.
        (YAMLHandler(), lambda text: YAMLHandler().load(_unhashed(text), Loader=yaml.BaseLoader)),
        (as_toml, tomllib.loads),
        (JSONHandler(), JSONHandler().load),
    ):
        if handler.detect(text):
            body = text
            try:
                matter, body = handler.split(text)
                fields = load(matter) or {}
            except (ValueError, RecursionError, yaml.YAMLError):
                return None, body
            return (fields, body) if isinstance(fields, dict) else ({}, text)
    header = _HEADER.match(text)
    pairs = dict(_FIELD.findall(header[0])) if header else {}
    if header and {"tags", "title"} & {name.lower() for name in pairs}:
        # A value without commas is one tag here, and the last comma says so.
        listed = {n: f"{v}," for n, v in pairs.items() if n.lower() == "tags" and "#" not in v}
        return pairs | listed, text[header.end() :]
    return {}, text


def _unhashed(matter: str) -> str:
    """People write their tags with a #, which YAML would take for a comment."""
    return _YAML_TAGS.sub(lambda block: re.sub(r"(?<=[\s\[,])#(?=[^\s#])", "", block[0]), matter)


def _flat(fields: dict[str, Any]) -> dict[str, Any]:
    """Only text and lists of it, under names in lower case."""

    def is_plain(value: Any) -> bool:
        return not isinstance(value, dict | list) and value not in (None, "", "null", "~")

    def unnested(value: Any) -> Any:  # YAML takes the link [[a]] for a list in a list
        for _ in range(2):
            value = value[0] if type(value) is list and len(value) == 1 else value
        return value

    if isinstance(fields.get("taxonomies"), dict):  # where Zola has its tags
        fields = fields["taxonomies"] | fields
    return {
        name.lower(): [str(one) for one in map(unnested, value) if is_plain(one)]
        if type(value) is list
        else str(value)
        for name, value in fields.items()
        if isinstance(value, list) or is_plain(value)
    }


def _as_tags(field: str, value: str | list[str], context: ReadContext) -> list[str]:
    """Jekyll and Obsidian split one string at its spaces, unless it has commas."""
    if isinstance(value, str):
        pieces = split_one(value, context.tag_separator or ",")
        is_spaced = (
            len(pieces) == 1 and field in ("tags", "categories") and not context.tag_separator
        )
        value = value.split() if is_spaced else pieces
    bare = (re.sub(r"^#|^\[\[(.*)\]\]$", r"\1", tag.strip()) for tag in value)
    return [tag for tag in bare if tag]


def _hashtags(body: str) -> list[str]:
    """Those in the prose: not in code, links or HTML, and not numbers such as #12."""
    if not re.search(r"#\S", body):
        return []
    prose = []
    for block in _parser().parse(_NOT_PROSE.sub("\0", body)):
        depth = 0
        for token in block.children or ():
            depth += {"link_open": 1, "link_close": -1}.get(token.type, 0)
            if token.type == "text" and not depth:
                prose.append(token.content)
            elif not token.type.startswith(("em_", "strong_")):
                prose.append(" " if token.type.endswith("break") else "\0")
        prose.append("\n")
    found = ("".join(forms).rstrip("/") for forms in _HASHTAG.findall("".join(prose)))
    return [tag for tag in found if tag.strip("0123456789-/_")]


@cache
def _parser() -> Any:
    from markdown_it import MarkdownIt

    return MarkdownIt().disable("text_join")  # so that an escaped \# stays apart from its word
