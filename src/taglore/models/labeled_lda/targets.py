"""A classifier's `y` in scikit-learn's forms, and as tags."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from taglore.errors import DataError
from taglore.models.documents import tag_lists


@dataclass(frozen=True)
class Targets:
    tags: list[list[str]]  # of each document
    classes: NDArray[Any] | None = None  # unless they are the tags
    is_single: bool = False  # whether `y` was one label a document

    @classmethod
    def of(cls, y: Any, size: int) -> "Targets":
        """From labels, a matrix of 0 and 1 with a column a class, or lists of tags."""
        if y is None:
            raise DataError("LabeledLDA requires y to be passed, but the target y is None.")
        array: Any = y if issparse(y) else _as_array(y)
        if array.ndim == 2 and array.dtype.kind in "biuf" and _is_indicator(array):
            marks, columns = csr_array(array), getattr(y, "columns", range(array.shape[1]))
            marks.eliminate_zeros()
            classes = np.array(columns)
            lists = [classes[own].tolist() for own in np.split(marks.indices, marks.indptr[1:-1])]
            return cls(tag_lists(lists, size), classes)
        if array.ndim != 1 or any(not np.isscalar(one) for one in array):
            return cls(tag_lists(y, size))
        from sklearn.utils.multiclass import type_of_target

        try:
            kind = type_of_target(array, "y")
        except (TypeError, ValueError) as error:
            raise DataError(f"y holds no labels. {error}") from None
        if kind not in ("binary", "multiclass"):
            raise DataError(f"Unknown label type: {kind}. LabeledLDA needs labels or tags.")
        return cls(tag_lists([[class_name(one)] for one in array], size), np.unique(array), True)


def class_name(label: Any) -> str:
    is_whole = isinstance(label, float | np.floating) and float(label).is_integer()
    return str(int(label) if is_whole else label)


def _as_array(y: Any) -> NDArray[Any]:
    try:
        return np.asarray(y)
    except ValueError:  # the lists of tags differ in length
        return np.array([None])


def _is_indicator(array: Any) -> bool:
    return array.shape[1] > 1 and bool(np.isin(csr_array(array).data, (0, 1)).all())
