"""The arguments and options that commands share. Each dataclass is a group of them."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, CallbackParam, Option

from taglore import _checks
from taglore.errors import SettingError
from taglore.tasks import TASKS

if TYPE_CHECKING:
    from taglore.cli.output import Output
    from taglore.cli.subjects import ItemNames
    from taglore.data.encoded import Encoded
    from taglore.data.folksonomy import Folksonomy
    from taglore.data.tags import TagRules
    from taglore.lore import Lore
    from taglore.readers.context import ReadContext
    from taglore.scanning.scan import Scan


def repeatable(metavar: str, help_text: str, name: str = "") -> Any:
    """An option that takes a list. Its `name` is also accepted in the plural."""
    names = (name, f"{name}s") if name else ()
    return Option(*names, metavar=metavar, help=f"{help_text} May be repeated.")


def _at_least(least: int) -> Any:
    def check(option: CallbackParam, value: int | None) -> int | None:
        return None if value is None else _checks.whole_number(option.opts[0], value, least=least)

    return check


# Training
Jobs = Annotated[
    list[str] | None, repeatable("JOB", f"Only this job: {', '.join(TASKS)}.", "--job")
]
Seed = Annotated[
    int, Option(callback=_at_least(0), help="The same data and seed give the same result.")
]
Threads = Annotated[int | None, Option(callback=_at_least(1), help="By default one for each core.")]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Do the work on the workers of this Dask scheduler.")
]


@dataclass(frozen=True)
class BlendOptions:
    """The default model's settings."""

    embeddings: Annotated[
        str | None,
        Option(
            metavar="MODEL",
            help="What reads texts for meaning: auto (the default), none, OWNER/NAME or a folder.",
        ),
    ] = None
    weights: Annotated[
        list[str] | None,
        repeatable("JOB.SIGNAL=WEIGHT,...", "Set weights, as in similar.embedding=2.", "--weight"),
    ] = None
    stop_words: Annotated[
        str | None,
        Option(
            metavar="WORDS",
            help="Words to leave out of texts: english (the default), none, a file, or A,B,C.",
        ),
    ] = None

    @property
    def paths(self) -> list[Path]:
        return [Path(self.stop_words)] if self.stop_words else []

    def arguments(self) -> dict[str, Any]:
        """Those that were given."""
        given: dict[str, Any] = {}
        if self.embeddings is not None:
            given["embeddings"] = None if self.embeddings.lower() == "none" else self.embeddings
        if self.stop_words is not None:
            given["stop_words"] = _stop_words(self.stop_words)
        pairs = [pair for group in self.weights or [] for pair in group.split(",")]
        for name, weight in _pairs("--weight", pairs).items():
            job, _, signal = name.partition(".")
            try:
                given.setdefault("weights", {}).setdefault(job, {})[signal] = float(weight)
            except ValueError:
                raise SettingError(f"--weight {name} takes a number, not {weight!r}.") from None
        return given


def _stop_words(given: str) -> str | list[str] | None:
    """A lone word is more likely a mistyped file or a language than a list."""
    from taglore.cli.subjects import read_text

    if given.lower() in ("english", "none"):
        return "english" if given.lower() == "english" else None
    is_list = "," in given and not os.path.exists(given)
    if not (is_list or os.path.exists(given)):
        raise SettingError(
            f"--stop-words takes english, none, a file or words between commas, not {given!r}."
        )
    return (given if is_list else read_text(Path(given))).replace(",", " ").split()


@dataclass(frozen=True)
class RunOptions:
    cluster: Cluster = None
    checkpoint: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="The checkpoint folder; by default beside the model."),
    ] = None
    resume: Annotated[
        bool, Option("--resume", help="Continue from the checkpoint; fail if it is another run's.")
    ] = False
    memory_limit: Annotated[
        str | None,
        Option(metavar="SIZE", help="The memory limit, as in 8GB or none; by default all free."),
    ] = None


# Questions
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file that `taglore fit` wrote.")]
Tags = Annotated[list[str] | None, Argument(metavar="TAG", help="One or more tags.")]
Items = Annotated[list[str] | None, Argument(metavar="ITEM", help="Ids or titles.")]
Count = Annotated[int, Option("-n", "--n", help="How many rows for each query.")]
TopCount = Annotated[int, Option("-n", "--n", help="How many tags, words or items for each.")]
EveryItem = Annotated[bool, Option("--all", help="Answer for every item.")]
EveryTag = Annotated[bool, Option("--all", help="Answer for every tag.")]
OnUnknown = Annotated[
    Literal["raise", "fallback"],
    Option(help="With fallback, an unknown name gets the best answer possible, and no error."),
]


_ITEM_FILE = Option(metavar="FILE", help="The same from a file, with one a line; - is stdin.")


@dataclass(frozen=True)
class NameOptions:
    by_id: Annotated[bool, Option("--id", help="Read each ITEM as an id.")] = False
    by_title: Annotated[bool, Option("--title", help="Read each ITEM as a title.")] = False

    def names(self, lore: "Lore") -> "ItemNames":
        from taglore.cli.subjects import ItemNames

        return ItemNames(lore, by_id=self.by_id, by_title=self.by_title)


@dataclass(frozen=True)
class FilterOptions(NameOptions):
    among: Annotated[list[str] | None, repeatable("ITEM", "Choose among these items.")] = None
    exclude: Annotated[list[str] | None, repeatable("ITEM", "Leave this item out.")] = None
    among_file: Annotated[Path | None, _ITEM_FILE] = None
    exclude_file: Annotated[Path | None, _ITEM_FILE] = None
    tagged: Annotated[list[str] | None, repeatable("TAG", "Only items with this tag.")] = None
    where: Annotated[
        str | None, Option(metavar="CONDITION", help='Only such items: "price < 20 and in_stock".')
    ] = None
    on_unknown: OnUnknown = "raise"

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.among_file, self.exclude_file) if path]

    def arguments(self, lore: "Lore") -> dict[str, Any]:
        names = self.names(lore)
        return {
            "among": names.listed(self.among, self.among_file),
            "exclude": names.listed(self.exclude, self.exclude_file),
            "tagged": self.tagged,
            "where": self.where,
            "on_unknown": self.on_unknown,
        }


@dataclass(frozen=True)
class RuleOptions(FilterOptions):
    """For the commands that rank items."""

    min_score: Annotated[
        float | None, Option(help="Only items that score at least this, from 0 to 1.")
    ] = None
    max_per: Annotated[
        list[str] | None, repeatable("COLUMN=N", "At most N items with one value, as in brand=2.")
    ] = None
    diversity: Annotated[
        float, Option(help="From 0 to 1: how far to prefer items unlike those above.")
    ] = 0
    offset: Annotated[int, Option(help="Pass over this many, for a later page.")] = 0
    reasons: Annotated[bool, Option(help="Without them, answers come sooner.")] = True

    def arguments(self, lore: "Lore") -> dict[str, Any]:
        limits = _pairs("--max-per", self.max_per or [])
        return super().arguments(lore) | {
            "min_score": self.min_score,
            "max_per": {name: int(n) if n.isdecimal() else n for name, n in limits.items()},
            "diversity": self.diversity,
            "offset": self.offset,
            "reasons": self.reasons,
        }


@dataclass(frozen=True)
class TextOptions(NameOptions):
    items: Items = None
    text: Annotated[
        list[str] | None, repeatable("TEXT", "A new text, or - to read one from stdin.")
    ] = None
    file: Annotated[
        Path | None, Option("--file", help="A batch of new texts, one a line; - is stdin.")
    ] = None
    on_unknown: OnUnknown = "raise"

    @property
    def paths(self) -> list[Path]:
        return [self.file] if self.file else [Path(text) for text in self.text or () if text == "-"]


@dataclass(frozen=True)
class OutputOptions:
    form: Annotated[
        Literal["table", "csv", "json"] | None,
        Option("--format", help="By default a table, or the format of -o's file extension."),
    ] = None
    path: Annotated[
        Path | None, Option("--output", "-o", help="Write to a .csv, .json or .parquet file.")
    ] = None

    def open(self, *inputs: Path) -> "Output":
        from taglore.cli.output import Output

        return Output(inputs, **vars(self))


@dataclass(frozen=True)
class BatchOutputOptions(OutputOptions):
    """For the commands that have --all."""

    cluster: Cluster = None


def load_model(model: Path) -> "Lore":
    """The file is memory-mapped, so a question loads only the arrays that it reads."""
    from taglore.lore import load_mapped

    return load_mapped(model)


# Reading
@dataclass(frozen=True)
class ReadOptions:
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
        repeatable(
            "ROLE=NAME,...", "Name or number columns, as in item=sku. cost= leaves one out."
        ),
    ] = None
    sql: Annotated[list[str] | None, repeatable("QUERY", "A SELECT to read rows with.")] = None
    tag_separator: Annotated[
        str | None, Option(metavar="TEXT", help="The separator between the tags in one cell.")
    ] = None
    day_first: Annotated[
        bool | None, Option("--day-first/--month-first", help="How to read 01/02/2024.")
    ] = None
    decimal: Annotated[
        Literal[".", ","] | None, Option(help="The decimal mark, which says how to read 1,500.")
    ] = None
    encoding: Annotated[
        str | None,
        Option(metavar="NAME", help="The encoding, if not UTF-8, UTF-16 or Windows-1252."),
    ] = None
    user_per_file: Annotated[
        bool | None,
        Option(help="Whether each file is one user's; by default, bookmarks and references are."),
    ] = None
    ignore_tags: Annotated[list[str] | None, repeatable("TAG", "Leave a tag out.")] = None
    merge_tags: Annotated[list[str] | None, repeatable("OLD=NEW", "Replace a tag.")] = None
    min_tag_count: Annotated[int, Option(help="Leave out tags with fewer uses.")] = 1
    fold_case: Annotated[bool, Option(help="Whether Rock and rock are one tag.")] = True
    min_rating: Annotated[
        float | None, Option(help="The lowest rating that is a like; by default 4 of 5.")
    ] = None
    tagger_cap: Annotated[
        int | None, Option(help="Subsample each user to this many taggings, or to one per item.")
    ] = None

    @property
    def paths(self) -> list[Path]:
        return [Path(source.removeprefix("sqlite:///")) for source in self.sources or ()]

    def read(self, model: "Encoded | None" = None) -> "Folksonomy":
        """Read the data. The options that a `model` remembers fill in those that are not given."""
        from taglore.readers.sources import read_with

        reading, rules = self._context_and_rules()
        if model is not None:
            reading = reading.remembering(model.read_options)
            reading.columns.expected = model.attributes.columns[1:]
        return read_with(reading, self.sources, self.sql, rules, self.min_rating, self.tagger_cap)

    def scan(self) -> "Scan":
        from taglore.scanning.scan import Scan

        for name in ("sql", "user_per_file", "tagger_cap"):
            if getattr(self, name):
                raise SettingError(f"--{name.replace('_', '-')} does not work with --scan.")
        return Scan.of(self.sources, *self._context_and_rules(), self.min_rating)

    def _context_and_rules(self) -> tuple["ReadContext", "TagRules"]:
        from taglore.data.tags import TagRules
        from taglore.readers.columns import ColumnChoice
        from taglore.readers.context import ReadContext

        pairs = [pair for group in self.columns or [] for pair in group.split(",")]
        columns = _pairs("--columns", pairs, may_be_empty=True)
        merges = _pairs("--merge-tags", self.merge_tags or [])
        rules = TagRules.checked(self.fold_case, self.ignore_tags, merges, self.min_tag_count)
        how = self.encoding, self.decimal, self.day_first, self.tag_separator, self.user_per_file
        return ReadContext(ColumnChoice(columns), *how), rules


@dataclass(frozen=True)
class UpdateOptions(ReadOptions):
    sources: Annotated[
        list[str] | None,
        Argument(metavar="DATA", help="As for fit. With --journal there may be none."),
    ] = None  # type: ignore[assignment]


def named_values(option: str, texts: list[str]) -> dict[str, Any]:
    """Each value is JSON, or none, or numbers between commas, or else text."""

    def value(text: str) -> Any:
        for form in text, {"none": "null"}.get(text.lower(), text.lower()), f"[{text}]":
            with suppress(ValueError):
                return json.loads(form)
        with suppress(ValueError):
            return float(text)  # such as .5, which is no JSON
        return text

    return {name.replace("-", "_"): value(text) for name, text in _pairs(option, texts).items()}


def _pairs(option: str, texts: list[str], *, may_be_empty: bool = False) -> dict[str, str]:
    found = {}
    for text in texts:
        left, sign, right = (part.strip() for part in text.partition("="))
        if not (left and sign and (right or may_be_empty)):
            raise SettingError(f"{option} takes pairs joined by =, not {text!r}.")
        found[left] = right
    return found
