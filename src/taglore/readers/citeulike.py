"""Wang, Chen and Li's CiteULike folders. A line is `count id id ...`, and its number is its id."""

from pathlib import Path

import polars as pl

from taglore.data.cleaning import LINE, Part
from taglore.data.report import ReadReport, Skipped
from taglore.readers.folder import Folder

_SAVES, _ITEM_TAGS, _TAG_NAMES = "users.dat", "item-tag.dat", "tags.dat"


def recognises(folder: Path) -> bool:
    return all((folder / name).is_file() for name in (_SAVES, _ITEM_TAGS, _TAG_NAMES))


def read_parts(path: Path, report: ReadReport) -> tuple[list[Part], set[str]]:
    """The tables, and the names of the files that they came from."""
    folder = Folder(path, report, quoted=False)
    names = folder.lines(_TAG_NAMES).select(tagid=pl.col(LINE).cast(pl.Int64) - 1, tag="line")
    taggings = _lists(folder, _ITEM_TAGS, "item", "tagid")
    parts = [
        Part("taggings", folder.with_tag_names(taggings, names, _ITEM_TAGS), _ITEM_TAGS),
        Part("interactions", _lists(folder, _SAVES, "user", "item"), _SAVES),
    ]
    return parts, folder.used


def _lists(folder: Folder, name: str, owner: str, member: str) -> pl.DataFrame:
    """A row for each id in each line."""
    numbers = pl.col("line").str.extract_all(r"\S+").cast(pl.List(pl.Int64), strict=False)
    lines = folder.lines(name).select(LINE, numbers=numbers)
    numbers = pl.col("numbers")
    lines = lines.filter(numbers.list.len() > 0)
    is_sound = (numbers.list.first() == numbers.list.len() - 1) & ~numbers.list.contains(None)
    if len(broken := lines.filter(~is_sound.fill_null(False))):
        reason = "skipped for not being a count and then that many ids"
        folder.report.skipped.append(Skipped(name, reason, len(broken), f"line {broken[LINE][0]}"))
    columns = {owner: pl.col(LINE) - 1, member: numbers.list.slice(1)}
    return lines.filter(is_sound, numbers.list.len() > 1).select(LINE, **columns).explode(member)
