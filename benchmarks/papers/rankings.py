"""The scoring paper's Tables 3 and 4 and its Figure 6: rankings and a graph, to be read."""

import re

import numpy as np
import polars as pl

import taglore
from benchmarks.common import GOODBOOKS
from benchmarks.papers import plots
from benchmarks.store import result
from taglore.models import CPFSM

EMBEDDINGS = "Xenova/all-MiniLM-L6-v2"
# Each tag, and the other shelves that mean the same.
SHELVES = {
    "adventure": "action-adventure",
    "biography": "biographies memoir memoirs autobiography",
    "classics": "classic classic-literature",
    "crime": "crime-fiction detective",
    "dystopia": "dystopian",
    "fantasy": "high-fantasy epic-fantasy",
    "history": "historical historical-fiction",
    "horror": "",
    "humor": "humour funny comedy",
    "mystery": "mysteries",
    "paranormal": "supernatural vampires urban-fantasy",
    "philosophy": "",
    "romance": "chick-lit contemporary-romance",
    "science": "popular-science",
    "science fiction": "science-fiction sci-fi scifi sf",
    "thriller": "thrillers suspense",
    "war": "wwii military",
    "young adult": "young-adult ya teen",
}
_LEAST_SHARE, _N_SHOWN, _N_EDGES = 0.15, 5, 15


def run(options):
    films = CPFSM(vectors=EMBEDDINGS, n_sweeps=600, chains=4).fit(options.read("ml-latest-small"))
    for tag in "sci-fi", "adventure":
        every = films.best(tag, n=10**6)
        for method, ranked in ("popularity", every.sort("popularity_rank")), ("CPFSM", every):
            yield result(method, {"titles": _titles(ranked)}, data="MovieLens", case=tag)

    books = goodbooks(options.folder / GOODBOOKS)
    model = CPFSM(vectors=EMBEDDINGS, n_sweeps=600, chains=4).fit(books)
    for tag in "fantasy", "science fiction", "thriller", "romance", "classics":
        shelved = books.taggings.filter(tag=tag).join(books.items, on="item")
        best = model.best(tag)
        by_count = _titles(shelved.sort("count", descending=True))
        yield result("shelf count", {"titles": by_count}, data="Goodbooks", case=tag)
        found = {"titles": _titles(best), "stability": best["stability"][0]}
        yield result("CPFSM", found, data="Goodbooks", case=tag)
    _graph(model)


def goodbooks(folder):
    """The rated books. A book has a tag if it has a fair share of its commonest one's count."""
    merged = {s: tag for tag, others in SHELVES.items() for s in (tag, *others.split())}
    books, ratings = pl.read_csv(folder / "books.csv"), pl.read_csv(folder / "ratings.csv")
    books = books.join(ratings, on="book_id", how="semi")
    shelves = (
        pl.read_csv(next(folder.glob("book_tags.csv*")))
        .join(pl.read_csv(folder / "tags.csv"), on="tag_id")
        .join(books, on="goodreads_book_id")
        .group_by(item="book_id", tag=pl.col("tag_name").replace_strict(merged, default=None))
        .agg(pl.col("count").sum())
        .drop_nulls()
        .filter(pl.col("count") >= _LEAST_SHARE * pl.col("count").max().over("item"))
    )
    keen = ratings.filter((pl.col("rating") >= 4).sum().over("user_id") >= 5)
    return taglore.Folksonomy(
        shelves,
        keen.select("rating", user="user_id", item="book_id"),
        books.select("title", item="book_id"),
    )


def _titles(ranked):
    """Without years, subtitles or series."""
    return "; ".join(re.sub(r" [(/].*| - .*", "", title) for title in ranked["title"][:_N_SHOWN])


def _graph(model):
    """The tags stand in a ring, in the order of the learned correlation's two leading axes."""
    names, learned, prior = model.correlated_tags_, model.correlations_, model.prior_correlations_
    axes = np.linalg.eigh(learned)[1]
    angles = np.argsort(np.argsort(np.arctan2(axes[:, -1], axes[:, -2]))) * 2 * np.pi / len(names)
    places, pairs = np.stack([np.cos(angles), np.sin(angles)]), np.triu_indices(len(names), 1)
    is_prior, is_learned = (m[pairs] >= np.sort(m[pairs])[-_N_EDGES] for m in (prior, learned))
    figure, panel = plots.panels(1, 1, size=(6.4, 5.4))
    for label, colour, width, chosen in (
        ("alike as words", "silver", 1.2, is_prior & ~is_learned),
        ("liked together", plots.ORANGE, 1.2, is_learned & ~is_prior),
        ("both", plots.RED, 3, is_prior & is_learned),
    ):
        for number, ends in enumerate(np.transpose(pairs)[chosen]):
            panel.plot(
                *places[:, ends], color=colour, linewidth=width, label=None if number else label
            )
    panel.scatter(*places, color="black", s=12, zorder=3)
    for name, (x, y) in zip(names, places.T, strict=True):
        side = "center" if abs(x) < 0.1 else "left" if x > 0 else "right"
        panel.text(1.05 * x, 1.07 * y, name, ha=side, va="center")
    panel.set(aspect="equal", xlim=(-1.4, 1.4), ylim=(-1.15, 1.15))
    panel.axis("off")
    figure.legend(frameon=False, loc="outside lower center", ncols=3)
    plots.save(figure, "tag-graph")
