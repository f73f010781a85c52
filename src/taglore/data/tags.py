"""Normalising, merging and filtering tags, and encoding them as integers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from taglore import _checks
from taglore.data.report import IGNORED, RARE, ReadLog, Skipped
from taglore.data.vocabulary import TagVocabulary, Vocabulary, tag_key, tag_spelling
from taglore.errors import SettingError


@dataclass(frozen=True)
class TagRules:
    fold_case: bool = True
    ignore: frozenset[str] = frozenset()  # as `tag_key` returns them
    merge: Mapping[str, str] = field(default_factory=dict)  # from a key to a spelling
    min_count: int = 1

    @classmethod
    def checked(
        cls,
        fold_case: bool,
        ignore_tags: str | Iterable[str] | None,
        merge_tags: Mapping[str, str] | None,
        min_tag_count: int,
    ) -> "TagRules":
        ignored = [ignore_tags] if isinstance(ignore_tags, str) else ignore_tags
        merges = {} if merge_tags is None else merge_tags
        if not isinstance(merges, Mapping) or not all(
            isinstance(target, str) and target.strip() for target in merges.values()
        ):
            raise SettingError("merge_tags must map tags to the tags that replace them.")
        ignored = [
            _checks.unicode("ignore_tags", str(t)) for t in (() if ignored is None else ignored)
        ]
        return cls(
            fold_case,
            frozenset(tag_key(tag, fold_case) for tag in ignored),
            {
                tag_key(str(tag), fold_case): _checks.unicode("merge_tags", target)
                for tag, target in merges.items()
            },
            _checks.whole_number("min_tag_count", min_tag_count, least=1),
        )

    def key(self, spelling: str) -> str:
        """The same for all the spellings that end up as one tag."""
        return tag_key(self.merged(spelling), self.fold_case)

    def with_merge(self, tag: str, kept: str) -> "TagRules":
        key = tag_key(tag, self.fold_case)
        if key in self.merge and self.key(tag) != self.key(kept):
            raise SettingError(f"{tag!r} is merged into {self.merge[key]!r}. Undo that first.")
        if key == self.key(kept) != tag_key(kept, self.fold_case):
            raise SettingError(f"{kept!r} is merged into {tag!r}. Undo that first.")
        return replace(self, merge={**self.merge, key: kept})

    def unmerged(self, tag: str) -> "TagRules":
        key = tag_key(tag, self.fold_case)
        return replace(self, merge={old: new for old, new in self.merge.items() if old != key})

    def merged(self, spelling: str) -> str:
        """Returns the spelling that replaces this one, following chains such as a → b → c."""
        visited: set[str] = set()
        while (key := tag_key(spelling, self.fold_case)) in self.merge:
            if key in visited:
                if tag_key(self.merge[key], self.fold_case) == key:  # it only changes the spelling
                    break
                raise SettingError(f"merge_tags leads from {spelling!r} back to itself.")
            visited.add(key)
            spelling = self.merge[key]
        return spelling


def encode_tags(
    taggings: pl.DataFrame, rules: TagRules, report: ReadLog, n_rows: Any = None
) -> tuple[pl.DataFrame, TagVocabulary, pl.DataFrame | None, pl.DataFrame]:
    """Applies the rules and encodes the tags.

    Returns the kept taggings, the vocabulary, the taggings dropped only for `min_count`, and the
    `row` and `spelling` of each kept tagging whose spelling differs from the vocabulary's.
    `n_rows` is how many rows each tagging stands for, if they are sums.
    """
    spellings = Vocabulary.of([taggings["tag"]])
    spelling_codes = spellings.encode(taggings["tag"]).to_numpy()
    counts = taggings["count"].fill_null(1).to_numpy() if "count" in taggings.columns else None
    given = spellings.names.to_list()
    shown = [tag_spelling(rules.merged(spelling)) for spelling in given]
    as_written = pl.Series([tag_spelling(spelling) for spelling in given], dtype=pl.String)
    table = pl.DataFrame(
        {
            "given": pl.Series([tag_key(tag, rules.fold_case) for tag in given], dtype=pl.String),
            "written": as_written,
            "shown": pl.Series(shown, dtype=pl.String),
            "key": pl.Series([tag_key(tag, rules.fold_case) for tag in shown], dtype=pl.String),
            "rows": np.bincount(spelling_codes, n_rows, minlength=len(given)),
            "uses": np.bincount(spelling_codes, counts, minlength=len(given)),
        }
    ).with_row_index("spelling")

    ignored, rare = list(rules.ignore), None
    is_rare = pl.col("uses").sum().over("key").ceil() < rules.min_count
    for unwanted, reason in (
        (pl.col("key") == "", "skipped for having no tag"),
        (pl.col("given").is_in(ignored) | pl.col("key").is_in(ignored), IGNORED),
        (is_rare, RARE),
    ):
        if rows := int(table.filter(unwanted)["rows"].sum()):
            report.skipped.append(Skipped("taggings", reason, rows))
            if unwanted is is_rare:
                rare = taggings.filter(np.isin(spelling_codes, table.filter(is_rare)["spelling"]))
                rare = rare.cast({pl.Categorical: pl.String})
            table = table.filter(~unwanted)

    most_used = (
        table.group_by("key", "shown")
        .agg(pl.col("uses").sum())
        .sort("key", "uses", "shown", descending=[False, True, True])
        .unique("key", keep="first", maintain_order=True)
    )
    code_of_spelling = np.full(len(given), -1, np.int32)
    code_of_spelling[table["spelling"]] = Vocabulary(most_used["key"]).encode(table["key"])
    codes = pl.Series("tag", code_of_spelling[spelling_codes])
    kept = taggings.with_columns(codes)
    if len(table) < len(given):
        kept = kept.filter(codes >= 0)
    is_other = np.zeros(len(given), np.bool_)
    is_other[table.join(most_used, left_on="written", right_on="shown", how="anti")["spelling"]] = (
        True
    )
    written = spelling_codes[codes.to_numpy() >= 0]
    positions = np.flatnonzero(is_other[written]).astype(np.uint32)
    others = pl.DataFrame({"row": positions, "spelling": as_written.gather(written[positions])})
    tags = TagVocabulary(most_used["shown"], rules.fold_case)
    return kept.cast({"tag": pl.UInt32}), tags, rare, others
