"""Wang, Chen and Li's CiteULike folders. A line is `count id id ...`, and its number is its id."""

import polars as pl

from taglore.data.cleaning import LINE, Part
from taglore.readers.sets.folder import Folder

_SAVES, _ITEM_TAGS, _TAG_NAMES = "users.dat", "item-tag.dat", "tags.dat"


def recognises(folder: Folder) -> bool:
    return all(map(folder.has, (_SAVES, _ITEM_TAGS, _TAG_NAMES)))


def read_parts(folder: Folder) -> list[Part]:
    names = folder.lines(_TAG_NAMES).select(tagid=pl.col(LINE).cast(pl.Int64) - 1, tag="line")
    taggings = _lists(folder, _ITEM_TAGS, "item", "tagid")
    taggings = folder.joined(taggings, names, _ITEM_TAGS, f"a tag id that {_TAG_NAMES} lacks")
    return [
        folder.part("taggings", taggings, _ITEM_TAGS),
        folder.part("interactions", _lists(folder, _SAVES, "user", "item"), _SAVES),
    ]


def _lists(folder: Folder, name: str, owner: str, member: str) -> pl.DataFrame:
    """A row for each id in each line."""
    numbers = pl.col("line").str.extract_all(r"\S+").cast(pl.List(pl.Int64), strict=False)
    lines = folder.lines(name).select(LINE, numbers=numbers)
    numbers = pl.col("numbers")
    lines = lines.filter(numbers.list.len() > 0)
    is_sound = (numbers.list.first() == numbers.list.len() - 1) & ~numbers.list.contains(None)
    broken = lines.filter(~is_sound.fill_null(False))[LINE]
    folder.reading.report.skip(name, "skipped for not being a count and then that many ids", broken)
    columns = {owner: pl.col(LINE) - 1, member: numbers.list.slice(1)}
    return lines.filter(is_sound, numbers.list.len() > 1).select(LINE, **columns).explode(member)
