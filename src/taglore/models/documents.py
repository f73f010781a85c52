"""What the published models take besides a `Folksonomy`: a table of rows, or documents."""

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array, issparse

from taglore.answers.question import texts_of
from taglore.data.folksonomy import Folksonomy
from taglore.data.frames import as_frame
from taglore.data.lexicon import Text
from taglore.data.vocabulary import Vocabulary, as_name
from taglore.errors import DataError, DataWarning, SettingError

Documents = csr_array | list[Text | None]  # counts [document, word], or texts

_MOST_TOKENS = 2**31 - 1
_ROLES = {"item", "tag", "user", "count", "rating", "time"}


def are_rows(data: Any) -> bool:
    """Whether it is a `Folksonomy` or a table with an item column, and not documents."""
    if isinstance(data, Folksonomy) or (isinstance(data, Mapping) and not issparse(data)):
        return True
    if "item" not in (columns := set(getattr(data, "column_names", getattr(data, "columns", ())))):
        return False
    # A frame of counts may have the word "item" too.
    return columns <= _ROLES or not all(t.is_numeric() for t in as_frame(data, "The table").dtypes)


def as_rows(data: Any) -> Any:
    """A table as a `Folksonomy`, whose interactions are the rows without a tag."""
    if isinstance(data, Folksonomy) or not are_rows(data):
        return data
    rows = as_frame(data, "The table")
    if "tag" not in rows:
        return Folksonomy(interactions=rows)
    untagged = rows.filter(pl.col("tag").is_null()).drop("tag")
    return Folksonomy(rows.drop_nulls("tag"), untagged if len(untagged) else None)


def as_documents(given: Any) -> Documents:
    """Rows of numbers are counts, and anything else is texts."""
    if hasattr(given, "__array__") and not hasattr(given, "shape"):
        given = np.asarray(given)
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise DataError(
            "Expected a Folksonomy, or documents: a list of texts, lists of words, or a matrix of "
            f"counts. This is a {type(given).__name__}; taglore.read reads files."
        )
    if issparse(given) or hasattr(given, "columns") or _holds_numbers(given):
        return _counts(given)
    listed = given.tolist() if hasattr(given, "tolist") else list(given)
    rows = [one for one in listed if isinstance(one, Sequence | np.ndarray) and len(one)]
    if not (rows and isinstance(rows[0][0], Real)):
        return texts_of(listed).values
    if len(rows) < len(listed) or len({*map(len, rows)}) > 1:
        raise DataError("Lists of numbers are counts, and must be equally long. Words are strings.")
    return _counts(listed)


def n_documents(documents: Documents) -> int:
    return len(documents) if isinstance(documents, list) else documents.shape[0]


def listed_words(vocabulary: Any) -> list[str]:
    """From words in order, or a mapping between words and their columns, either way round."""
    if isinstance(vocabulary, Mapping):
        pairs = [(a, b) if isinstance(b, str) else (b, a) for a, b in vocabulary.items()]
        vocabulary = [word for _, word in sorted(pairs)]
    if isinstance(vocabulary, str) or not isinstance(vocabulary, Iterable):
        raise SettingError(f"vocabulary must be a list of words, not {vocabulary!r:.60}.")
    words = [as_name(word) for word in vocabulary]
    if repeated := [word for word, n in Counter(words).items() if n > 1]:
        raise DataError(f"The vocabulary has {repeated[0]!r} twice.")
    return words


def column_words(given: Any, counts: csr_array, vocabulary: Any) -> Vocabulary:
    """The names of a matrix's columns: those given, a data frame's own, or their numbers."""
    own = getattr(given, "columns", range(counts.shape[1]))
    words = listed_words(own if vocabulary is None else vocabulary)
    if len(words) != counts.shape[1]:
        raise DataError(f"There are {counts.shape[1]:,} columns, but {len(words):,} words.")
    return Vocabulary(pl.Series(words, dtype=pl.String))


def in_order(given: Any, counts: csr_array, terms: Vocabulary) -> csr_array:
    """A frame's columns go by their names, if all of those are known."""
    names = getattr(given, "columns", [None])
    codes = [terms.code(name) if isinstance(name, str) else None for name in names]
    if None in codes:
        return counts
    columns = np.array(codes, np.int32)[counts.indices]
    return csr_array((counts.data, columns, counts.indptr), (counts.shape[0], len(terms)))


def collection_of(
    documents: Documents, words: Vocabulary | None, tags: list[list[str]] | None = None
) -> Folksonomy:
    """The documents as items, whose ids and codes are their positions from 0."""
    size = n_documents(documents)
    if not (any(documents) if isinstance(documents, list) else documents.nnz):
        raise DataError("There are no documents with words.")
    if isinstance(documents, list):
        kinds = {type(text) for text in documents if text}
        if len(kinds) > 1:
            raise DataError(
                "Some texts are lists of words and some are not. Give them all one way."
            )
        dtype = pl.List(pl.String) if list in kinds else pl.String
        texts = pl.Series([text or None for text in documents], dtype=dtype)
    else:
        assert words is not None
        texts = _word_lists(documents, words)
    items, taggings = pl.DataFrame({"item": np.arange(size), "text": texts}), None
    if tags is not None:
        rows = items.select("item", tag=pl.Series(tags, dtype=pl.List(pl.String)))
        taggings = rows.explode("tag").drop_nulls()
    return Folksonomy(taggings, items=items, fold_case=tags is None)


def _holds_numbers(given: Any) -> bool:
    return getattr(getattr(given, "dtype", None), "kind", "") in ("b", "i", "u", "f", "c")


def _counts(given: Any) -> csr_array:
    from sklearn.utils import check_array

    try:
        checked = check_array(given, "csr", dtype=np.float64, ensure_non_negative=True, copy=True)
    except ValueError as error:
        raise DataError(f"These are no counts of words. {' '.join(str(error).split())}") from None
    counts = csr_array(checked)
    counts.sum_duplicates()
    if (total := counts.sum()) > _MOST_TOKENS:
        raise DataError(f"The counts add up to {total:,.0f}, and the limit is {_MOST_TOKENS:,}.")
    if not np.array_equal(whole := np.rint(counts.data), counts.data):
        message = "Counts were rounded to whole numbers. Give counts, and not TF-IDF weights."
        warnings.warn(message, DataWarning, stacklevel=5)
    counts.data = whole.astype(np.float32)
    counts.eliminate_zeros()
    return counts


def _word_lists(counts: csr_array, words: Vocabulary) -> pl.Series:
    cells, size = counts.tocoo(), counts.shape[0]
    rows, columns = (codes.repeat(cells.data.astype(np.int64)) for codes in cells.coords)
    tokens = pl.DataFrame({"row": rows.astype(np.int64), "text": words.names.gather(columns)})
    lists = tokens.group_by("row", maintain_order=True).agg("text")
    every = pl.DataFrame({"row": np.arange(size)})
    return every.join(lists, "row", "left", maintain_order="left")["text"]
