"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option


def several(metavar: str, help_text: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=f"{help_text} May be repeated.")


# Training
Jobs = Annotated[
    list[str] | None,
    several(
        "JOB",
        "Only this job: similar, search, recommend, best, audit, suggest or explain.",
        "--job",
        "--jobs",
    ),
]
Seed = Annotated[int, Option(help="The same data and seed give the same result.")]
Threads = Annotated[int | None, Option(help="By default one for each core.")]
Cluster = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Do the work on the workers of this Dask scheduler."),
]
Checkpoint = Annotated[
    Path | None,
    Option(metavar="FOLDER", help="Where to keep the work so far; by default beside the model."),
]
Resume = Annotated[
    bool, Option("--resume", help="Go on from the checkpoint, and refuse one of another run.")
]
MemoryLimit = Annotated[
    str | None,
    Option(metavar="SIZE", help="Refuse to train above this, as in 8GB or none; by default, free."),
]

# Asking
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file that `taglore fit` wrote.")]
Tags = Annotated[list[str] | None, Argument(metavar="TAG", help="One or more tags.")]
Items = Annotated[list[str] | None, Argument(metavar="ITEM", help="Ids or titles.")]
ById = Annotated[bool, Option("--id", help="Read each ITEM as an id.")]
ByTitle = Annotated[bool, Option("--title", help="Read each ITEM as a title.")]
Among = Annotated[list[str] | None, several("ITEM", "Choose among these items.")]
Exclude = Annotated[list[str] | None, several("ITEM", "Leave this item out.")]
Tagged = Annotated[list[str] | None, several("TAG", "Only items with this tag.")]
OnUnknown = Annotated[
    Literal["raise", "fallback"],
    Option(help="With fallback, an unknown name gets the best answer possible, and no error."),
]
Format = Annotated[
    Literal["table", "csv", "json"] | None,
    Option("--format", help="By default a table, or what the name of -o's file says."),
]
AnswerFile = Annotated[
    Path | None, Option("--output", "-o", help="Write to a .csv, .json or .parquet file.")
]
