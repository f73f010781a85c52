"""Splitting cells that hold several tags."""

import polars as pl

from taglore.data.cleaning import LINE, is_given
from taglore.data.frames import key
from taglore.data.report import ReadLog
from taglore.errors import DataError
from taglore.readers.context import ReadContext

TAG_FIELDS = ("tag", "name", "tagname", "label", "title", "term", "value", "slug")  # in objects

_SEPARATORS = "|;,\n"  # the one in the most cells wins, and the first breaks a tie
_NO_TAG = "(no genres listed)"  # MovieLens's placeholder
_NULLS = ("nan", "NaN", "NULL", "null", "None", "NA", "\\N")  # spellings of a missing value
_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
# For each notation, a pattern for the whole cell and a pattern for one tag in it.
_NOTATIONS = {
    "<a><b>": (r"^(?:<[^<>]+>\s*)+$", r"[^<>]+"),
    "#a #b": (r"^(?:#[^\s#,;|][^\s,;|]*[\s,;]*)+$", r"[^\s#,;][^\s,;]*"),
    "[a, b]": (r"(?s)^(?:\[.*\]|\{.*\})$", rf"{_QUOTED}|[^,\s][^,]*"),
}
_MAX_SHARE_WITH_SPACES = 1 / 3


def split_tags(frame: pl.DataFrame, name: str, where: str, context: ReadContext) -> pl.DataFrame:
    """Returns a row for each `tag` in the `tags` column, which the source calls `name`."""
    tags, separator, report = frame["tags"], context.tag_separator, context.report
    if not tags.dtype.is_nested():
        text = tags.cast(pl.String, strict=False).str.strip_chars()
        tags = text.str.split(separator) if separator else _split(text, name, where, report)
    rows = frame.drop("tags").with_columns(tag=tags)
    if isinstance(tags.dtype, pl.List | pl.Array):
        rows = rows.explode("tag", empty_as_null=True)
    if isinstance(rows.schema["tag"], pl.Struct):
        rows = _from_objects(rows, name, where)
    is_tag = is_given(rows["tag"])
    return rows.filter(
        is_tag & (rows["tag"] != _NO_TAG) if rows["tag"].dtype == pl.String else is_tag
    )


def warn_of_lists(tags: pl.Series, name: str, where: str, report: ReadLog) -> None:
    """Notes if single tags look like lists. They are not split, as a tag may hold any character."""
    if tags.dtype == pl.String and len(sample := tags.head(1000).drop_nulls()) > 2:
        for separator in _SEPARATORS:
            if 3 * sample.str.contains(separator, literal=True).sum() > len(sample):
                report.note(
                    f"{where}: many of the tags hold {separator!r}. If they are lists, give "
                    f"--columns tags={name}"
                )


def _split(text: pl.Series, name: str, where: str, report: ReadLog) -> pl.Series:
    cells = text.filter(is_given(text) & (text != _NO_TAG))
    sample = cells.gather_every(len(cells) // 1000 + 1)
    sample = sample.filter(~sample.is_in(_NULLS))
    for notation, (whole, one) in _NOTATIONS.items():
        if 2 * sample.str.contains(whole).sum() >= len(sample) > 0:
            report.note(f"{where}: {name!r} holds lists written as {notation}")
            lists = _bracketed(text, one) if notation == "[a, b]" else text.str.extract_all(one)
            plain = text.set(text.is_in(_NULLS), None).str.extract_all(f"[^{_SEPARATORS}]+")
            return lists.zip_with(text.str.contains(whole).fill_null(False), plain)
    uses = {s: cells.str.contains(s, literal=True).sum() for s in _SEPARATORS}
    separator = max(_SEPARATORS, key=lambda s: uses[s])
    spaced = cells.filter(cells.str.contains(" ", literal=True))
    has_many_spaces = len(spaced) > _MAX_SHARE_WITH_SPACES * len(cells)
    if has_many_spaces and not uses[separator] and key(name) == "tags":
        raise DataError(
            f"{where}: {spaced[0][:60]!r} in {name!r} is either several tags or one. Say which "
            "with --tag-separator ' ' or --tag-separator , (in Python, tag_separator=)."
        )
    if others := [s for s in _SEPARATORS if uses[s] and s != separator]:
        report.note(
            f"{where}: {name!r} was split at {separator!r}, and not at {others[0]!r}, which "
            "--tag-separator can change"
        )
    return text.str.split(separator)


def _bracketed(text: pl.Series, one: str) -> pl.Series:
    """Parses lists as JSON, Python and PostgreSQL print them."""
    tag = pl.element().str.strip_chars()
    as_json = '"' + tag.str.slice(1).str.head(-1).str.replace_all(r"\\'", "'") + '"'
    unescaped = as_json.str.json_path_match("$").fill_null(as_json.str.slice(1).str.head(-1))
    tags = text.str.slice(1).str.head(-1).str.extract_all(one)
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
