"""A classifier's `y` in scikit-learn's forms, and as tags."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from taglore.answers.question import list_or_lists
from taglore.data.vocabulary import as_name
from taglore.errors import DataError


class Classes(NamedTuple):
    labels: list[Any]
    is_single: bool  # whether `y` was one label a document, and not a matrix


def targets_of(
    y: Any, size: int, columns: list[Any] | None = None
) -> tuple[list[list[str]], Classes | None]:
    """Each document's tags, from labels, lists of tags, or a matrix of 0 and 1 with `columns`."""
    array: Any = y if issparse(y) else _as_array(y)
    classes, width = None, array.shape[-1] if array.ndim else 0
    if array.ndim == 2 and _is_indicator(array):
        labels = list(getattr(y, "columns", range(width)) if columns is None else columns)
        if len(labels) != width:
            raise DataError(f"There are {len(labels):,} classes, but {width:,} columns of 0 and 1.")
        marks, classes = csr_array(array != 0), Classes(labels, False)
        lists = [[labels[i] for i in own] for own in np.split(marks.indices, marks.indptr[1:-1])]
    elif array.ndim == 1 and all(map(np.isscalar, array)):
        _check_labels(array)
        lists, classes = [[one] for one in array], Classes(np.unique(array).tolist(), True)
    else:
        given = list_or_lists(y)
        lists = given.values if given.is_batch else [[tag] for tag in given.values[0] or ()]
    if len(lists) != size:
        raise DataError(f"There are {size:,} documents, but tags for {len(lists):,}.")
    return [[tag_of(one) for one in own or () if one is not None] for own in lists], classes


def tag_of(label: Any) -> str:
    label = label.item() if isinstance(label, np.generic) else label
    return str(label) if isinstance(label, bool) else as_name(label)


def _as_array(y: Any) -> NDArray[Any]:
    try:
        return np.asarray(y)
    except ValueError:  # the lists of tags differ in length
        return np.array([None])


def _is_indicator(array: Any) -> bool:
    is_wide = array.dtype.kind in "biuf" and array.shape[1] > 1
    return is_wide and bool(np.isin(csr_array(array).data, (0, 1)).all())


def _check_labels(labels: NDArray[Any]) -> None:
    from sklearn.utils.multiclass import type_of_target

    try:
        kind = type_of_target(labels, "y") if labels.dtype.kind != "U" else "multiclass"
    except (TypeError, ValueError) as error:
        raise DataError(f"y holds no labels. {error}") from None
    if kind not in ("binary", "multiclass"):
        raise DataError(f"Unknown label type: {kind}. Give labels or tags.")
