"""Lists of items, tags or users that may be too long for one page."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import polars as pl

from taglore.data import matrices
from taglore.data.matrices import Positions
from taglore.errors import SettingError
from taglore.web.charts import Row
from taglore.web.site import Kind, Site

Order = Literal["size", "name"]

PAGE_SIZE = 120
_MOST_INITIALS = 40
_LONGEST_NUMBER = 20


@dataclass(frozen=True)
class Listing:
    site: Site
    kind: Kind
    codes: Positions  # in order
    order: str | None = None  # what comes first, if not the largest

    def by_name(self) -> Self:
        return replace(self, codes=self.codes[self._sort_keys.arg_sort().to_numpy()])

    @property
    def n_pages(self) -> int:
        return max(-(-len(self.codes) // PAGE_SIZE), 1)

    def page(self, number: int) -> list[Row]:
        return self.site.rows(self.kind, self.codes[(number - 1) * PAGE_SIZE : number * PAGE_SIZE])

    def initials(self) -> dict[str, int]:
        """The commonest first letters, each with the page on which it begins."""
        letters = self._sort_keys.str.head(1).str.to_uppercase().str.replace(r"\d", "0–9")
        found = letters.to_frame("letter").with_row_index().filter(pl.col("letter") != "")
        starts = found.group_by("letter").agg(pl.len(), pl.col("index").min())
        common = starts.top_k(_MOST_INITIALS, by=["len", "index"], reverse=[False, True])
        return dict(common.sort("index").select("letter", pl.col("index") // PAGE_SIZE + 1).rows())

    @cached_property
    def _sort_keys(self) -> pl.Series:
        """Case, accents and leading punctuation do not count, and a number goes by its value."""
        table = self.site.tables[self.kind][self.codes]
        name = pl.coalesce("title", "name").str.normalize("NFKD").str.to_lowercase()
        key = name.str.replace_all(r"^[\W_]+|[\u0300-\u036f]", "")
        padded = pl.when(key.str.contains(r"^\d+$")).then(key.str.zfill(_LONGEST_NUMBER))
        return table.select(padded.otherwise(key)).to_series()


def listing(site: Site, kind: Kind, of: str | None = None, name: str | int = "") -> Listing:
    """All of a kind, or those `of` the item, tag, user, topic, interest or text with that name."""
    catalog = site.catalog
    match kind, of:
        case _, None:
            return Listing(site, kind, site.ranked[kind])
        case _, "text":
            return Listing(site, kind, site.matching(kind, str(name)), "The best match first")
        case "user", "item":
            codes = matrices.row_of(catalog.audience, site.code("item", str(name)))[0]
        case "item", "tag":
            codes = catalog.cells_of_tag(site.code("tag", str(name)))[0]
        case "item", "user":
            codes = catalog.items_of(site.code("user", str(name)))
        case "tag", "user":
            used = site.tags_used(user=site.code("user", str(name)))
            return Listing(site, kind, used, "Their most used first")
        case "item", "topic":
            return Listing(site, kind, site.items_in(int(name)), "The most typical first")
        case "user", "interest":
            return Listing(site, kind, site.users_with(int(name)), "Those who use it most first")
        case _:
            raise SettingError(f"There is no list of {kind}s by {of}.")
    return Listing(site, kind, site.by_size(kind, codes))
