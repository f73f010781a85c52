"""Evidence on whether each tag of each item is right.

Each signal is a *log lift* [cell]: the logarithm of how often the tag is seen, over how often it
would be by chance. A little is added to both, so it is 0 where nothing could be expected.
"""

from typing import Any, ClassVar

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.answers.audit import CellScorer
from taglore.data import matrices, terms
from taglore.data.catalog import Catalog
from taglore.data.matrices import Mask, Positions, Scores
from taglore.models import PFSM, LabeledLDA
from taglore.ranking.scorer import Batch, Candidates, Query, Reason, Reasons
from taglore.signals import neighbours
from taglore.signals.embeddings import Embeddings, NameEmbedding
from taglore.signals.fitting import FitContext
from taglore.signals.signal import Signal, State

Doubles = NDArray[np.float64]

GAIN = 3  # from a mean of log lifts to log odds, as the signals add to one another

_DOUBT, _MOST_TITLES, _LEADING_TAGS = 1.0, 30, 500
_BY_NEIGHBOURS, _LEAST_TRUST = 0.7, 0.01  # in the first round
_LIFT_A_COSINE, _FITTING_COSINE, _CELLS_AT_ONCE = 5, 0.05, 10_000


class Lift(Signal, CellScorer):
    phrases: ClassVar[tuple[str, str]]  # for a tag, and against it

    @classmethod
    def fit(cls, context: FitContext) -> State | None:
        lifts = context.cached(_log_lifts).get(cls)
        return None if lifts is None else {"lifts": lifts.astype(np.float32)}

    def score(self, batch: Batch, candidates: Candidates) -> Scores:
        return self.state["lifts"][None, candidates].repeat(len(batch), axis=0)

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        either = [Reason("evidence", self.label, phrase) for phrase in self.phrases]
        return [[either[against]] for against in (self.state["lifts"][answers] < 0).tolist()]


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
    is_leading = np.zeros(len(items), np.bool_)
    is_leading[catalog.leading_cells(_LEADING_TAGS)] = True
    for _ in range(2):
        found: dict[type[Lift], NDArray[Any]] = {
            kind: _among_neighbours(trusts, rows) for kind, rows in nearest.items()
        }
        votes = [lifts for kind, lifts in found.items() if kind is not TitleLift]
        mean = np.mean(votes, axis=0) if votes else 0
        found[TagLift] = beside = _beside_other_tags(catalog, trusts, is_leading)
        belief = GAIN * (_BY_NEIGHBOURS * mean + (1 - _BY_NEIGHBOURS) * beside) + uses
        trusts.data[:] = np.maximum(scipy.special.expit(belief), _LEAST_TRUST)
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
    """Among those with tags. Planting false tags changes nothing, so validation reuses them."""
    catalog, features = context.catalog, dict[type[Lift], csr_array]()
    if catalog.tagged_choices.nnz:
        features[UserLift] = catalog.audience
    if context.has_model(LabeledLDA):
        counts = context.fitted(LabeledLDA).words.lexicon.counts
        features[TextLift] = matrices.tf_idf(counts, matrices.rarity(counts))
    elif catalog.data.titles.count():  # of which only a telling word, such as a name, counts
        titles = terms.Bag.of(catalog.data.titles.fill_null(""))
        words = titles.split(lambda word: [word] * word.isalpha()).counts
        is_telling = np.bincount(words.indices, minlength=words.shape[1]) <= _MOST_TITLES
        features[TitleLift] = matrices.scaled(words.sign(), columns=is_telling)
    is_tagged = catalog.item_sizes > 0
    nearest = {
        kind: neighbours.by_features(matrices.scaled(rows, rows=is_tagged), context.runtime)
        for kind, rows in features.items()
    }
    if context.has_signal(Embeddings):
        vectors = context.signal(Embeddings).items * is_tagged[:, None]
        nearest[EmbeddingLift] = neighbours.by_meaning(vectors, context.runtime)
    return {kind: _voters(cosines) for kind, cosines in nearest.items()}


def _by_name(catalog: Catalog, signal: NameEmbedding) -> Doubles:
    """The cosine of the item's text and the tag's name, less the least that a fitting tag has."""
    lifts, tags = [np.empty(0)], catalog.tag_counts.indices
    for cells in matrices.slices(np.arange(len(tags)), _CELLS_AT_ONCE):
        texts, names = signal.embeddings.items[catalog.cell_items[cells]], signal.names[tags[cells]]
        cosines = np.einsum("cd,cd->c", texts, names) / matrices.WHOLE_LENGTH**2
        lifts.append(np.where(cosines, _LIFT_A_COSINE * (cosines - _FITTING_COSINE), 0))
    return np.concatenate(lifts)


def _voters(cosines: csr_array) -> csr_array:
    """[item, item]: weights that sum to the neighbours' effective number.

    In that the far ones count for little.
    """
    weights = cosines.power(2)
    squares = np.maximum(weights.power(2).sum(axis=1), 1e-30)
    return matrices.scaled(weights, rows=weights.sum(axis=1) / squares)


def _among_neighbours(trusts: csr_array, nearest: csr_array) -> Doubles:
    """`trusts` is [item, tag], and counts each cell from 0 to 1."""
    from taglore.kernels.cooccurrence import add_votes

    n_voters, has_say = nearest.sum(axis=1), nearest.sum(axis=0)
    says, sizes = trusts.T @ has_say.astype(np.float64), np.diff(trusts.indptr)
    seen, scratch = np.zeros(trusts.nnz, np.float32), np.zeros(trusts.shape[1], np.float32)
    add_votes(_rows(nearest, np.float32), _rows(trusts, np.float32), scratch, seen)
    own = has_say.astype(np.float64).repeat(sizes)
    usual = (says[trusts.indices] - own * trusts.data) / np.maximum(has_say.sum() - own, 1e-6)
    return np.log((seen + _DOUBT) / (n_voters.repeat(sizes) * usual.clip(0, 1) + _DOUBT))


def _beside_other_tags(catalog: Catalog, trusts: csr_array, is_leading: Mask) -> Doubles:
    """The mean over the item's other tags, of the lift among the other items that have each."""
    from taglore.kernels.cooccurrence import add_log_lifts

    usual = trusts.sum(axis=0).astype(np.float64) / np.count_nonzero(catalog.item_sizes)
    sums, scratch = np.zeros(trusts.nnz), np.zeros(len(usual))
    # Only its leading tags speak, or the work would be quadratic in an item's tags.
    speaking = trusts.copy()
    speaking.data *= is_leading
    by_tag = speaking.T.tocsr()
    by_tag.eliminate_zeros()
    add_log_lifts(_rows(trusts), _rows(by_tag), usual, _DOUBT, scratch, sums)
    return sums / (speaking.sum(axis=1)[catalog.cell_items] - speaking.data + _DOUBT / 2)


def _rows(
    matrix: csr_array, dtype: type = np.float64
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    starts, columns = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
    return starts, columns, matrix.data.astype(dtype)
