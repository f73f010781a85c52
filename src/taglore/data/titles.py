"""Looking items up by title."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

_TRAILING_YEAR = r"\s*\(\d{4}\)\s*$"
_TRAILING_ARTICLE = r"(?i)^(.*), (the|an?)$"  # as in "Matrix, The"
_MIN_RATIO = 65  # RapidFuzz's similarity, in percent


class TitleIndex:
    def __init__(self, titles: pl.Series, popularity: NDArray[np.float32]) -> None:
        self._titles = pl.DataFrame({"title": titles, "popularity": popularity}).with_row_index()
        self._titles = self._titles.with_columns(plain=_normalise(titles))

    def named(self, text: str) -> list[int]:
        """Returns the items with this title, by the strictest kind of match that finds any."""
        for matches in self._conditions(text):
            if found := self._by_popularity(matches):
                return found
        return []

    def search(self, text: str, n: int) -> list[int]:
        """Ranks exact matches first, then prefixes, titles with every word, and fuzzy matches."""
        plain = _normalise(pl.Series([text]))[0]
        conditions = self._conditions(text)
        if plain:
            words = [pl.col("plain").str.contains(word, literal=True) for word in plain.split()]
            conditions += [pl.col("plain").str.starts_with(plain), pl.all_horizontal(words)]
        found: list[int] = []
        for matches in conditions:
            found += self._by_popularity(matches)[:n]
        if not found and plain:
            ranked = self._titles.sort("popularity", descending=True, maintain_order=True)
            found = [ranked["index"][i] for i in nearest_names(plain, ranked["plain"].to_list(), n)]
        return list(dict.fromkeys(found))[:n]

    def _conditions(self, text: str) -> list[pl.Expr]:
        title, given = pl.col("title"), pl.Series([text.strip()])
        conditions = [title == text, title.str.to_lowercase() == given.str.to_lowercase()[0]]
        if plain := _normalise(given)[0]:
            year = given.str.extract(_TRAILING_YEAR, 0).fill_null("")[0].strip()
            conditions.append((pl.col("plain") == plain) & title.str.contains(year, literal=True))
        return conditions

    def _by_popularity(self, matches: pl.Expr) -> list[int]:
        found = self._titles.filter(matches)
        return found.sort("popularity", descending=True, maintain_order=True)["index"].to_list()


def nearest_names(name: str, names: list[str], n: int) -> list[int]:
    """Returns the positions of the names of which `name` may be a misspelling."""
    from rapidfuzz import fuzz, process

    matches = process.extract(
        name, names, scorer=fuzz.ratio, processor=str.casefold, limit=n, score_cutoff=_MIN_RATIO
    )
    return [position for _, _, position in matches]


def _normalise(titles: pl.Series) -> pl.Series:
    """Lower-cases titles, strips accents, punctuation and the year, and puts the article first."""
    return (
        titles.str.replace(_TRAILING_YEAR, "")
        .str.replace(_TRAILING_ARTICLE, "$2 $1")
        .str.normalize("NFKD")
        .str.to_lowercase()
        .str.replace_all(r"[\u0300-\u036f'’]", "")
        .str.replace_all(r"[\W_]+", " ")
        .str.strip_chars()
    )
