"""The arguments and options of every command that reads data."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from taglore.cli.options import several
from taglore.errors import SettingError

if TYPE_CHECKING:
    from taglore.data.folksonomy import Folksonomy


@dataclass(frozen=True)
class Data:
    """Each field is a parameter of the command, and of `taglore.read`."""

    sources: Annotated[
        list[str],
        Argument(
            metavar="DATA",
            help="Files, folders, archives, - for stdin, or a postgresql:// address.",
        ),
    ]
    columns: Annotated[
        list[str] | None,
        several("ROLE=NAME,...", "Name or number columns, as in item=sku,tag=label."),
    ] = None
    sql: Annotated[list[str] | None, several("QUERY", "Read a database with this SELECT.")] = None
    tag_separator: Annotated[
        str | None, Option(metavar="TEXT", help="What stands between the tags in one cell.")
    ] = None
    day_first: Annotated[
        bool | None, Option("--day-first/--month-first", help="How to read 01/02/2024.")
    ] = None
    decimal: Annotated[
        Literal[".", ","] | None, Option(help="The decimal mark, which says how to read 1,500.")
    ] = None
    encoding: Annotated[
        str | None,
        Option(metavar="NAME", help="Of text that is not UTF-8, UTF-16 or Windows-1252."),
    ] = None
    user_per_file: Annotated[
        bool | None,
        Option(help="Whether each file is one user's; by default, bookmarks and references are."),
    ] = None
    ignore_tags: Annotated[list[str] | None, several("TAG", "Leave a tag out.")] = None
    merge_tags: Annotated[list[str] | None, several("OLD=NEW", "Replace a tag.")] = None
    min_tag_count: Annotated[int, Option(help="Leave out tags with fewer uses.")] = 1
    fold_case: Annotated[bool, Option(help="Whether Rock and rock are one tag.")] = True
    min_rating: Annotated[
        float | None, Option(help="The lowest rating that is a like; by default 4 of 5.")
    ] = None
    tagger_cap: Annotated[
        int | None,
        Option(help="In training, thin each user to this many taggings, or one an item."),
    ] = None

    @property
    def paths(self) -> list[Path]:
        return [Path(source.removeprefix("sqlite:///")) for source in self.sources]

    def read(self, remembered: dict[str, Any] | None = None) -> "Folksonomy":
        """With a model's `remembered` options for those that are not given."""
        from taglore.data.tags import TagRules
        from taglore.readers.columns import ColumnChoice
        from taglore.readers.context import ReadContext
        from taglore.readers.sources import read_with

        pairs = [pair for group in self.columns or [] for pair in group.split(",")]
        columns = _pairs("--columns", pairs, may_be_empty=True)
        merges = _pairs("--merge-tags", self.merge_tags or [])
        rules = TagRules.checked(self.fold_case, self.ignore_tags, merges, self.min_tag_count)
        how = self.encoding, self.decimal, self.day_first, self.tag_separator, self.user_per_file
        reading = ReadContext(ColumnChoice(columns), *how).remembering(remembered or {})
        return read_with(reading, self.sources, self.sql, rules, self.min_rating, self.tagger_cap)


def _pairs(option: str, texts: list[str], *, may_be_empty: bool = False) -> dict[str, str]:
    found = {}
    for text in texts:
        left, sign, right = (part.strip() for part in text.partition("="))
        if not (left and sign and (right or may_be_empty)):
            raise SettingError(f"{option} takes pairs joined by =, not {text!r}.")
        found[left] = right
    return found
