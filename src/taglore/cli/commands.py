"""The commands and their options. Each imports what it needs, so that --help is quick."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

import taglore
from taglore.errors import SettingError

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file that `taglore fit` wrote.")]
Format = Annotated[
    Literal["table", "csv", "json"] | None,
    Option("--format", help="By default a table, or what the name of -o's file says."),
]
AnswerFile = Annotated[
    Path | None, Option("--output", "-o", help="Write to a .csv, .json or .parquet file.")
]


def _several(metavar: str, help_text: str) -> Any:
    return Option(metavar=metavar, help=f"{help_text} May be repeated.")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"taglore {taglore.__version__}")
        raise typer.Exit


@app.callback()
def _taglore(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Turn who-tagged-what into answers. Start with `taglore demo`."""


@app.command()
def demo(
    output: Annotated[
        Path | None, Option("--output", "-o", help="Keep the demo's model in this file.")
    ] = None,
) -> None:
    """Train on a small made-up collection, and show what it can answer."""
    from taglore.cli.demo import show_demo

    show_demo(output)


@app.command()
def fit(
    data: Annotated[
        list[Path],
        Argument(metavar="DATA", help="Delimited files, or MovieLens or HetRec folders."),
    ],
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    columns: Annotated[
        list[str] | None, _several("ROLE=NAME,...", "Name columns, as in item=sku,tag=label.")
    ] = None,
    ignore_tags: Annotated[list[str] | None, _several("TAG", "Leave a tag out.")] = None,
    merge_tags: Annotated[list[str] | None, _several("OLD=NEW", "Replace a tag.")] = None,
    min_tag_count: Annotated[int, Option(help="Leave out tags with fewer uses.")] = 1,
    fold_case: Annotated[bool, Option(help="Whether Rock and rock are one tag.")] = True,
    min_rating: Annotated[
        float | None, Option(help="The lowest rating that is a like; by default 4 of 5.")
    ] = None,
    model: Annotated[
        Literal["itm", "lda"] | None,
        Option(case_sensitive=False, help="Train one published model, not the default blend."),
    ] = None,
    topics: Annotated[int | None, Option(help="With --model: how many topics.")] = None,
    interests: Annotated[int | None, Option(help="With --model itm: how many interests.")] = None,
    sweeps: Annotated[
        int | None, Option(help="With --model: how many sweeps; by default until converged.")
    ] = None,
    chains: Annotated[int | None, Option(help="With --model: how many runs to average.")] = None,
    seed: Annotated[int, Option(help="The same data and seed give the same model.")] = 0,
    threads: Annotated[int | None, Option(help="By default one for each core.")] = None,
) -> None:
    """Learn from tagging data, and write a model file."""
    from taglore.cli import fitting

    options = {"topics": topics, "interests": interests, "sweeps": sweeps, "chains": chains}
    train = fitting.trainer(model, options, seed=seed, threads=threads)
    fitting.check_destination(output, data)
    folksonomy = taglore.read(
        *data,
        columns=fitting.pairs(
            "--columns", [c for group in columns or [] for c in group.split(",")]
        ),
        fold_case=fold_case,
        ignore_tags=ignore_tags,
        merge_tags=fitting.pairs("--merge-tags", merge_tags or []),
        min_tag_count=min_tag_count,
        min_rating=min_rating,
    )
    fitting.fit_and_save(folksonomy, train, output)


@app.command()
def similar(
    model: ModelFile,
    items: Annotated[list[str] | None, Argument(metavar="ITEM", help="Ids or titles.")] = None,
    n: Annotated[int, Option("-n", "--n", help="How many for each item.")] = 10,
    everything: Annotated[bool, Option("--all", help="Answer for every item.")] = False,
    by_id: Annotated[bool, Option("--id", help="Read each ITEM as an id.")] = False,
    by_title: Annotated[bool, Option("--title", help="Read each ITEM as a title.")] = False,
    among: Annotated[list[str] | None, _several("ITEM", "Choose among these items.")] = None,
    exclude: Annotated[list[str] | None, _several("ITEM", "Leave this item out.")] = None,
    tagged: Annotated[list[str] | None, _several("TAG", "Only items with this tag.")] = None,
    on_unknown: Annotated[
        Literal["raise", "fallback"], Option(help="With fallback, unknown items get popular ones.")
    ] = "raise",
    form: Format = None,
    output: AnswerFile = None,
) -> None:
    """List the items most like an item, and why."""
    from taglore.cli import tables
    from taglore.cli.naming import ItemNames
    from taglore.cli.output import Output

    if everything == bool(items):
        raise SettingError("Give an ITEM, or else --all.")
    out = Output(form, output, model)
    lore = taglore.load(model)
    names = ItemNames(lore, by_id=by_id, by_title=by_title)
    answer = lore.similar(
        names.ids(items, required=on_unknown == "raise") if items else names.every_id(),
        n=n,
        among=names.ids(among, required=False) if among else None,
        exclude=names.ids(exclude, required=False) if exclude else None,
        tagged=tagged,
        on_unknown=on_unknown,
    )
    out.write(answer, tables.similar_lines(answer, names.shown))


@app.command()
def topics(
    model: ModelFile,
    n: Annotated[int, Option("-n", "--n", help="How many tags and items for each.")] = 6,
    interests: Annotated[
        bool, Option("--interests", help="Show how each interest words each topic.")
    ] = False,
    form: Format = None,
    output: AnswerFile = None,
) -> None:
    """List each topic's top tags and items."""
    from taglore.cli import tables
    from taglore.cli.output import Output

    out = Output(form, output, model)
    lore = taglore.load(model)
    described, wordings = lore.topics(n), lore.interests(n) if interests else None
    out.write(described if wordings is None else wordings, tables.topic_lines(described, wordings))
