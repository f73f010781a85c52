"""Detecting the role of each column, such as item, user or tag, from its name and its content."""

import operator
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce

import polars as pl

from taglore.data.cleaning import is_given
from taglore.data.frames import key
from taglore.errors import DataError

Tiers = list[list[str]]

_MEDIA = ["video", "photo", "image", "doc"]  # an "image url" is seldom the item's own
_ITEM_NOUNS = [
    *("movie", "film", "artist", "track", "song", "album", "book", "paper", "article", "product"),
    *("bookmark", "resource", "document", "post", "question", "game", "page", *_MEDIA),
]
_PEOPLE = ["customer", "member", "tagger", "reader", "listener", "person"]
_CODES = ["sku", "isbn", "asin", "doi"]

# Each role's names. An earlier tier wins, and two matches in one tier are an error.
NAMES: dict[str, Tiers] = {
    "item": [["itemid"], ["item"], [f"{thing}id" for thing in _ITEM_NOUNS], _CODES, _ITEM_NOUNS],
    "user": [["userid"], ["user"], ["username", "uid"], [f"{who}id" for who in _PEOPLE], _PEOPLE],
    "tag": [["tag"], ["tagname", "tagvalue"]],
    "tags": [["tags"], ["tagnames", "taglist"], ["tag1"]],
    "time": [
        ["time", "timestamp", "datetime"],
        ["date"],
        ["createdat", "created", "added", "timeadded", "addedat", "taggedat", "ratedat"],
        ["orderdate", "purchasedate", "dateadded", "creationdate", "datecreated", "createdon"],
        ["invoicedate", "transactiondate", "orderedat", "ordertime", "eventtime"],
    ],
    "count": [["count"], ["weight", "plays", "playcount", "quantity", "frequency"]],
    "rating": [["rating"], ["stars"]],
    "title": [
        ["title"],
        ["name"],
        [f"{thing}{end}" for thing in ("item", *_ITEM_NOUNS) for end in ("title", "name")],
    ],
    "text": [
        [n] for n in ("text", "description", "abstract", "body", "summary", "content", "excerpt")
    ],
    "url": [["url"], ["link", "href"]],
}
_TAG_SYNONYMS = [
    ("tags", [["keywords"], ["labels"], ["shelves", "bookshelves"], ["genres"], ["categories"]]),
    ("tags", [["keyword1"], ["genre1"], ["label1"], ["authorkeywords"], ["hashtags"]]),
    ("tag", [["labeltext", "labelname"]]),
    ("tag", [["keyword"], ["label"], ["shelf"], ["genre"], ["category"]]),
    ("tag", [["tagid"]]),
]
IDS = ["id", "idoid"]  # the second is MongoDB's
_KEYS = [["key"], ["handle"], ["slug"], ["uuid"]]
_LAST_IDS = [["stockcode", "productcode", "itemcode"], ["issuekey"], ["issueid"], ["ticketid"]]
_PROSE = [  # which are the text if they hold sentences
    *("overview", "synopsis", "plot", "comments", "comment", "commenttext", "notes", "note"),
    *("sentence", "review", "reviewtext", "tweet", "message", "desc", "plaintext", "html"),
]
_KNOWN = {*IDS, *_PROSE, *_LAST_IDS[0]} | {
    name for _, tiers in (*NAMES.items(), *_TAG_SYNONYMS) for tier in tiers for name in tier
}
_DECORATIONS = re.compile(
    r"""(?ix)
    ^_?(?:content|data|fields|attributes|properties|metadata|meta|source|node|snippet)\.(?!(?:type|rendered|raw)$)
    | ^(?:item|short|long|full|{nouns})[\s._-]+(?=tags|keywords|categories|genres|url|uri|link
        |text|description|abstract|body|summary|content)
    | (?<=\w)(?:\s*\(.*\) | \s*\[.*\] | :(?:token|float)(?:_seq)? | \s*\*)$
    | [\s._-](?:html|rendered|markdown|raw|plain)$ | (?<=content)[._]text$
    """.replace("{nouns}", "|".join(noun for noun in _ITEM_NOUNS if noun not in _MEDIA))
)
_LISTS_IN_RECBOLE = re.compile(r"(?:class|genre|category|label|tag)s?:token_seq")
_LIKE_AN_ID = re.compile(
    r"(?:(?:\b|_)(?i:id|no|nr)|[a-z]I[dD]|(?i:code|key|number|ur[il]|link))\W*$"
)
_SAMPLE_ROWS, _CHANCE_REPEATS = 1000, 0.1


def is_known(name: str) -> bool:
    return key(name) in _KNOWN or _undecorated(name) in _KNOWN


def holds_tags(name: str) -> bool:
    """Whether this is a common name for a column with lists of tags."""
    return any(key(name) in tier for tier in (*NAMES["tags"], *_TAG_SYNONYMS[0][1]))


@dataclass
class Detection:
    """Fills in the `roles` that are neither given nor `disabled`."""

    source: str
    names: Sequence[str]
    roles: dict[str, str]
    disabled: Collection[str]
    frame: pl.DataFrame | None  # None if only the header is known
    earlier: Collection[str] | None  # what a model's first data had, each as `entry` writes it
    has_own_ids: bool  # whether `id` may be a row's number, or mean nothing in another file

    def run(self) -> dict[str, str]:
        free = [name for name in self.names if name not in self.roles.values()]
        named = set(self.roles)
        filled = [name for name in free if self._has_values(name)]
        for role, tiers in (*NAMES.items(), *_TAG_SYNONYMS):
            if role != "item" and self._is_open(role) and (name := self._best(role, tiers, filled)):
                self.roles[role] = name
        if self._is_open("text") and "user" not in self.roles:
            prose = (n for word in _PROSE for n in filled if key(n) == word and self._is_prose(n))
            self._assign("text", next(prose, None))
        for role, tiers in (*NAMES.items(), *_TAG_SYNONYMS):
            if role != "item" and self._is_open(role):
                self._assign(role, next(_matches(tiers, free), None))
        if "count" in self.roles.keys() - named and self._counts_nothing():
            del self.roles["count"]
        if "user" in self.roles.keys() - named and self._is_the_items_uid(free):
            self.roles["item"] = self.roles.pop("user")
        if "item" not in self.roles:
            self._assign("item", self._item(filled) or self._item(free))
        if self._is_open("title") and key(self.roles.get("text", "")) == "description":
            summaries = (name for name in filled if key(name) == "summary")  # as trackers call it
            self._assign("title", next(summaries, None))
        return {role: self.roles[role] for role in NAMES if role in self.roles}

    def _assign(self, role: str, name: str | None) -> None:
        if name is not None:
            self.roles[role] = name

    def _is_open(self, role: str) -> bool:
        has_tags = role in ("tag", "tags") and self.roles.keys() & {"tag", "tags"}
        return role not in self.roles and role not in self.disabled and not has_tags

    def _best(self, role: str, tiers: Tiers, names: Sequence[str]) -> str | None:
        for tier in tiers:
            if len(found := [name for name in names if key(name) in tier]) > 1:
                raise DataError(
                    f"{self.source}: either {found[0]!r} or {found[1]!r} could be the {role}. "
                    f"Choose with --columns {role}=NAME (in Python, columns=)."
                )
            if found:
                return found[0]
        return next(_matches(tiers, names), None)

    def _has_values(self, name: str) -> bool:
        """A few new rows may leave blank the column that a model's tags came from."""
        if self.frame is None or entry("tags", name) in (self.earlier or ()):
            return True
        column = self.frame[name]
        if column.dtype != pl.String:
            return bool(is_given(column).any())
        return any(part.str.contains(r"[^\s\[\]{}]").any() for part in (column.head(), column))

    def _is_prose(self, name: str) -> bool:
        if self.frame is None or self.frame.schema[name] != pl.String:
            return self.frame is None
        sample = self.frame[name].filter(is_given(self.frame[name])).head(_SAMPLE_ROWS)
        return 2 * sample.str.contains(r"\p{L}.* .*\p{L}|\p{Lo}{4}").sum() > len(sample)

    def _counts_nothing(self) -> bool:
        """Whether the count is a product's weight or quantity, and not a count of taggings."""
        name = self.roles["count"]
        counting = ("count", "weight", "frequency") if "tag" in self.roles else ("count",)
        # As in "Weight (kg)", or an issue's weight beside its labels.
        is_measure = _undecorated(name) == "weight" and (
            key(name) != "weight" or "tags" in self.roles
        )
        return is_measure or ("user" not in self.roles and _undecorated(name) not in counting)

    def _is_the_items_uid(self, names: Sequence[str]) -> bool:
        name, others = self.roles["user"], [*NAMES["item"], IDS, *NAMES["url"]]
        if key(name) != "uid" or self.frame is None or self.roles.keys() & {"item", "rating"}:
            return False
        is_unique = self._fitness(name)[1] == len(self._rows) > 1
        return is_unique and "title" in self.roles and not any(_matches(others, names))

    def _item(self, names: Sequence[str]) -> str | None:
        roles, has_user = self.roles, "user" in self.roles
        # In a table with users, `id` numbers the rows, and `user, name` lists people.
        is_about_items = bool(roles.keys() & {"tag", "tags", "rating"})
        titles, keys = (NAMES["title"], _KEYS) if is_about_items else ([], [])
        others = [IDS, *NAMES["url"], *keys, *titles, *_LAST_IDS]
        if has_user or self.has_own_ids:
            others = [*NAMES["url"], *(titles if has_user else []), IDS, *others * (not has_user)]
            others += _LAST_IDS
        usual = [] if "item" in self.disabled else NAMES["item"]
        if usual and not has_user:
            # Shopify's SKU is a variant's. Beside a title, an artist or an image only describes it.
            ids = IDS * ("title" in roles and "tag" not in roles and not self.has_own_ids)
            usual = [*usual[:3], ["urlhandle"], _CODES, ids, _ITEM_NOUNS]
        first = self._best("item", usual, names) or self._best("item", others, names)
        if self.frame is None or (has_user and not self._are_posts(first)):
            return first
        rivals = [*_matches(usual, names), *_matches(others, names)]
        alike = [n for n in names if _LIKE_AN_ID.search(n) and n not in roles.values()]
        if self.earlier is not None:
            if known := [n for n in (*rivals, *alike) if entry("item", n) in self.earlier]:
                return known[0]
            if first and not self.earlier:  # that model's columns were found by name alone
                return first
        if not (self._loses_items(first) if first else is_about_items and "text" in roles):
            return first
        rivals += [name for name in alike if self._fitness(name) == (len(self._rows),) * 2]
        return max(rivals, key=self._fitness, default=None)

    def _are_posts(self, item: str | None) -> bool:
        """Whether each row is its user's own post, so that a title repeats only by chance."""
        if not item or item != self.roles.get("title") or self.roles.keys() & {"rating", "tag"}:
            return False
        n_given, n_distinct = self._fitness(item)
        return "tags" in self.roles and n_given - n_distinct <= max(_CHANCE_REPEATS * n_given, 1)

    def _loses_items(self, name: str) -> bool:
        """Whether a catalogue's column is blank for some items, or the same for two."""
        if _undecorated(name) in ("item", "itemid", "urlhandle", *NAMES["item"][2]):
            return False
        n_given, n_distinct = self._fitness(name)
        title = self.roles.get("title") if "tags" in self.roles else None
        if title and n_distinct < (len(self._rows) if name == title else self._fitness(title)[1]):
            return True
        return n_given < len(self._rows) and ("tag" not in self.roles or n_distinct == n_given)

    def _fitness(self, name: str) -> tuple[int, int]:
        """The number of values, and of distinct ones."""
        if (column := self._rows[name]).dtype.is_nested() or column.dtype == pl.Object:
            return 0, 0
        given = column.filter(is_given(column))
        return len(given), (
            given.str.strip_chars() if given.dtype == pl.String else given
        ).n_unique()

    @cached_property
    def _rows(self) -> pl.DataFrame:
        """Those that say something of an item, unlike a footer or a product's variant."""
        assert self.frame is not None
        names = [self.roles.get(role) for role in ("tag", "tags", "title", "text")]
        masks = [is_given(self.frame[name]) for name in names if name in self.frame.columns]
        return self.frame.filter(reduce(operator.or_, masks)) if masks else self.frame


def entry(role: str, name: str) -> str:
    return f"{'tags' if role == 'tag' else role}:{key(name)}"


def _matches(tiers: Tiers, names: Sequence[str]) -> Iterator[str]:
    """Best first, and plain names before decorated ones."""
    for spelling in key, _undecorated:
        yield from (name for tier in tiers for name in names if spelling(name) in tier)


@lru_cache(4096)
def _undecorated(name: str) -> str:
    """The key of the telling part of `content.url`, `Body (HTML)` or `item_id:token`."""
    if _LISTS_IN_RECBOLE.fullmatch(name):
        return "tags" if name.startswith("tag") else "genres"
    bare = key(_DECORATIONS.sub("", name[:100].strip()))
    return "url" if bare == "uri" else bare
