"""The question "which tags fit?", for anything that can score it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore import _checks
from taglore.answers.batches import bounded_slices, one_or_many, texts_of, zipped
from taglore.answers.catalog import Catalog
from taglore.answers.ranking import Positions, Scores, is_strict, numbered, top_n
from taglore.data.lexicon import NEEDS_TEXT, Lexicon, Text
from taglore.data.matrices import row_of
from taglore.errors import SettingError, UnsupportedJobError
from taglore.runtime.executor import in_threads, thread_count

_MOST_AT_ONCE, _SCORES_AT_ONCE = 800, 2**22
_MOST_THREADS = 4  # each holds a batch's scores


class Drafts(NamedTuple):
    """Some posts that are yet to be tagged."""

    items: Sequence[int | None]
    users: Sequence[int | None]
    words: csr_array | None  # [draft, word], if there is a lexicon

    @classmethod
    def of(
        cls,
        lexicon: Lexicon | None,
        items: Sequence[int | None],
        users: Sequence[int | None],
        texts: Sequence[Text | None] | None = None,
    ) -> "Drafts":
        """A text that is given takes the place of the item's own."""
        if lexicon is None:
            return cls(items, users, None)
        texts = texts or [None] * len(items)
        own = [(row, i) for row, i in enumerate(items) if i is not None and texts[row] is None]
        rows, codes = np.array(own, np.int32).reshape(-1, 2).T
        shape, ones = (len(items), lexicon.counts.shape[0]), np.ones(len(own), np.float32)
        words = csr_array((ones, (rows, codes)), shape=shape) @ lexicon.counts
        if any(text is not None for text in texts):
            words = words + lexicon.count(texts)
        return cls(items, users, csr_array(words).sorted_indices())


class Suggester(Protocol):
    @property
    def lexicon(self) -> Lexicon | None:
        """The words that it reads, if it reads any."""

    @property
    def knows_users(self) -> bool: ...

    def scores(self, drafts: Drafts) -> tuple[Scores, NDArray[np.floating]]:
        """[draft, tag], with zeros for a draft that says nothing; and the least that fits each.

        A row must not depend on the others that were asked for.
        """


def answer_suggest(
    catalog: Catalog,
    suggester: Suggester,
    item: Any,
    user: Any,
    text: Any,
    *,
    n: Any,
    new_only: Any,
    on_unknown: str,
) -> pl.DataFrame:
    strict = is_strict(on_unknown)
    _checks.one_of("new_only", new_only, (True, False))
    if item is None and user is None and text is None:
        raise SettingError("suggest takes an item, a user or a text, or several of them.")
    if user is not None and not suggester.knows_users:
        raise UnsupportedJobError("LabeledLDA knows no users; fit the default model or ITM.")
    if text is not None and suggester.lexicon is None:
        raise UnsupportedJobError(f"Suggesting tags for a text needs {NEEDS_TEXT}.")
    queries = zipped(
        item=one_or_many(item), user=one_or_many(user), text=texts_of(text), n=one_or_many(n)
    )

    def answers_to(batch: Sequence[dict[str, Any]]) -> list[tuple[Positions, Scores, str]]:
        answers = []
        items, users = (
            [None if q[name] is None else find(q[name], required=strict) for q in batch]
            for name, find in (("item", catalog.item_code), ("user", catalog.user_code))
        )
        drafts = Drafts.of(suggester.lexicon, items, users, [query["text"] for query in batch])
        for query, *known, scores, cutoff in zip(
            batch, items, users, *suggester.scores(drafts), strict=True
        ):
            is_whole = known.count(None) == [query["item"], query["user"]].count(None)
            tags, basis = _chosen(
                catalog, scores, cutoff, query["n"], known[0] if new_only else None
            )
            answers.append((tags, scores[tags], basis or ("model" if is_whole else "partial")))
        return answers

    batches = list(in_batches(queries, catalog.tag_counts.shape))
    threads = min(len(batches), thread_count(None), _MOST_THREADS) if len(batches) > 1 else 1
    parts = in_threads(answers_to, batches, threads) if threads > 1 else map(answers_to, batches)
    return _tag_frame(catalog, [answer for part in parts for answer in part])


def in_batches(queries: Sequence[Any], shape: tuple[int, ...]) -> Iterator[Sequence[Any]]:
    """Each query may be scored once against all of the items, and several times all of the tags."""
    return bounded_slices(queries, max(shape[0] // 2, shape[1]), _SCORES_AT_ONCE, _MOST_AT_ONCE)


def _chosen(
    catalog: Catalog, scores: Scores, cutoff: float, n: Any, without_those_of: int | None
) -> tuple[Positions, str | None]:
    """The tags, and their basis if it is not the scores."""
    popularity, eligible = catalog.tag_popularity, np.ones(len(scores), np.bool_)
    if without_those_of is not None:
        eligible[row_of(catalog.tag_counts, without_those_of)[0]] = False
    if n is None:
        fitting = top_n(
            scores, len(scores), eligible & (scores >= cutoff) & (scores > 0), popularity
        )
        return fitting, None if scores.any() else "none"
    count = _checks.whole_number("n", n, least=1)
    return top_n(scores, count, eligible, popularity), None if scores.any() else "popular"


def _tag_frame(catalog: Catalog, answers: list[tuple[Positions, Scores, str]]) -> pl.DataFrame:
    rows = pl.DataFrame(
        {
            "query": np.repeat(np.arange(len(answers)), [len(tags) for tags, _, _ in answers]),
            "tag": catalog.data.tags.names.gather(
                np.concatenate([np.empty(0, np.intp), *(tags for tags, _, _ in answers)])
            ),
            "score": np.concatenate([np.empty(0), *(scores for _, scores, _ in answers)]),
        }
    )
    return numbered(rows, [basis for _, _, basis in answers])
