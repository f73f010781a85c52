"""The questions `explain` and `snippet`, and showing their answers in the text."""

from abc import abstractmethod
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taglore import _checks
from taglore.answers.question import (
    Answerer,
    Argument,
    Names,
    OnUnknown,
    Texts,
    is_strict,
    list_or_lists,
    one_or_many,
    question,
    texts_of,
    zipped,
)
from taglore.answers.results import numbered
from taglore.data.catalog import Catalog
from taglore.data.lexicon import Lexicon, text_of
from taglore.data.matrices import Positions, row_of, slices
from taglore.errors import SettingError
from taglore.ranking.rank import top_n
from taglore.ranking.scorer import ALL, Batch, Query, Scorer

Chances = NDArray[np.float64]

_MOST_SUGGESTED = 10
_PLACES = {"query": pl.Int64, "start": pl.Int64, "end": pl.Int64}
Word = dict[str, Any]  # a row of the answer

_CLEAR_CREDIT, _STANDING_OUT = 0.6, 1.5


class Document(NamedTuple):
    """A text's known words, in order, and the tags that they may be credited to."""

    words: Positions
    tags: Positions
    trained: Chances  # [word of the lexicon]: its count in this text, if that was trained on
    is_own: NDArray[np.bool_]  # [tag]: whether it learned from this text


class Crediter(Scorer):
    """It credits a text's words to tags. Its scores suggest tags for a text that has none."""

    lexicon: Lexicon

    @abstractmethod
    def credits(self, document: Document) -> Iterator[Chances]:
        """[word, tag]: the chance that each word came from each tag, a block of words at a time."""


class _Passage(NamedTuple):
    """One query's text."""

    query: dict[str, Any]
    text: str
    starts: Positions  # of all its words
    ends: Positions
    known: Positions  # which of those are in the lexicon
    words: Positions  # and their codes
    tags: Positions  # the item's, or else those suggested
    trained: Chances
    is_whole: bool  # or else an unknown item was passed over

    def credits(self, crediter: Crediter, tags: Positions) -> Iterator[Chances]:
        is_own = np.isin(tags, self.tags) & self.trained[self.words].any()
        return crediter.credits(Document(self.words, tags, self.trained, is_own))


@question("query rank start end word tag score basis")
def explain(
    self: Answerer,
    item: Names | None = None,
    *,
    text: Texts | None = None,
    tags: Names | None = None,
    on_unknown: OnUnknown = "raise",
) -> pl.DataFrame:
    """Credit each known word of an item's text, or of a new one, to one of its tags.

    Args:
        tags: by default the item's own, or else those that `suggest` finds fitting.

    Returns:
        A row a word, in the text's order: `query`, `rank`, its `start` and `end` as a Python
        slice, the `word` as written, its `tag`, the chance that it came from that tag as its
        `score`, and `basis`. A text with no known word gets one row of nulls, marked "none".
    """
    catalog, (crediter, suggester) = self._catalog, _scorers(self)
    strict, rows, bases = is_strict(on_unknown), [], []
    asked = _queries("explain", item, text, tags=list_or_lists(tags))
    for number, passage in enumerate(_passages(catalog, crediter, suggester, asked, strict)):
        wanted, is_whole = catalog.used_tags(passage.query["tags"], required=strict)
        wanted = passage.tags if passage.query["tags"] is None else np.unique(wanted)
        if not (len(wanted) and len(passage.words)):
            bases.append("none")
            continue
        bases.append("model" if is_whole and passage.is_whole else "partial")
        best = [(c.argmax(axis=1), c.max(axis=1)) for c in passage.credits(crediter, wanted)]
        columns, scores = map(np.concatenate, zip(*best, strict=True))
        names = catalog.data.tags.names.gather(wanted[columns])
        starts, ends = passage.starts[passage.known].tolist(), passage.ends[passage.known].tolist()
        rows += [
            (number, start, end, passage.text[start:end], tag, score)
            for start, end, tag, score in zip(starts, ends, names, scores, strict=True)
        ]
    schema = _PLACES | {"word": pl.String, "tag": pl.String, "score": pl.Float64}
    return numbered(pl.DataFrame(rows, schema, orient="row"), bases)


@question("query rank tag start end snippet score basis")
def snippet(
    self: Answerer,
    tag: Names,
    *,
    item: Names | None = None,
    text: Texts | None = None,
    words: int = 15,
    on_unknown: OnUnknown = "raise",
) -> pl.DataFrame:
    """The run of `words` words in an item's text, or a new one, that shows a tag best.

    Returns:
        A row a query: `query`, `rank`, `tag`, `start`, `end`, the `snippet` as written, the
        mean of its words' credit as its `score`, and `basis`, as for `explain`.
    """
    catalog, (crediter, suggester) = self._catalog, _scorers(self)
    strict, rows, bases = is_strict(on_unknown), [], []
    asked = _queries("snippet", item, text, tag=one_or_many(tag), words=one_or_many(words))
    for number, passage in enumerate(_passages(catalog, crediter, suggester, asked, strict)):
        width = _checks.whole_number("words", passage.query["words"], least=1)
        wanted, _ = catalog.used_tags([passage.query["tag"]], required=strict)
        basis = "model" if passage.is_whole else "partial"
        bases.append(basis if len(wanted) and len(passage.words) else "none")
        if bases[-1] != "none":
            rivals, chances = np.union1d(passage.tags, wanted), np.zeros(len(passage.starts))
            column, blocks = rivals.searchsorted(wanted[0]), passage.credits(crediter, rivals)
            chances[passage.known] = np.concatenate([c.take(column, axis=1) for c in blocks])
            first, last = _best_window(chances, width)
            start, end = int(passage.starts[first]), int(passage.ends[last])
            name, score = catalog.data.tags.names[int(wanted[0])], chances[first : last + 1].mean()
            rows.append((number, start, end, name, passage.text[start:end], score))
    schema = _PLACES | {"tag": pl.String, "snippet": pl.String, "score": pl.Float64}
    frame = pl.DataFrame(rows, schema, orient="row")
    return numbered(frame.select("query", "tag", "start", "end", "snippet", "score"), bases)


def _scorers(self: Answerer) -> tuple[Crediter, Scorer]:
    """What credits words, and what suggests the tags to credit them to."""
    crediter, suggester = self._scorer("explain"), self._scorer("suggest")
    assert isinstance(crediter, Crediter)
    return crediter, crediter if "text" in suggester.ignores else suggester


def _best_window(chances: Chances, width: int) -> tuple[int, int]:
    """Its first and last word. Of equally good ones, the earliest."""
    width, running = min(width, len(chances)), np.concatenate([[0], np.cumsum(chances)])
    first = int(np.argmax(np.round(running[width:] - running[:-width], 9)))
    return first, first + width - 1


def _queries(name: str, item: Any, text: Any, **others: Argument) -> list[dict[str, Any]]:
    if item is None and text is None:
        raise SettingError(f"{name} takes an item or a text.")
    return zipped(item=one_or_many(item), text=texts_of(text), **others)


def _passages(
    catalog: Catalog,
    crediter: Crediter,
    suggester: Scorer,
    queries: list[dict[str, Any]],
    strict: bool,
) -> Iterator[_Passage]:
    lexicon = crediter.lexicon
    for batch in slices(queries, suggester.batch_size):
        names = [query["item"] for query in batch]
        items = [None if n is None else catalog.item_code(n, required=strict) for n in names]
        given = [query["text"] for query in batch]
        texts = [
            text_of(catalog.data, item) if text is None and item is not None else text
            for item, text in zip(items, given, strict=True)
        ]
        found = lexicon.found_in(texts, offsets=True)
        edges = found["text"].to_numpy().searchsorted(np.arange(len(batch) + 1))
        starts, ends = found["start"].to_numpy(), found["end"].to_numpy()
        codes = found["code"].cast(pl.Int64).fill_null(-1).to_numpy()
        drafts = Batch(Query.about(i, text=text) for i, text in zip(items, given, strict=True))
        suggested = suggester.score(drafts, ALL), suggester.thresholds(drafts)
        for row, (query, item, text, scores, threshold) in enumerate(
            zip(batch, items, texts, *suggested, strict=True)
        ):
            tags = np.empty(0, np.intp) if item is None else row_of(catalog.tag_counts, item)[0]
            trained = np.zeros(len(lexicon.words))
            if item is not None and len(tags) and query["text"] is None:
                np.put(trained, *row_of(lexicon.counts, item))
            if not len(tags) and scores.any():
                fits = scores >= np.minimum(threshold, scores.max())
                tags = np.sort(top_n(scores, _MOST_SUGGESTED, fits, catalog.tag_popularity))
            own = slice(edges[row], edges[row + 1])
            known, written = np.flatnonzero(codes[own] >= 0), as_written(text)
            places = starts[own], ends[own], known
            words, is_whole = codes[own][known], item is not None or query["item"] is None
            yield _Passage(query, written, *places, words, tags, trained, is_whole)


def as_written(text: str | list[str] | None) -> str:
    """What offsets count in."""
    return text if isinstance(text, str) else " ".join(text or ())


def clearly_credited(rows: list[Word]) -> list[Word]:
    """Many tags share the credit out, so the words that stand out in their text count too."""
    usual, best = sorted(row["score"] for row in rows)[len(rows) // 3], dict[str, float]()
    for row in rows:
        best[row["tag"]] = max(best.get(row["tag"], 0), row["score"])
    least = {tag: max((usual + score) / 2, _STANDING_OUT * usual) for tag, score in best.items()}
    highest = max(best.values())
    return [row for row in rows if row["score"] >= min(least[row["tag"]], _CLEAR_CREDIT, highest)]


def credited_pieces(text: str, words: list[Word]) -> list[tuple[str, Word | None]]:
    """The whole text, as the words and what lies between them.

    Words that overlap, as in scripts without spaces, join up or give way to the earlier.
    """
    edges, owners = [0], list[Word]()
    for word in words:
        if owners and word["start"] <= edges[-1] and owners[-1]["tag"] == word["tag"]:
            edges[-1] = word["end"]
        else:
            edges += [max(word["start"], edges[-1]), word["end"]]
            owners.append(word)
    return [
        (text[start:end], owners[place // 2] if place % 2 else None)
        for place, (start, end) in enumerate(pairwise([*edges, len(text)]))
    ]
