"""Items and tags as people name them on the command line."""

from collections.abc import Callable, Sequence

import polars as pl

from taglore.answers.explain import as_written
from taglore.data.lexicon import text_of
from taglore.errors import SettingError, UnknownNameError
from taglore.lore import Lore, trained_of

Search = Callable[[list[list[str]]], pl.DataFrame]


def asked_tags(lore: Lore, tags: list[str] | None, everything: bool) -> list[str]:
    if everything == bool(tags):
        raise SettingError("Give a TAG, or else --all, and not both.")
    return tags or trained_of(lore).catalog.data.tags.names.to_list()


def asked_users(lore: Lore, users: list[str] | None, everything: bool) -> Sequence[str | None]:
    if everything and users:
        raise SettingError("Give a USER, or else --all, and not both.")
    return trained_of(lore).catalog.data.users.names.to_list() if everything else users or [None]


def with_tag_column(search: Search) -> Search:
    """Say which tag each query was, where nobody typed them."""

    def searching(queries: list[list[str]]) -> pl.DataFrame:
        answer, tags = search(queries), pl.Series("tag", [tag for (tag,) in queries], pl.String)
        return answer.insert_column(2, tags.gather(answer["query"]))

    return searching


class ItemNames:
    """By id or by title."""

    def __init__(self, lore: Lore, *, by_id: bool = False, by_title: bool = False) -> None:
        if by_id and by_title:
            raise SettingError("Give --id or --title, not both.")
        self._catalog, self._by_id, self._by_title = trained_of(lore).catalog, by_id, by_title
        self._items = self._catalog.data.items

    def ids(self, texts: list[str], *, required: bool) -> list[str]:
        """An id for each text; one that names nothing stays unknown, unless it is `required`."""
        return [self._id(text, required) for text in texts]

    def every_id(self, tagged: str | None = None) -> list[str]:
        items = self._catalog.tagged([] if tagged is None else [tagged], required=True)
        return self._items.names.gather(items).to_list()

    def text(self, item: str) -> str:
        code = self._items.code(item)
        return "" if code is None else as_written(text_of(self._catalog.data, code))

    def shown(self, item: str) -> str:
        code = self._items.code(item)
        title = None if code is None else self._catalog.data.titles[code]
        return item if title in (None, item) else f"{title} ({item})"

    def _id(self, text: str, required: bool) -> str:
        catalog = self._catalog
        as_id = None if self._by_title else self._items.code(text)
        if as_id is None:
            titled = [] if self._by_id else catalog.title_index.named(text)
        else:  # only a title that is exactly this can rival an id
            titled = [] if self._by_id else (catalog.data.titles == text).arg_true().to_list()
            if others := [code for code in titled if code != as_id]:
                raise UnknownNameError(
                    f"{text!r} is both the id of {catalog.describe(as_id)} and the title of "
                    f"{catalog.describe(others[0])}. Add --id or --title."
                )
            return text
        if len(titled) > 1:
            listed = ", ".join(catalog.describe(code) for code in titled[:5])
            raise UnknownNameError(f"{len(titled)} items match {text!r}: {listed}. Give an id.")
        if titled:
            return str(self._items.names[titled[0]])
        if required:
            raise catalog.unknown_item(text)
        return "" if self._by_title and self._items.code(text) is not None else text
