"""Arguments and options that several commands take. A dataclass is a group of them."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from taglore.tasks import TASKS

if TYPE_CHECKING:
    from taglore.cli.naming import ItemNames
    from taglore.cli.output import Output
    from taglore.lore import Lore


def several(metavar: str, help_text: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=f"{help_text} May be repeated.")


# Training
Jobs = Annotated[
    list[str] | None,
    several("JOB", f"Only this job: {', '.join(TASKS)}.", "--job", "--jobs"),
]
Seed = Annotated[int, Option(help="The same data and seed give the same result.")]
Threads = Annotated[int | None, Option(help="By default one for each core.")]
Cluster = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Do the work on the workers of this Dask scheduler."),
]


@dataclass(frozen=True)
class Endurance:
    """For a long run."""

    cluster: Cluster = None
    checkpoint: Annotated[
        Path | None,
        Option(
            metavar="FOLDER", help="Where to keep the work so far; by default beside the model."
        ),
    ] = None
    resume: Annotated[
        bool, Option("--resume", help="Go on from the checkpoint, and refuse one of another run.")
    ] = False
    memory_limit: Annotated[
        str | None,
        Option(metavar="SIZE", help="The most memory to use, as in 8GB or none; by default, free."),
    ] = None


# Asking
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file that `taglore fit` wrote.")]
Tags = Annotated[list[str] | None, Argument(metavar="TAG", help="One or more tags.")]
Items = Annotated[list[str] | None, Argument(metavar="ITEM", help="Ids or titles.")]
Count = Annotated[int, Option("-n", "--n", help="How many for each.")]
EveryItem = Annotated[bool, Option("--all", help="Answer for every item.")]
EveryTag = Annotated[bool, Option("--all", help="Answer for every tag.")]
OnUnknown = Annotated[
    Literal["raise", "fallback"],
    Option(help="With fallback, an unknown name gets the best answer possible, and no error."),
]


@dataclass(frozen=True)
class Naming:
    by_id: Annotated[bool, Option("--id", help="Read each ITEM as an id.")] = False
    by_title: Annotated[bool, Option("--title", help="Read each ITEM as a title.")] = False

    def names(self, lore: "Lore") -> "ItemNames":
        from taglore.cli.naming import ItemNames

        return ItemNames(lore, by_id=self.by_id, by_title=self.by_title)


@dataclass(frozen=True)
class Filters(Naming):
    among: Annotated[list[str] | None, several("ITEM", "Choose among these items.")] = None
    exclude: Annotated[list[str] | None, several("ITEM", "Leave this item out.")] = None
    tagged: Annotated[list[str] | None, several("TAG", "Only items with this tag.")] = None
    on_unknown: OnUnknown = "raise"

    def arguments(self, lore: "Lore") -> dict[str, Any]:
        names = self.names(lore)
        return {
            "among": names.ids(self.among, required=False) if self.among else None,
            "exclude": names.ids(self.exclude, required=False) if self.exclude else None,
            "tagged": self.tagged,
            "on_unknown": self.on_unknown,
        }


@dataclass(frozen=True)
class Answer:
    form: Annotated[
        Literal["table", "csv", "json"] | None,
        Option("--format", help="By default a table, or what the name of -o's file says."),
    ] = None
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write to a .csv, .json or .parquet file.")
    ] = None

    def opened(self, *inputs: Path) -> "Output":
        """It must not take the place of one of the `inputs`."""
        from taglore.cli.output import Output

        return Output(inputs, **vars(self))


@dataclass(frozen=True)
class Answers(Answer):
    """Of a command that may be asked about everything."""

    cluster: Cluster = None


def loaded(model: Path) -> "Lore":
    """Mapped, so that a question takes into memory only the arrays that it reads."""
    from taglore.lore import load_mapped

    return load_mapped(model)
