"""The commands that rank items."""

from functools import partial
from typing import Annotated

from typer import Argument, Option

import taglore
from taglore.cli import options
from taglore.errors import SettingError


def similar(
    model: options.ModelFile,
    items: options.Items = None,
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
    cluster: options.Cluster = None,
) -> None:
    """List the items most like an item, and why."""
    from taglore.cli import tables
    from taglore.cli.naming import ItemNames
    from taglore.cli.output import Output

    if bool(items) + bool(tags) + everything != 1:
        raise SettingError(
            "Give just one of these: an ITEM, --all, or a --tag for each tag of a new item."
        )
    out = Output(form, output, model, cluster=cluster)
    lore = taglore.load(model)
    names = ItemNames(lore, by_id=by_id, by_title=by_title)
    ids = names.every_id() if everything else names.ids(items or [], required=on_unknown == "raise")
    ask = partial(lore.similar, n=n, **names.filters(among, exclude, tagged), on_unknown=on_unknown)
    table = partial(tables.similar_lines, shown=names.shown, tags=tags)
    if tags:
        out.write(ask(tags=tags), table)
    else:
        out.write_each(ids, n, ask, table)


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
    cluster: options.Cluster = None,
) -> None:
    """List the items that fit some tags, for everyone or for one user."""
    from taglore.cli import tables
    from taglore.cli.naming import ItemNames, asked_tags, with_tag_column
    from taglore.cli.output import Output

    out = Output(form, output, model, cluster=cluster)
    lore = taglore.load(model)
    asked = asked_tags(lore, tags, everything)
    queries = [[tag] for tag in asked] if everything else [asked]
    filters = ItemNames(lore, by_id=by_id, by_title=by_title).filters(among, exclude, tagged)
    ask = partial(lore.search, user=user, n=n, **filters, on_unknown=on_unknown)
    table = partial(tables.search_lines, queries=queries, user=user)
    out.write_each(queries, n, with_tag_column(ask) if everything else ask, table)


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
    cluster: options.Cluster = None,
) -> None:
    """List unseen items for a user or a newcomer, and why. For nobody, list the popular ones."""
    from taglore.cli import tables
    from taglore.cli.naming import ItemNames, asked_users
    from taglore.cli.output import Output

    out = Output(form, output, model, cluster=cluster)
    lore = taglore.load(model)
    names = ItemNames(lore, by_id=by_id, by_title=by_title)
    ids = names.ids(items or [], required=on_unknown == "raise")
    filters = names.filters(among, exclude, tagged)
    ask = partial(lore.recommend, items=ids, tags=tags, n=n, **filters, on_unknown=on_unknown)
    table = partial(tables.recommend_lines, likes=[*map(names.shown, ids), *(tags or [])])
    out.write_each(asked_users(lore, users, everything), n, ask, table)


def best(
    model: options.ModelFile,
    tags: options.Tags = None,
    n: Annotated[int, Option("-n", "--n", help="How many for each tag.")] = 10,
    everything: Annotated[bool, Option("--all", help="Answer for every tag.")] = False,
    by_id: options.ById = False,
    by_title: options.ByTitle = False,
    among: options.Among = None,
    exclude: options.Exclude = None,
    tagged: options.Tagged = None,
    on_unknown: options.OnUnknown = "raise",
    form: options.Format = None,
    output: options.AnswerFile = None,
    cluster: options.Cluster = None,
) -> None:
    """List the items that a tag's fans choose, beside their ranks by popularity."""
    from taglore.cli import tag_tables
    from taglore.cli.naming import ItemNames, asked_tags
    from taglore.cli.output import Output

    out = Output(form, output, model, cluster=cluster)
    lore = taglore.load(model)
    filters = ItemNames(lore, by_id=by_id, by_title=by_title).filters(among, exclude, tagged)
    ask = partial(lore.best, n=n, **filters, on_unknown=on_unknown)
    out.write_each(asked_tags(lore, tags, everything), n, ask, tag_tables.best_lines)
