"""What the published models take besides a `Folksonomy`: a table of rows, or documents."""

import warnings
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array, issparse

from taglore.answers.question import list_or_lists, texts_of
from taglore.data.folksonomy import Folksonomy
from taglore.data.frames import as_frame
from taglore.data.lexicon import Text
from taglore.data.vocabulary import Vocabulary, as_name
from taglore.errors import DataError, DataWarning

Documents = csr_array | list[Text | None]  # counts [document, word], or texts

_MOST_TOKENS = 2**31 - 1


def are_rows(data: Any) -> bool:
    """Whether it is a `Folksonomy` or a table with an item column, and not documents."""
    columns = getattr(data, "column_names", getattr(data, "columns", ()))
    is_mapping = isinstance(data, Mapping) and not issparse(data)  # as SciPy's DOK is
    return isinstance(data, Folksonomy) or is_mapping or "item" in list(columns)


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
    """Equally long rows of numbers are counts, and anything else is texts."""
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
    first = next((one for one in listed if isinstance(one, list | tuple) and one), [None])
    if isinstance(first[0], Real) and len({len(one) for one in listed}) == 1:
        return _counts(listed)
    return texts_of(listed).values


def n_documents(documents: Documents) -> int:
    return len(documents) if isinstance(documents, list) else documents.shape[0]


def column_words(given: Any, counts: csr_array, vocabulary: Any) -> Vocabulary:
    """The names of a matrix's columns: those given, a data frame's own, or their numbers."""
    if vocabulary is None:
        vocabulary = getattr(given, "columns", range(counts.shape[1]))
    elif isinstance(vocabulary, Mapping):  # from each word to its column, as in scikit-learn
        vocabulary = sorted(vocabulary, key=vocabulary.__getitem__)
    words = pl.Series([as_name(word) for word in vocabulary], dtype=pl.String)
    if len(words) != counts.shape[1]:
        raise DataError(f"There are {counts.shape[1]:,} columns, but {len(words):,} words.")
    if len(repeated := words.filter(words.is_duplicated())):
        raise DataError(f"Two columns have the word {repeated[0]!r}.")
    return Vocabulary(words)


def collection_of(
    documents: Documents, words: Vocabulary | None, tags: list[list[str]] | None = None
) -> Folksonomy:
    """The documents as items, whose ids and codes are their positions from 0."""
    if not (size := n_documents(documents)):
        raise DataError("There are no documents.")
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
    return Folksonomy(taggings, items=items, fold_case=False)


def tag_lists(given: Any, size: int) -> list[list[str]]:
    """Each document's tags, given as a list or as a single tag."""
    argument = list_or_lists(given)
    lists = argument.values if argument.is_batch else [[tag] for tag in argument.values[0]]
    if len(lists) != size:
        raise DataError(f"There are {size:,} documents, but tags for {len(lists):,}.")
    return [[as_name(tag) for tag in tags or () if tag is not None] for tags in lists]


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
