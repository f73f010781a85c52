"""CPFSM's prior on which tags go together."""

import os
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from taglore.answers.related import co_tagging
from taglore.data.catalog import Catalog
from taglore.data.frames import as_frame
from taglore.data.matrices import Positions
from taglore.data.vocabulary import as_name
from taglore.errors import DataError, DataWarning, SettingError
from taglore.readers.vectors import read_vectors

Matrix = NDArray[np.float64]

_LEAST_EIGENVALUE = 0.05
_FORMS = "a square frame whose columns are named by tags, or a pair of the tags and a square matrix"


def prior_similarity(catalog: Catalog, tags: Positions, vectors: Any, similarity: Any) -> Matrix:
    """[tag, tag]. A tag that the source lacks is unlike all the others."""
    if vectors is not None and similarity is not None:
        raise SettingError("Give vectors or similarity, not both.")
    names = catalog.data.tags.names.gather(tags).to_list()
    if vectors is not None:
        cosines = _from_vectors(vectors, names)
    elif similarity is not None:
        cosines = _from_matrix(similarity, catalog, tags)
    else:
        cosines = co_tagging(catalog, tags)[:, tags]
    lacking = [name for name, own in zip(names, np.diag(cosines), strict=True) if not own]
    source = "similarity" if vectors is None else "vectors"
    if len(lacking) == len(names):
        raise DataError(f"Found none of the most used tags, such as {names[0]!r}, in the {source}.")
    if lacking:
        message = f"No {source} for {len(lacking)} of {len(names)} tags, such as {lacking[0]!r}."
        warnings.warn(message, DataWarning, stacklevel=2)
    np.fill_diagonal(cosines, 1)
    return _shrunk(cosines)


def _from_vectors(source: Any, names: list[str]) -> Matrix:
    if not isinstance(source, str | os.PathLike):
        raise SettingError(f"vectors must be a path or a model's name, not {source!r:.60}.")
    rows = read_vectors(os.fspath(source), names)
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)
    return rows @ rows.T


def _from_matrix(given: Any, catalog: Catalog, tags: Positions) -> Matrix:
    try:
        if isinstance(given, tuple):
            names, values = given
        else:
            frame = as_frame(given, "similarity")
            names, values = frame.columns, frame.to_numpy()
        names, matrix = [as_name(name) for name in names], np.array(values, np.float64)
    except (DataError, TypeError, ValueError):
        raise SettingError(f"similarity must be {_FORMS}.") from None
    if matrix.shape != (len(names), len(names)):
        raise SettingError(f"similarity must be {_FORMS}, but its shape is {matrix.shape}.")
    if not (np.all(np.abs(matrix) <= 1 + 1e-6) and np.allclose(matrix, matrix.T, atol=1e-4)):
        raise SettingError("similarity must be symmetric, with values from -1 to 1.")
    np.fill_diagonal(matrix, 1)
    rules, vocabulary = catalog.data.tag_rules, catalog.data.tags
    places = {vocabulary.code(rules.merged(name)): place for place, name in enumerate(names)}
    rows = [places.get(tag, -1) for tag in tags.tolist()]
    return np.pad((matrix + matrix.T) / 2, (0, 1))[np.ix_(rows, rows)]


def _shrunk(cosines: Matrix) -> Matrix:
    """Towards the identity, just enough to be a covariance: cosines of many tags are singular."""
    least = min(np.linalg.eigvalsh(cosines)[0], _LEAST_EIGENVALUE)
    kept = (1 - _LEAST_EIGENVALUE) / (1 - least)
    return kept * cosines + (1 - kept) * np.eye(len(cosines))
