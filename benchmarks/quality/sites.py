"""Collections of texts whose readers or editors said which belong together."""

import html
import re
from dataclasses import dataclass, replace
from xml.etree import ElementTree

import polars as pl

import taglore

TESTED = {
    "Quantum Computing": "stackexchange-quantumcomputing",
    "CS Theory Meta": "stackexchange-cstheory-meta",
    "Bicycles Meta": "stackexchange-bicycles-meta",
}
DUPLICATE = 3  # PostLinks' LinkTypeId

_GIVEAWAYS = re.compile(
    r"<blockquote>(?:(?!</blockquote>).)*?Possible Duplicates?:.*?</blockquote>"
    r'|<a\s[^>]*href="[^"]*/(?:questions|q|a)/\d+[^>]*>.*?</a>'
    r'|https?://[^\s"<>]+',
    re.DOTALL | re.IGNORECASE,
)


@dataclass(frozen=True)
class Site:
    items: pl.DataFrame  # item, title, text and tags, the oldest first
    links: pl.DataFrame  # from an item to a target
    taggings: pl.DataFrame | None = None
    interactions: pl.DataFrame | None = None

    def data(self):
        has_text = self.items["text"].str.len_chars().sum() > 0
        columns = ["item", "title", *["text"] * has_text]
        return taglore.Folksonomy(self.taggings, self.interactions, self.items[columns])

    def keeping(self, items):
        """The links stay whole."""
        is_kept = pl.col("item").is_in(items.implode())
        tables = {name: getattr(self, name) for name in ("items", "taggings", "interactions")}
        return replace(self, **{n: t.filter(is_kept) for n, t in tables.items() if t is not None})

    def texts(self):
        """As a visitor would paste them: the title, and on the next line the body."""
        return [f"{title}\n{text}".strip() for title, text in self.items["title", "text"].rows()]

    def plain_texts(self):
        return [html.unescape(re.sub("<[^<>]*>", " ", text)) for text in self.texts()]

    def titles(self):
        return replace(self, items=self.items.with_columns(text=pl.lit("")))

    def linked(self):
        """The items that are joined to each, either way."""
        both = pl.concat([self.links, self.links.select(item="target", target="item")])
        return {item: set(targets) for item, targets in both.group_by("item").agg("target").rows()}

    def drafts(self):
        """The site without the items that only link backwards; and those, with their links."""
        place = {item: number for number, item in enumerate(self.items["item"])}
        later = {i for i, near in self.linked().items() if max(map(place.get, near)) < place[i]}
        is_draft = pl.col("item").is_in(later)
        return tuple(
            self.keeping(self.items.filter(rows)["item"]) for rows in (~is_draft, is_draft)
        )

    def by_time(self, n_latest):
        items = self.items["item"]
        return self.keeping(items[:-n_latest]), self.keeping(items[-n_latest:])


def stack_exchange(folder):
    """Without the addresses, links and notices in the bodies, which give the answers away."""
    data = taglore.read(folder)
    tags = data.taggings.group_by("item").agg(pl.col("time").min(), tags=pl.col("tag").sort())
    bodies = pl.Series([_GIVEAWAYS.sub(" ", text) for text in data.items["text"]])
    items = data.items.with_columns(text=bodies).join(tags, on="item").sort("time", "item")
    rows = ElementTree.parse(folder / "PostLinks.xml").getroot()
    pairs = [(row.get("PostId"), row.get("RelatedPostId")) for row in rows]
    site = Site(items, _links(pairs, items), data.taggings, data.interactions)
    return site.keeping(items["item"])


def travel(sets, link_type=DUPLICATE):
    """Titles alone."""
    folder = sets / "stackexchange-travel-titles"
    rows = pl.read_csv(folder / "questions.csv", infer_schema=False).sort("CreationDate")
    items = rows.select(item="Id", title="Title", text=pl.lit(""), tags=pl.lit([], list[str]))
    links = pl.read_csv(folder / "PostLinks.csv").filter(LinkTypeId=link_type)
    return Site(items, _links(links["PostId", "RelatedPostId"].cast(str).rows(), items))


def japanese(sets):
    """The tagged notes."""
    rows = pl.read_ndjson(sets / "jser-ja" / "items.jsonl.gz", infer_schema_length=None)
    rows = rows.filter(pl.col("tags").list.len() > 0).sort("date", maintain_order=True)
    items = rows.with_row_index("item").select(
        pl.col("item").cast(str), "title", "tags", text="content", url="url", to="relatedLinks"
    )
    by_url = dict(items["url", "item"].rows())
    pairs = [
        (i, by_url.get(one["url"])) for i, to in items["item", "to"].rows() for one in to or ()
    ]
    return _tagged(items.drop("url", "to"), pairs)


def arxiv(sets):
    rows = pl.read_ndjson(sets / "arxiv-cs" / "papers.jsonl.gz").sort("listed", "id")
    return _tagged(rows.select("title", "tags", item="id", text="abstract"), [])


def _tagged(items, pairs):
    items = items.with_columns(pl.col("tags").list.eval(pl.element().str.to_lowercase()))
    return Site(items, _links(pairs, items), items.select("item", tag="tags"))


def _links(pairs, items):
    known = set(items["item"])
    kept = sorted({pair for pair in pairs if known.issuperset(pair) and pair[0] != pair[1]})
    return pl.DataFrame(kept, {"item": str, "target": str}, orient="row")
