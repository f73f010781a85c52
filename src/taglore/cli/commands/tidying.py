"""The commands that propose changes to the tags, take verdicts, and write them back."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from taglore.cli import options, tables
from taglore.cli.commands.questions import command_on_tags
from taglore.cli.long_runs import long_run
from taglore.cli.terminal import note, plain_table
from taglore.errors import SettingError

Count = Annotated[int, Option("-n", "--n", help="How many rows, at most.")]
Kinds = Annotated[
    list[str] | None,
    options.repeatable("KIND", "Only merge, parent, ignore, add or remove.", "--kind"),
]


def _of_other_tags(name: str, column: str, description: str) -> Any:
    return command_on_tags(name, description, partial(tables.other_tag_lines, column))


synonyms = _of_other_tags("synonyms", "synonym", "List the tags that may mean the same.")
broader = _of_other_tags("broader", "broader", "List the tags that a tag is a kind of.")
narrower = _of_other_tags("narrower", "narrower", "List the kinds of a tag.")


def missing(*, model: options.ModelFile, n: Count = 100, output: options.OutputOptions) -> None:
    """List the collection's surest absent tags."""
    out, lore = output.open(model), options.load_model(model)
    out.write(lore.missing(n), tables.missing_lines)


def proposals(
    *, model: options.ModelFile, n: Count = 500, kinds: Kinds = None, output: options.OutputOptions
) -> None:
    """List merges, parents, additions and removals to review."""
    from taglore.cli.sheets import saying

    out, lore = output.open(model), options.load_model(model)
    out.write(lore.proposals(n, kinds=kinds or None), partial(tables.proposal_lines, saying))


def verdicts(*, model: options.ModelFile, output: options.OutputOptions) -> None:
    """List the verdicts that a model remembers."""
    out, lore = output.open(model), options.load_model(model)
    out.write(lore.verdicts(), plain_table)


def review(
    *,
    model: options.ModelFile,
    sheet: Annotated[
        Path | None, Argument(metavar="SHEET", help="A sheet that is filled in, to read back.")
    ] = None,
    output: Annotated[
        Path | None,
        Option("-o", "--output", help="The .csv sheet to write; with SHEET, another model file."),
    ] = None,
    n: Count = 500,
    kinds: Kinds = None,
    on_unknown: options.OnUnknown = "raise",
    threads: options.Threads = None,
) -> None:
    """Write the proposals as a sheet to fill in, or read one back into the model."""
    from taglore.cli import sheets
    from taglore.cli.output import Output

    if sheet is not None:
        with long_run("update", output or model, options.RunOptions(), sheet):
            from taglore.cli.updating import Revision

            decided = sheets.read_sheet(sheet)
            return Revision(model, output, None).decide(
                decided, on_unknown=on_unknown, threads=threads
            )
    if output is None or output.suffix.lower() != ".csv":
        raise SettingError("Name a .csv sheet to write with -o, or give a SHEET to read back.")
    out = Output([model], "table", output)
    if sheets.has_verdicts(output):
        raise SettingError(
            f"{output} has verdicts or other data, which would be lost. Give another name."
        )
    out.write(options.load_model(model).proposals(n, kinds=kinds or None), sheets.sheet_lines)
    return note(f"Write yes or no in its first column, and run: taglore review {model} {output}")


def apply(
    *,
    model: options.ModelFile,
    sources: Annotated[
        list[Path] | None,
        Argument(metavar="DATA", help="The files and folders that the model was read from."),
    ] = None,
    write: Annotated[bool, Option("--write", help="Write a changed copy of each.")] = False,
    to: Annotated[Path | None, Option(metavar="PATH", help="Write the one copy here.")] = None,
    in_place: Annotated[
        bool, Option("--in-place", help="Change the files themselves, and keep backups.")
    ] = False,
    output: options.OutputOptions,
) -> None:
    """Show the accepted changes to your own files, or make them.

    CSV, Markdown front matter, BibTeX and bookmarks in HTML can be changed. What is left, or
    without DATA every change, is listed in a table, which -o writes to a file.
    """
    from taglore.cli import applying
    from taglore.lore import trained_of
    from taglore.writers.rewriting import rewrites

    sources = list({path.resolve(): path for path in sources or ()}.values())
    if ((write or to or in_place) and not sources) or (to and (in_place or len(sources) > 1)):
        raise SettingError("Give the DATA to change; with --to just one, and no --in-place.")
    out = output.open(model, *sources)
    found, left = rewrites(trained_of(options.load_model(model)).catalog.data, sources)
    if not (found or len(left)):
        return note("There is nothing to change. `taglore review` takes verdicts.")
    if found and in_place:
        applying.write_in_place(found)
        note(
            f"Now bring the model up to date: taglore update {model} {' '.join(map(str, sources))}"
        )
    elif found and (write or to):
        applying.write_copies(found, sources, to)
    elif found:
        print(*applying.diff_lines(found), sep="\n")
        note("Nothing was written. --write makes a copy, and --in-place changes the files.")
    if len(left) or output.path:
        note(*["These changes are left to make elsewhere:"] * bool(sources and len(left)))
        out.write(left, plain_table)
    return None
