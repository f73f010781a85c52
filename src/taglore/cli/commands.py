"""The commands and their options. Each imports what it needs, so that --help is quick."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import taglore
from taglore.cli import options
from taglore.errors import SettingError

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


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
def inspect(
    data: options.Sources,
    columns: options.Columns = None,
    ignore_tags: options.IgnoreTags = None,
    merge_tags: options.MergeTags = None,
    min_tag_count: options.MinTagCount = 1,
    fold_case: options.FoldCase = True,
    min_rating: options.MinRating = None,
    tagger_cap: options.TaggerCap = None,
    check_users: Annotated[
        bool, Option(help="Whether to train small models, to see if modelling users pays.")
    ] = True,
    seed: options.Seed = 0,
    threads: options.Threads = None,
) -> None:
    """Describe tagging data: what was read, its sizes, and what it can answer."""
    from taglore.cli import fitting
    from taglore.cli.terminal import inert

    how = fitting.run_settings(seed, threads)
    tidying = {"fold_case": fold_case, "ignore_tags": ignore_tags, "min_tag_count": min_tag_count}
    folksonomy = fitting.read(
        data, columns, merge_tags, min_rating=min_rating, tagger_cap=tagger_cap, **tidying
    )
    for line in taglore.inspect(folksonomy, check_users=check_users, **how).lines():
        print(inert(line))


@app.command()
def fit(
    data: options.Sources,
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    columns: options.Columns = None,
    ignore_tags: options.IgnoreTags = None,
    merge_tags: options.MergeTags = None,
    min_tag_count: options.MinTagCount = 1,
    fold_case: options.FoldCase = True,
    min_rating: options.MinRating = None,
    tagger_cap: options.TaggerCap = None,
    jobs: options.Jobs = None,
    model: Annotated[
        Literal["lda", "itm", "hdp", "hdpitm", "hybridplsa"] | None,
        Option(case_sensitive=False, help="Train one published model, not the default blend."),
    ] = None,
    topics: Annotated[
        int | None, Option(help="With --model: how many topics, or for hdp how many to start from.")
    ] = None,
    interests: Annotated[
        int | None, Option(help="With --model itm or hdpitm: the same for interests.")
    ] = None,
    max_topics: Annotated[
        int | None, Option(help="With --model hdp or hdpitm: the most topics; by default 400.")
    ] = None,
    max_interests: Annotated[
        int | None, Option(help="With --model hdpitm: the most interests; by default 80.")
    ] = None,
    sweeps: Annotated[
        int | None, Option(help="With --model: how many sweeps; by default until converged.")
    ] = None,
    chains: Annotated[int | None, Option(help="With --model: how many runs to average.")] = None,
    alpha: Annotated[
        float | None,
        Option(help="With --model: the prior on topics, or for hybridplsa the users' weight."),
    ] = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
) -> None:
    """Learn from tagging data, and write a model file."""
    from taglore.cli import fitting

    sizes = {"topics": topics, "interests": interests, "sweeps": sweeps, "chains": chains}
    caps = {"max-topics": max_topics, "max-interests": max_interests}
    train = fitting.trainer(model, jobs, sizes | caps, alpha, fitting.run_settings(seed, threads))
    fitting.check_destination(output, data)
    tidying = {"fold_case": fold_case, "ignore_tags": ignore_tags, "min_tag_count": min_tag_count}
    folksonomy = fitting.read(
        data, columns, merge_tags, min_rating=min_rating, tagger_cap=tagger_cap, **tidying
    )
    fitting.fit_and_save(folksonomy, train, output)


@app.command()
def evaluate(
    data: options.Sources,
    columns: options.Columns = None,
    ignore_tags: options.IgnoreTags = None,
    merge_tags: options.MergeTags = None,
    min_tag_count: options.MinTagCount = 1,
    fold_case: options.FoldCase = True,
    min_rating: options.MinRating = None,
    tagger_cap: options.TaggerCap = None,
    jobs: options.Jobs = None,
    models: Annotated[
        list[str] | None,
        options.several("MODEL", "Only this published model, or none.", "--model", "--models"),
    ] = None,
    split: Annotated[
        Literal["random", "time"], Option(help="Hold out a random part, or the latest.")
    ] = "random",
    n: Annotated[int, Option("-n", "--n", help="The length of a list.")] = 10,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    form: options.Format = None,
    output: options.AnswerFile = None,
) -> None:
    """Measure the answers on held-out data, beside the published models and a baseline."""
    from taglore.cli import fitting, tables
    from taglore.cli.output import Output

    out, how = Output(form, output, *data), fitting.run_settings(seed, threads)
    tidying = {"fold_case": fold_case, "ignore_tags": ignore_tags, "min_tag_count": min_tag_count}
    folksonomy = fitting.read(
        data, columns, merge_tags, min_rating=min_rating, tagger_cap=tagger_cap, **tidying
    )
    figures = fitting.evaluated(folksonomy, jobs, models, split=split, n=n, **how)
    out.write(figures, tables.evaluation_lines)


@app.command()
def similar(
    model: options.ModelFile,
    items: Annotated[list[str] | None, Argument(metavar="ITEM", help="Ids or titles.")] = None,
    tags: Annotated[
        list[str] | None,
        options.several("TAG", "In place of ITEM: a tag of a new item.", "--tag", "--tags"),
    ] = None,
    n: Annotated[int, Option("-n", "--n", help="How many for each item.")] = 10,
    everything: Annotated[bool, Option("--all", help="Answer for every item.")] = False,
    by_id: options.ById = False,
    by_title: options.ByTitle = False,
    among: options.Among = None,
    exclude: options.Exclude = None,
    tagged: options.Tagged = None,
    on_unknown: options.OnUnknown = "raise",
    form: options.Format = None,
    output: options.AnswerFile = None,
) -> None:
    """List the items most like an item, and why."""
    from taglore.cli import tables
    from taglore.cli.naming import ItemNames
    from taglore.cli.output import Output

    if bool(items) + bool(tags) + everything != 1:
        raise SettingError(
            "Give just one of these: an ITEM, --all, or a --tag for each tag of a new item."
        )
    out = Output(form, output, model)
    lore = taglore.load(model)
    names = ItemNames(lore, by_id=by_id, by_title=by_title)
    ids = names.every_id() if everything else names.ids(items or [], required=on_unknown == "raise")
    ask = partial(lore.similar, n=n, **names.filters(among, exclude, tagged), on_unknown=on_unknown)
    table = partial(tables.similar_lines, shown=names.shown, tags=tags)
    if tags:
        out.write(ask(tags=tags), table)
    else:
        out.write_each(ids, n, ask, table)


@app.command()
def search(
    model: options.ModelFile,
    tags: Annotated[
        list[str] | None, Argument(metavar="TAG", help="The tags of one query.")
    ] = None,
    user: Annotated[str | None, Option(help="Search in the sense that this user means.")] = None,
    n: Annotated[int, Option("-n", "--n", help="How many items.")] = 10,
    everything: Annotated[bool, Option("--all", help="Search for each tag in turn.")] = False,
    by_id: options.ById = False,
    by_title: options.ByTitle = False,
    among: options.Among = None,
    exclude: options.Exclude = None,
    tagged: options.Tagged = None,
    on_unknown: options.OnUnknown = "raise",
    form: options.Format = None,
    output: options.AnswerFile = None,
) -> None:
    """List the items that fit some tags, for everyone or for one user."""
    from taglore.cli import tables
    from taglore.cli.naming import ItemNames, asked_tags, with_tag_column
    from taglore.cli.output import Output

    out = Output(form, output, model)
    lore = taglore.load(model)
    asked = asked_tags(lore, tags, everything)
    queries = [[tag] for tag in asked] if everything else [asked]
    filters = ItemNames(lore, by_id=by_id, by_title=by_title).filters(among, exclude, tagged)
    ask = partial(lore.search, user=user, n=n, **filters, on_unknown=on_unknown)
    table = partial(tables.search_lines, queries=queries, user=user)
    out.write_each(queries, n, with_tag_column(ask) if everything else ask, table)


@app.command()
def recommend(
    model: options.ModelFile,
    users: Annotated[list[str] | None, Argument(metavar="USER", help="Users' ids.")] = None,
    items: Annotated[
        list[str] | None,
        options.several(
            "ITEM", "An item that a newcomer, or the user, likes.", "--item", "--items"
        ),
    ] = None,
    tags: Annotated[
        list[str] | None, options.several("TAG", "A tag that they care for.", "--tag", "--tags")
    ] = None,
    n: Annotated[int, Option("-n", "--n", help="How many for each user.")] = 10,
    everything: Annotated[bool, Option("--all", help="Answer for every user.")] = False,
    by_id: options.ById = False,
    by_title: options.ByTitle = False,
    among: options.Among = None,
    exclude: options.Exclude = None,
    tagged: options.Tagged = None,
    on_unknown: options.OnUnknown = "raise",
    form: options.Format = None,
    output: options.AnswerFile = None,
) -> None:
    """List unseen items for a user or a newcomer, and why. For nobody, list the popular ones."""
    from taglore.cli import tables
    from taglore.cli.naming import ItemNames, asked_users
    from taglore.cli.output import Output

    out = Output(form, output, model)
    lore = taglore.load(model)
    names = ItemNames(lore, by_id=by_id, by_title=by_title)
    ids = names.ids(items or [], required=on_unknown == "raise")
    filters = names.filters(among, exclude, tagged)
    ask = partial(lore.recommend, items=ids, tags=tags, n=n, **filters, on_unknown=on_unknown)
    table = partial(tables.recommend_lines, likes=[*map(names.shown, ids), *(tags or [])])
    out.write_each(asked_users(lore, users, everything), n, ask, table)


@app.command()
def senses(
    model: options.ModelFile,
    tags: Annotated[list[str] | None, Argument(metavar="TAG", help="One or more tags.")] = None,
    n: Annotated[int, Option("-n", "--n", help="How many tags and items for each.")] = 5,
    everything: Annotated[bool, Option("--all", help="Answer for every tag.")] = False,
    on_unknown: options.OnUnknown = "raise",
    form: options.Format = None,
    output: options.AnswerFile = None,
) -> None:
    """List the distinct meanings of a tag."""
    from taglore.cli import tables
    from taglore.cli.naming import asked_tags
    from taglore.cli.output import Output

    out = Output(form, output, model)
    lore = taglore.load(model)
    answer = lore.senses(asked_tags(lore, tags, everything), n=n, on_unknown=on_unknown)
    out.write(answer, tables.sense_lines)


@app.command()
def topics(
    model: options.ModelFile,
    n: Annotated[int, Option("-n", "--n", help="How many tags and items for each.")] = 6,
    interests: Annotated[
        bool, Option("--interests", help="Show how each interest words each topic.")
    ] = False,
    form: options.Format = None,
    output: options.AnswerFile = None,
) -> None:
    """List each topic's top tags and items."""
    from taglore.cli import tables
    from taglore.cli.output import Output

    out = Output(form, output, model)
    lore = taglore.load(model)
    described, wordings = lore.topics(n), lore.interests(n) if interests else None
    lines = tables.topic_lines(described, wordings)
    out.write(described if wordings is None else wordings, lambda _: lines)
