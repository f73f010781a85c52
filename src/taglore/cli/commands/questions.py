"""The commands that load a model and ask it a question."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from taglore.cli import options, tables
from taglore.cli.options import repeatable
from taglore.cli.terminal import note
from taglore.errors import SettingError, UnsupportedJobError

if TYPE_CHECKING:
    from polars import DataFrame

    from taglore.lore import Lore

_TAGS_PER_ITEM, _WORDS_PER_TEXT = 10, 100  # estimates that set the size of a batch


def similar(
    *,
    model: options.ModelFile,
    items: options.Items = None,
    tags: Annotated[
        list[str] | None, repeatable("TAG", "In place of ITEM: a tag of a new item.", "--tag")
    ] = None,
    text: Annotated[
        list[str] | None, repeatable("TEXT", "In place of ITEM: a draft, or - to read stdin.")
    ] = None,
    n: options.Count = 10,
    everything: options.EveryItem = False,
    filters: options.RuleOptions,
    output: options.BatchOutputOptions,
) -> None:
    """List the items most like an item or a draft, and why."""
    from taglore.cli.subjects import quoted, typed_texts

    if bool(items) + bool(tags or text) + everything != 1:
        raise SettingError(
            "Give just one of these: an ITEM, --all, or a --tag or --text of a new item."
        )
    out, lore = output.open(model, *filters.paths), options.load_model(model)
    names, drafts = filters.names(lore), typed_texts(text)
    ask = partial(lore.similar, n=n, **filters.arguments(lore))
    if tags or drafts:
        tagged = f" tagged {', '.join(tags)}" if tags else ""
        new = [f"{name}{tagged}" for name in [*map(quoted, drafts)] or ["an item"]]
        table = partial(tables.similar_lines, shown=names.shown, new=new)
        return out.write(ask(tags=tags or None, text=drafts or None), table)
    required = filters.on_unknown == "raise"
    ids = names.every_id() if everything else names.ids(items or [], required=required)
    return out.write_each(ids, n, ask, partial(tables.similar_lines, shown=names.shown))


def search(
    *,
    model: options.ModelFile,
    tags: Annotated[
        list[str] | None, Argument(metavar="TAG", help="The tags of one query.")
    ] = None,
    text: Annotated[
        list[str] | None, repeatable("TEXT", "Words to find in the titles, texts and tags.")
    ] = None,
    user: Annotated[str | None, Option(help="Personalise the search for this user.")] = None,
    n: options.Count = 10,
    everything: Annotated[bool, Option("--all", help="Search for each tag in turn.")] = False,
    filters: options.RuleOptions,
    output: options.BatchOutputOptions,
) -> None:
    """List the items that fit some tags or words, for all or one user."""
    from taglore.cli.subjects import quoted, typed_texts, with_query_column
    from taglore.lore import trained_of

    if everything == bool(tags or text):
        raise SettingError("Give a TAG or --text, or else --all, and not both.")
    out, lore = output.open(model, *filters.paths), options.load_model(model)
    ask = partial(lore.search, user=user, n=n, **filters.arguments(lore))
    if typed := typed_texts(text):
        names = [[quoted(one), *(tags or [])] for one in typed]
        table = partial(tables.search_lines, queries=names, user=user)
        return out.write(ask(tags=tags or None, text=typed), table)
    if not len(trained_of(lore).catalog.data.tags):
        raise UnsupportedJobError("This collection has no tags. Search its words with --text.")
    asked = asked_tags(lore, tags, everything)
    queries = [[tag] for tag in asked] if everything else [asked]

    def ask_with_tag_column(batch: list[list[str]]) -> "DataFrame":
        return with_query_column(ask(tags=batch), "tag", [tag for (tag,) in batch])

    table = partial(tables.search_lines, queries=queries, user=user)
    return out.write_each(queries, n, ask_with_tag_column if everything else ask, table)


def recommend(
    *,
    model: options.ModelFile,
    users: Annotated[list[str] | None, Argument(metavar="USER", help="Users' ids.")] = None,
    items: Annotated[
        list[str] | None,
        repeatable("ITEM", "An item that a newcomer, or the user, likes.", "--item"),
    ] = None,
    tags: Annotated[list[str] | None, repeatable("TAG", "A tag that they like.", "--tag")] = None,
    recent: Annotated[
        list[str] | None, repeatable("ITEM", "An item that they just clicked, the latest last.")
    ] = None,
    repeats: Annotated[
        bool, Option("--repeats", help="Let what they have had come again.")
    ] = False,
    n: options.Count = 10,
    everything: Annotated[bool, Option("--all", help="Answer for every user.")] = False,
    filters: options.RuleOptions,
    output: options.BatchOutputOptions,
) -> None:
    """List items for a user or a visitor, and why. With neither, list popular items."""
    from taglore.lore import trained_of

    if everything and users:
        raise SettingError("Give a USER, or else --all, and not both.")
    out, lore = output.open(model, *filters.paths), options.load_model(model)
    names = filters.names(lore)
    required = filters.on_unknown == "raise"
    ids, clicks = (names.ids(given or [], required=required) for given in (items, recent))
    ask = partial(
        lore.recommend,
        items=ids,
        tags=tags,
        recent=clicks,
        repeats=repeats,
        n=n,
        **filters.arguments(lore),
    )
    likes = [*map(names.shown, ids), *(tags or [])]
    table = partial(tables.recommend_lines, likes=likes, clicks=[*map(names.shown, clicks)])
    asked: Sequence[str | None] = users or [None]
    if everything:
        asked = trained_of(lore).catalog.data.users.names.to_list()
    out.write_each(asked, n, ask, table)
    if trained_of(lore).catalog.data.marginals and any(asked) and not repeats:
        note("Without its rows, the model cannot leave out what a user has had.")


def best(
    *,
    model: options.ModelFile,
    tags: options.Tags = None,
    n: options.Count = 10,
    everything: options.EveryTag = False,
    filters: options.RuleOptions,
    output: options.BatchOutputOptions,
) -> None:
    """List the items that a tag's fans choose."""
    out, lore = output.open(model, *filters.paths), options.load_model(model)
    ask = partial(lore.best, n=n, **filters.arguments(lore))
    out.write_each(asked_tags(lore, tags, everything), n, ask, tables.best_lines)


def audit(
    *,
    model: options.ModelFile,
    items: options.Items = None,
    everything: options.EveryItem = False,
    naming: options.NameOptions,
    on_unknown: options.OnUnknown = "raise",
    output: options.BatchOutputOptions,
) -> None:
    """List an item's tags, the most trusted first."""
    if bool(items) == everything:
        raise SettingError("Give an ITEM, or else --all, and not both.")
    out, lore = output.open(model), options.load_model(model)
    names = naming.names(lore)
    ids = names.ids(items, required=on_unknown == "raise") if items else names.every_id()
    table = partial(tables.audit_lines, shown=names.shown)
    out.write_each(ids, _TAGS_PER_ITEM, partial(lore.audit, on_unknown=on_unknown), table)


def doubtful(
    *,
    model: options.ModelFile,
    n: Annotated[int, Option("-n", "--n", help="How many rows.")] = 100,
    tags: Annotated[list[str] | None, repeatable("TAG", "Look only at this tag.", "--tag")] = None,
    filters: options.FilterOptions,
    output: options.OutputOptions,
) -> None:
    """List the collection's least trusted tags."""
    out, lore = output.open(model, *filters.paths), options.load_model(model)
    answer = lore.doubtful(n, tags=tags or None, **filters.arguments(lore))
    out.write(answer, tables.doubtful_lines)


def command_on_tags(name: str, description: str, table: Callable[..., Any]) -> Any:
    """The command for a question that lists other tags for each tag."""

    def command(
        *,
        model: options.ModelFile,
        tags: options.Tags = None,
        n: options.Count = 10,
        everything: options.EveryTag = False,
        on_unknown: options.OnUnknown = "raise",
        output: options.BatchOutputOptions,
    ) -> None:
        out, lore = output.open(model), options.load_model(model)
        ask = partial(getattr(lore, name), n=n, on_unknown=on_unknown)
        out.write_each(asked_tags(lore, tags, everything), n, ask, table)

    command.__name__, command.__doc__ = name, description
    return command


related_tags = command_on_tags(
    "related_tags", "List the tags that the same users like.", tables.related_lines
)


def senses(
    *,
    model: options.ModelFile,
    tags: options.Tags = None,
    n: options.TopCount = 5,
    everything: options.EveryTag = False,
    on_unknown: options.OnUnknown = "raise",
    output: options.BatchOutputOptions,
) -> None:
    """List the distinct meanings of a tag."""
    out, lore = output.open(model), options.load_model(model)
    ask = partial(lore.senses, n=n, on_unknown=on_unknown)
    out.write_each(asked_tags(lore, tags, everything), n, ask, tables.sense_lines)


def suggest(
    *,
    model: options.ModelFile,
    texts: options.TextOptions,
    user: Annotated[str | None, Option(help="Personalise the tags for this user.")] = None,
    n: options.Count = 5,
    fitting: Annotated[
        bool, Option("--fitting", help="In place of -n: all tags above the cutoff, if any.")
    ] = False,
    new_only: Annotated[bool, Option("--new-only", help="Leave out an item's own tags.")] = False,
    everything: options.EveryItem = False,
    untagged: Annotated[
        bool, Option("--untagged", help="Answer for every item that has no tag.")
    ] = False,
    output: options.BatchOutputOptions,
) -> None:
    """Suggest tags for an item, a new text or a user."""
    from taglore.cli import text_tables
    from taglore.cli.subjects import Subjects

    out, lore = output.open(model, *texts.paths), options.load_model(model)
    subjects = Subjects.of(texts, lore, everything or untagged, optional=bool(user))
    subjects = subjects.untagged(lore) if untagged else subjects
    new_only = new_only or untagged  # which favours specific tags
    settings: dict[str, Any] = {"n": None if fitting else n, "on_unknown": texts.on_unknown}
    ask = partial(subjects.ask, lore.suggest, user=user, new_only=new_only, **settings)
    table = partial(text_tables.suggest_lines, subjects, user)
    out.write_each(subjects.numbers, n, ask, table, subjects.set_batch)


def explain(
    *,
    model: options.ModelFile,
    texts: options.TextOptions,
    tags: Annotated[
        list[str] | None,
        repeatable("TAG", "A tag to explain; by default the item's own, or suggested.", "--tag"),
    ] = None,
    everything: options.EveryItem = False,
    output: options.BatchOutputOptions,
) -> None:
    """Show which words of a text earned each tag."""
    from taglore.cli import text_tables
    from taglore.cli.subjects import Subjects

    out, lore = output.open(model, *texts.paths), options.load_model(model)
    subjects = Subjects.of(texts, lore, everything)
    ask = partial(subjects.ask, lore.explain, tags=tags or None, on_unknown=texts.on_unknown)
    table = partial(text_tables.explain_lines, subjects, in_colour=out.takes_colour)
    out.write_each(subjects.numbers, _WORDS_PER_TEXT, ask, table)


def snippet(
    *,
    model: options.ModelFile,
    tag: Annotated[str, Argument(metavar="TAG")],
    texts: options.TextOptions,
    words: Annotated[int, Option(help="The length of a snippet, in words.")] = 15,
    everything: Annotated[
        bool, Option("--all", help="Answer for every item with the tag.")
    ] = False,
    output: options.BatchOutputOptions,
) -> None:
    """Show the passage of a text that is most about a tag."""
    from taglore.cli import text_tables
    from taglore.cli.subjects import Subjects

    out, lore = output.open(model, *texts.paths), options.load_model(model)
    subjects = Subjects.of(texts, lore, everything, tagged=tag)
    ask = partial(subjects.ask, lore.snippet, tag=tag, words=words, on_unknown=texts.on_unknown)
    table = partial(text_tables.snippet_lines, subjects)
    out.write_each(subjects.numbers, words, ask, table)


def find(
    *,
    model: options.ModelFile,
    text: Annotated[list[str], Argument(metavar="TEXT", help="Titles, or parts of them.")],
    n: options.Count = 10,
    output: options.OutputOptions,
) -> None:
    """Look items up by title."""
    out, lore = output.open(model), options.load_model(model)
    out.write(lore.find(text, n=n), partial(tables.find_lines, texts=text))


def asked_tags(lore: "Lore", tags: list[str] | None, everything: bool) -> list[str]:
    from taglore.lore import trained_of

    if everything == bool(tags):
        raise SettingError("Give a TAG, or else --all, and not both.")
    return tags or trained_of(lore).catalog.data.tags.names.to_list()
