"""Evidence on whether each tag of each item is right.

Each signal is a *log lift* [cell]: the logarithm of how often the tag is seen, over how often it
would be by chance. A little is added to both, so it is 0 where nothing could be expected.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csr_array
from scipy.special import expit

from taglore.answers.audit import CellScorer
from taglore.data import matrices, terms
from taglore.data.catalog import Catalog
from taglore.data.matrices import Positions, Scores
from taglore.models import PFSM, LabeledLDA
from taglore.ranking.scorer import Batch, Candidates, Query, Reason, Reasons
from taglore.signals.embeddings import Embeddings, NameEmbedding, beyond_chance
from taglore.signals.fitting import FitContext
from taglore.signals.signal import Signal, State

Doubles = NDArray[np.float64]

GAIN = 3  # from a mean of log lifts to log odds, as the signals add to one another

_DOUBT, _MOST_TITLES = 1.0, 30
_N_NEIGHBOURS, _CHAMPIONS, _ROWS_AT_ONCE = 100, 200, 500
_BY_NEIGHBOURS, _LEAST_TRUST = 0.7, 0.01  # in the first round
_LIFT_A_COSINE, _FITTING_COSINE, _CELLS_AT_ONCE = 5, 0.05, 10_000


class Lift(Signal, CellScorer):
    phrases: ClassVar[tuple[str, str]]  # for a tag, and against it

    @classmethod
    def fit(cls, context: FitContext) -> State | None:
        lifts = context.cached(_log_lifts).get(cls)
        return None if lifts is None else {"lifts": lifts.astype(np.float32)}

    def score(self, batch: Batch, candidates: Candidates) -> Scores:
        return np.tile(self.state["lifts"][candidates], (len(batch), 1))

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        are_against = (self.state["lifts"][answers] < 0).tolist()
        return [[Reason("evidence", self.label, self.phrases[against])] for against in are_against]


class UserLift(Lift):
    id, label = "user_lift", "its users"
    phrases = "common on its users' other items", "rare on its users' other items"


class TextLift(Lift):
    id, label = "text_lift", "its text"
    phrases = "common on similar texts", "rare on similar texts"


class TitleLift(Lift):
    id, label = "title_lift", "its title"
    phrases = "common on similar titles", "rare on similar titles"


class EmbeddingLift(Lift):
    id, label = "embedding_lift", "its meaning"
    phrases = "common on texts of like meaning", "rare on texts of like meaning"


class NameLift(Lift):
    id, label = "name_lift", "the tag's name"
    phrases = "names what its text is about", "far from what its text is about"


class TagLift(Lift):
    id, label = "tag_lift", "its other tags"
    phrases = "goes with its other tags", "at odds with its other tags"


class UseCount(Lift):
    id, label = "use_count", "uses"
    phrases = "often given to it", "seldom given to it"


class PFSMCredit(Lift):
    id, label = "pfsm_credit", "PFSM"
    phrases = "draws users to it", "draws few users to it"


class WordCredit(Lift):
    id, label = "word_credit", "labeled LDA"
    phrases = "accounts for many of its words", "accounts for few of its words"


def _log_lifts(context: FitContext) -> dict[type[Lift], NDArray[Any]]:
    """Votes are taken twice, and the tags that are doubted at first then count less."""
    catalog, nearest = context.catalog, (context.parent or context).cached(_nearest_items)
    items, trusts = catalog.cell_items, catalog.tag_marks.copy()
    logs = np.log(catalog.tag_counts.data, dtype=np.float64)
    uses = logs - np.bincount(items, logs)[items] / np.bincount(items)[items]
    for _ in range(2):
        found: dict[type[Lift], NDArray[Any]] = {
            kind: _among_neighbours(trusts, rows) for kind, rows in nearest.items()
        }
        votes = [lifts for kind, lifts in found.items() if kind is not TitleLift]
        mean = np.mean(votes, axis=0) if votes else 0
        found[TagLift] = beside = _beside_other_tags(catalog, trusts)
        belief = GAIN * (_BY_NEIGHBOURS * mean + (1 - _BY_NEIGHBOURS) * beside) + uses
        trusts.data[:] = np.maximum(expit(belief), _LEAST_TRUST)
    if np.abs(uses).max() > 1e-6:
        found[UseCount] = uses
    if context.has_signal(NameEmbedding):
        found[NameLift] = _by_name(catalog, context.signal(NameEmbedding))
    if context.has_model(PFSM):
        found[PFSMCredit] = context.fitted(PFSM).audit.log_lifts
    if context.has_model(LabeledLDA):
        found[WordCredit] = context.fitted(LabeledLDA).audit.log_lifts
    return found


def _nearest_items(context: FitContext) -> dict[type[Lift], csr_array]:
    """Planting false tags changes neither, so validation reuses them."""
    catalog, nearest = context.catalog, dict[type[Lift], csr_array]()
    if catalog.tagged_choices.nnz:
        nearest[UserLift] = _neighbours(catalog, catalog.audience)
    if context.has_model(LabeledLDA):
        counts = context.fitted(LabeledLDA).words.lexicon.counts
        nearest[TextLift] = _neighbours(catalog, matrices.tf_idf(counts, matrices.rarity(counts)))
    elif catalog.data.titles.count():  # of which only a telling word, such as a name, counts
        titles = terms.Bag.of(catalog.data.titles.fill_null(""))
        words = titles.split(lambda word: [word] * word.isalpha()).counts
        is_telling = np.bincount(words.indices, minlength=words.shape[1]) <= _MOST_TITLES
        nearest[TitleLift] = _neighbours(catalog, matrices.scaled(words.sign(), columns=is_telling))
    if context.has_signal(Embeddings):
        vectors = context.signal(Embeddings).items * (catalog.item_sizes > 0)[:, None]
        nearest[EmbeddingLift] = _voters(len(vectors), partial(_in_meaning, vectors))
    return nearest


def _in_meaning(vectors: Scores, rows: slice) -> csr_array:
    return csr_array(beyond_chance(matrices.cosines(vectors[rows], vectors)))


def _by_name(catalog: Catalog, signal: NameEmbedding) -> Doubles:
    """The cosine of the item's text and the tag's name, less the least that a fitting tag has."""
    lifts, tags = [np.empty(0)], catalog.tag_counts.indices
    for cells in matrices.slices(np.arange(len(tags)), _CELLS_AT_ONCE):
        texts, names = signal.embeddings.items[catalog.cell_items[cells]], signal.names[tags[cells]]
        cosines = np.einsum("cd,cd->c", texts, names) / matrices.WHOLE_LENGTH**2
        lifts.append(np.where(cosines, _LIFT_A_COSINE * (cosines - _FITTING_COSINE), 0))
    return np.concatenate(lifts)


def _neighbours(catalog: Catalog, vectors: csr_array) -> csr_array:
    """`_voters`, of the items with tags."""
    vectors = matrices.scaled(vectors, rows=catalog.item_sizes > 0)
    vectors.eliminate_zeros()
    vectors = matrices.narrowed(matrices.unit_rows(vectors))
    # Only a column's strongest items are sought through it, or the work would be quadratic.
    champions = _strongest(vectors.T.tocsr(), _CHAMPIONS)
    return _voters(vectors.shape[0], lambda rows: csr_array(vectors[rows] @ champions))


def _voters(n_items: int, cosines_of: Callable[[slice], csr_array]) -> csr_array:
    """[item, item]: the nearest by cosine, weighted to sum to their effective number.

    In that the far ones count for little.
    """
    blocks = []
    for start in range(0, n_items, _ROWS_AT_ONCE):
        cosines = cosines_of(slice(start, start + _ROWS_AT_ONCE))
        rows = np.repeat(np.arange(cosines.shape[0]) + start, np.diff(cosines.indptr))
        cosines.data[cosines.indices == rows] = 0
        blocks.append(_strongest(cosines, _N_NEIGHBOURS).power(2))
    weights = csr_array(sparse.vstack(blocks, format="csr"))
    squares = np.maximum(weights.power(2).sum(axis=1), 1e-30)
    return matrices.scaled(weights, rows=weights.sum(axis=1) / squares)


def _among_neighbours(trusts: csr_array, nearest: csr_array) -> Doubles:
    """`trusts` is [item, tag], and counts each cell from 0 to 1."""
    n_voters, has_say = nearest.sum(axis=1), nearest.sum(axis=0)
    says, lifts = trusts.T @ has_say.astype(np.float64), [np.empty(0)]
    for start in range(0, trusts.shape[0], _ROWS_AT_ONCE):
        block = slice(start, start + _ROWS_AT_ONCE)
        if (cells := trusts[block].tocoo()).nnz:
            seen = csr_array(nearest[block] @ trusts)[cells.row, cells.col]
            own = has_say[block][cells.row].astype(np.float64)
            usual = (says[cells.col] - own * cells.data) / np.maximum(has_say.sum() - own, 1e-6)
            expected = n_voters[block][cells.row] * usual.clip(0, 1)
            lifts.append(np.log((seen + _DOUBT) / (expected + _DOUBT)))
    return np.concatenate(lifts)


def _beside_other_tags(catalog: Catalog, trusts: csr_array) -> Doubles:
    """The mean over the item's other tags, of the lift among the other items that have each."""
    from taglore.kernels.cooccurrence import add_log_lifts

    usual = trusts.sum(axis=0).astype(np.float64) / np.count_nonzero(catalog.item_sizes)
    sums, scratch = np.zeros(trusts.nnz), np.zeros(len(usual))
    add_log_lifts(_rows(trusts), _rows(trusts.T.tocsr()), usual, _DOUBT, scratch, sums)
    return sums / (trusts.sum(axis=1)[catalog.cell_items] - trusts.data + _DOUBT / 2)


def _strongest(matrix: csr_array, n: int) -> csr_array:
    """Each row's n highest cells, in place."""
    for row in np.flatnonzero(np.diff(matrix.indptr) > n):
        values = matrix.data[matrix.indptr[row] : matrix.indptr[row + 1]]
        values[np.argpartition(values, -n)[:-n]] = 0
    matrix.eliminate_zeros()
    return matrix


def _rows(matrix: csr_array) -> tuple[NDArray[Any], NDArray[Any], Doubles]:
    starts, columns = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
    return starts, columns, matrix.data.astype(np.float64)
