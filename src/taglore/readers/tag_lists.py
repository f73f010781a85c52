"""Splitting cells that hold several tags, and checking that what comes out looks like tags."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

import polars as pl

from taglore.data.cleaning import LINE, SPREADSHEET_ERRORS, is_given
from taglore.data.frames import key
from taglore.data.report import ReadLog
from taglore.errors import DataError
from taglore.readers.context import ReadContext
from taglore.readers.records import TAG_FIELDS, column_of

# Each separator with its forms in other scripts. The first breaks a tie.
_SEPARATORS = {"|": "|｜", ";": ";；", ",": ",，、､،", "\n": "\n"}
_SPACES = " \u3000"
_NO_TAG = "(no genres listed)"  # MovieLens's placeholder
_BLANKS = (  # as programs write a whole cell without tags
    *("nan", "NaN", "NULL", "None", "NA", "\\N", "set()", "character(0)", "[none]", "no_tag"),
    *(_NO_TAG, *SPREADSHEET_ERRORS),
)
_NULLS = ("null",)  # which may be a tag too, except among lists
_PROTECTED = "\ufdd0"  # a Unicode noncharacter
_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
# For each notation, a pattern for the whole cell and a pattern for one tag in it.
_NOTATIONS = {
    "<a><b>": (r"^(?:<[^<>]+>\s*)+$", r"[^<>\s][^<>]*"),
    "#a #b": (r"^(?:[#＃][^\s#,;|][^\s,;|]*[\s,;]*)+$", r"[a-zA-Z]#(?:\s|$)|[^\s#＃,;]+"),
    "[a, b]": (r"""(?s)^(?:\[.*\]|\{.*\}|c?\(["'].*\))$""", rf"{_QUOTED}|[^,\s][^,]*"),
}
_WRAPPING = rf"np\.str_\(({_QUOTED})\)| \(https://www\.notion\.so/[^()]*\)"  # around one tag
_STRUCTURED = rf"""^(?:\[\s*[\[({{]\s*(?:{_QUOTED})|\{{\s*(?:{_QUOTED})\s*:)"""
_FRAGMENT = (
    r"""^[^\p{L}]*["']\w+["']\s*(?::|=>)|^\[?\{[^}]*$|^[^{]*\}\]?$|^\[["']|["']\]$|^\w:\d+:"""
)
_UNCLOSED = r"""^[^()]*\p{L} ?\([^()]+$|^[^()]*[\p{L}\d]\)$|^"[^",]+ [^",]+$"""
_MAX_SHARE_WITH_SPACES, _LONGEST_TAG, _SAMPLE = 1 / 3, 80, 1000


def split_tags(frame: pl.DataFrame, name: str, where: str, context: ReadContext) -> pl.DataFrame:
    """Returns a row for each `tag` in the `tags` column, which the source calls `name`."""
    tags = as_lists(frame["tags"].rename(name), frame[LINE], where, context)
    rows = frame.drop("tags").with_columns(tag=tags)
    if isinstance(tags.dtype, pl.List | pl.Array):
        rows = rows.explode("tag", empty_as_null=True)
    if isinstance(rows.schema["tag"], pl.Struct):
        rows = _from_objects(rows, name, where)
    is_tag = is_given(rows["tag"])
    rows = rows.filter(
        is_tag & (rows["tag"] != _NO_TAG) if rows["tag"].dtype == pl.String else is_tag
    )
    check_tags(rows["tag"], name, where, context)
    return rows


def as_lists(cells: pl.Series, lines: pl.Series, where: str, context: ReadContext) -> pl.Series:
    if cells.dtype.is_nested():
        return cells
    text, name = cells.cast(pl.String, strict=False).str.strip_chars(), cells.name
    text = text.set(text.is_in(_BLANKS).fill_null(False), None)
    if context.tag_separator:
        return (
            split_at(text, " ")
            if context.tag_separator == " "
            else text.str.split(context.tag_separator)
        )
    if text.str.contains_any(["np.str_(", "notion.so/"]).any():
        text = text.str.replace_all(_WRAPPING, "${1}")
    given = text.filter(is_given(text))
    if given.str.contains(_STRUCTURED).any():
        return _parsed(text, lines, where, context.report)
    sample = _sample(given.filter(~given.is_in(_NULLS)))
    for notation, (whole, one) in _NOTATIONS.items():
        is_evident = notation == "[a, b]" and sample.str.contains(r"""^(?:\[|c\()["']""").any()
        if is_evident or 2 * sample.str.contains(whole).sum() >= len(sample) > 0:
            context.report.note(f"{where}: {name!r} holds lists written as {notation}")
            lists = _bracketed(text, one) if notation == "[a, b]" else text.str.extract_all(one)
            marks = "".join(_SEPARATORS.values())
            plain = text.set(text.is_in(_NULLS), None).str.extract_all(f"[^{marks}]+")
            return lists.zip_with(text.str.contains(whole).fill_null(False), plain)
    if (separator := separator_of(given, where, context.report)) is None:
        if name.endswith(":token_seq"):  # as RecBole marks words between spaces
            return text.str.split(" ")
        spaced = given.filter(given.str.contains_any([*_SPACES]))
        if len(spaced) > _MAX_SHARE_WITH_SPACES * len(given) and key(name) == "tags":
            raise DataError(
                f"{where}: {spaced[0][:60]!r} in {name!r} is either several tags or one. Say which "
                "with --tag-separator ' ' or --tag-separator , (in Python, tag_separator=)."
            )
        words = _sample(spaced).str.split(" ").explode(empty_as_null=True).drop_nulls()
        if len(words) > 1 and 2 * (
            words.is_in(given.implode()) | words.str.contains(r"\w[.]\w")
        ).sum() > len(words):
            context.report.warn(
                f"{where}: {spaced[0][:60]!r} in {name!r} was read as one tag. If it is several, "
                "give --tag-separator ' '"
            )
    elif name.endswith(":token_seq") and text.str.starts_with("'").any():
        return _bracketed("[" + text + "]", _NOTATIONS["[a, b]"][1])
    return _split_escaped(text, separator or ",")


def separator_of(cells: pl.Series, where: str, report: ReadLog) -> str | None:
    """The one for a whole file, or None if no cell has any.

    A tag may hold a comma, as "Models, Animal" does, and seldom a semicolon or a bar.
    """
    uses = {s: cells.str.contains_any([*forms]).sum() for s, forms in _SEPARATORS.items()}
    chosen = max(uses, key=lambda mark: uses[mark] * (3 if mark in "|;" else 1))
    if others := [mark for mark in uses if uses[mark] and mark != chosen]:
        report.note(
            f"{where}: {cells.name!r} was split at {chosen!r}, and not at {others[0]!r}, which "
            "--tag-separator can change"
        )
    return chosen if uses[chosen] else None


def _split_escaped(text: pl.Series, mark: str) -> pl.Series:
    """A separator within quotes, or after a backslash, belongs to its tag."""
    if not text.str.contains_any(['"', f"\\{mark}"]).any():
        return split_at(text, mark)
    text = text.str.replace_all(f"\\{mark}", _PROTECTED, literal=True)
    tag, rest = pl.element().str.strip_chars(), f"[^{_SEPARATORS[mark]}]"
    unquoted = tag.str.replace(r'(?s)^"(.*)"$', "${1}").str.replace_all(_PROTECTED, mark)
    return text.str.extract_all(rf'\s*"[^"]*"{rest}*|{rest}+').list.eval(unquoted)


def forms_of(separator: str) -> str:
    return (_SEPARATORS | {" ": _SPACES}).get(separator, separator)


def split_at(text: pl.Series, separator: str) -> pl.Series:
    if others := [*forms_of(separator)[len(separator) :]]:
        text = text.str.replace_many(others, [separator] * len(others))
    return text.str.split(separator)


def split_one(text: str, separator: str) -> list[str]:
    return re.split("|".join(map(re.escape, _SEPARATORS.get(separator, [separator]))), text)


def holds_lists(cells: pl.Series) -> bool:
    """Whether a column with a name in the singular has lists, as JSON or Python writes them."""
    if cells.dtype != pl.String:
        return False
    sample = _sample(cells).drop_nulls()
    return 2 * sample.str.contains(r"""(?s)^\s*\[\s*(?:["'{].*)?\]\s*$""").sum() > len(sample)


def warn_of_lists(tags: pl.Series, name: str, where: str, report: ReadLog) -> None:
    """Notes if single tags look like lists. They are not split, as a tag may hold any character."""
    if tags.dtype == pl.String and len(sample := tags.head(_SAMPLE).drop_nulls()) > 2:
        for separator, forms in _SEPARATORS.items():
            if 3 * sample.str.contains_any([*forms]).sum() > len(sample):
                report.note(
                    f"{where}: many of the tags hold {separator!r}. If they are lists, give "
                    f"--columns tags={name}"
                )


def check_tags(tags: pl.Series, name: str, where: str, context: ReadContext) -> None:
    """Stops if the tags are pieces of some structure, and warns if some may be."""
    if tags.dtype != pl.String or not len(sample := _sample(tags).str.strip_chars().drop_nulls()):
        return
    fragments = sample.filter(sample.str.contains(_FRAGMENT))
    if 4 * len(fragments) >= len(sample) and len(fragments) > 1 and not context.tag_separator:
        raise DataError(
            f"{where}: {name!r} gives tags such as {fragments[0][:40]!r}, which are pieces of a "
            "structure. Export the tags as a plain list, or name another column with --columns "
            "tags=NAME. With --tag-separator they are taken as they are."
        )
    fragments = sample.filter(sample.str.contains(f"{_FRAGMENT}|{_UNCLOSED}"))
    if 50 * len(fragments) >= len(sample):
        context.report.warn(
            f"{where}: some tags in {name!r}, such as {fragments[0][:40]!r}, look cut in the "
            "middle. --tag-separator names what stands between tags"
        )
    elif 2 * (is_long := sample.str.len_chars() > _LONGEST_TAG).sum() > len(sample):
        context.report.warn(
            f"{where}: the tags in {name!r}, such as {sample.filter(is_long)[0][:40]!r}..., are as "
            "long as sentences. --tag-separator or --columns tags=NAME may mend that"
        )


def _sample(cells: pl.Series) -> pl.Series:
    return cells.gather_every(len(cells) // _SAMPLE + 1)


def _parsed(text: pl.Series, lines: pl.Series, where: str, report: ReadLog) -> pl.Series:
    """Lists of objects or pairs, and mappings from tags to counts."""
    report.note(f"{where}: {text.name!r} holds JSON or Python values")
    values = {cell: _value(cell) for cell in text.unique().drop_nulls()}
    broken = [cell for cell, value in values.items() if value is None]
    reason = f"kept without tags, since {text.name!r} is broken or cut off"
    report.skip(where, reason, lines.filter(text.is_in(broken).fill_null(False)))
    return column_of(text.name, [values.get(cell) for cell in text])


def _value(cell: str) -> Any:
    if not cell.startswith(("[", "{")):
        return [] if cell in _NULLS else split_one(cell, ",")
    for parse in json.loads, ast.literal_eval:
        failures = ValueError, SyntaxError, TypeError, MemoryError, RecursionError
        with suppress(*failures), warnings.catch_warnings(action="ignore"):
            return parse(cell)
    return None


def _bracketed(text: pl.Series, one: str) -> pl.Series:
    """Parses lists as JSON, Python, NumPy, R and PostgreSQL print them."""
    tag = pl.element().str.strip_chars()
    as_json = '"' + tag.str.slice(1).str.head(-1).str.replace_all(r"\\'", "'") + '"'
    unescaped = as_json.str.json_path_match("$").fill_null(as_json.str.slice(1).str.head(-1))
    tags = text.str.strip_prefix("c").str.slice(1).str.head(-1).str.extract_all(one)
    return tags.list.eval(
        pl.when(tag.str.contains(f"^(?:{_QUOTED})$")).then(unescaped).otherwise(tag)
    )


def _from_objects(rows: pl.DataFrame, name: str, where: str) -> pl.DataFrame:
    objects = rows["tag"].struct.unnest()
    fields = {key(field): objects[field] for field in objects.columns if field != LINE}
    if not (found := [fields[field] for field in TAG_FIELDS if field in fields]):
        raise DataError(f"{where}: the objects in {name!r} have no field such as 'name' or 'tag'.")
    has_counts = "count" in fields and fields["count"].is_not_null().any()
    return rows.with_columns(tag=found[0], **({"count": fields["count"]} if has_counts else {}))
