"""The commands that rank items."""

from functools import partial
from typing import Annotated

from typer import Argument, Option

from taglore.cli import options
from taglore.errors import SettingError


def similar(
    *,
    model: options.ModelFile,
    items: options.Items = None,
    tags: Annotated[
        list[str] | None,
        options.several("TAG", "In place of ITEM: a tag of a new item.", "--tag", "--tags"),
    ] = None,
    n: options.Count = 10,
    everything: options.EveryItem = False,
    filters: options.Filters,
    answers: options.Answers,
) -> None:
    """List the items most like an item, and why."""
    from taglore.cli import tables

    if bool(items) + bool(tags) + everything != 1:
        raise SettingError(
            "Give just one of these: an ITEM, --all, or a --tag for each tag of a new item."
        )
    out, lore = answers.opened(model), options.loaded(model)
    names = filters.names(lore)
    ids = (
        names.every_id()
        if everything
        else names.ids(items or [], required=filters.on_unknown == "raise")
    )
    ask = partial(lore.similar, n=n, **filters.arguments(lore))
    table = partial(tables.similar_lines, shown=names.shown, tags=tags)
    if tags:
        out.write(ask(tags=tags), table)
    else:
        out.write_each(ids, n, ask, table)


def search(
    *,
    model: options.ModelFile,
    tags: Annotated[
        list[str] | None, Argument(metavar="TAG", help="The tags of one query.")
    ] = None,
    user: Annotated[str | None, Option(help="Search in the sense that this user means.")] = None,
    n: options.Count = 10,
    everything: Annotated[bool, Option("--all", help="Search for each tag in turn.")] = False,
    filters: options.Filters,
    answers: options.Answers,
) -> None:
    """List the items that fit some tags, for all or one user."""
    from taglore.cli import tables
    from taglore.cli.naming import asked_tags, with_tag_column

    out, lore = answers.opened(model), options.loaded(model)
    asked = asked_tags(lore, tags, everything)
    queries = [[tag] for tag in asked] if everything else [asked]
    ask = partial(lore.search, user=user, n=n, **filters.arguments(lore))
    table = partial(tables.search_lines, queries=queries, user=user)
    out.write_each(queries, n, with_tag_column(ask) if everything else ask, table)


def recommend(
    *,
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
    n: options.Count = 10,
    everything: Annotated[bool, Option("--all", help="Answer for every user.")] = False,
    filters: options.Filters,
    answers: options.Answers,
) -> None:
    """List unseen items for a user or a newcomer, and why. For nobody, list the popular ones."""
    from taglore.cli import tables
    from taglore.cli.naming import asked_users

    out, lore = answers.opened(model), options.loaded(model)
    names = filters.names(lore)
    ids = names.ids(items or [], required=filters.on_unknown == "raise")
    ask = partial(lore.recommend, items=ids, tags=tags, n=n, **filters.arguments(lore))
    table = partial(tables.recommend_lines, likes=[*map(names.shown, ids), *(tags or [])])
    out.write_each(asked_users(lore, users, everything), n, ask, table)


def best(
    *,
    model: options.ModelFile,
    tags: options.Tags = None,
    n: options.Count = 10,
    everything: options.EveryTag = False,
    filters: options.Filters,
    answers: options.Answers,
) -> None:
    """List the items that a tag's fans choose."""
    from taglore.cli import tag_tables
    from taglore.cli.naming import asked_tags

    out, lore = answers.opened(model), options.loaded(model)
    ask = partial(lore.best, n=n, **filters.arguments(lore))
    out.write_each(asked_tags(lore, tags, everything), n, ask, tag_tables.best_lines)
