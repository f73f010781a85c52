"""Telling personal and status tags, such as "to-read" and "seen live", from subjects.

The name raises the doubt, and the data may clear it: a subject's items have other tags in common.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.data import matrices

_DONE = (
    "read|watch(?:ed)?|seen?|buy|bought|listen(?:ed)?|play(?:ed)?|tr(?:y|ied)|print|download|get"
)
_LATER = f"{_DONE}|re_?read|do|check(?:_?out)?|review|sort|blog|visit|finish|explore|tag|cite|make"
_SURE = rf"""(?x) ^(?:
    (?:.*_)? (?:want|need|have|own|yet|books?|movies?|films?|things|stuff|bands?|artists?)
        _?(?:to|2)_?(?:be_)?(?:{_LATER}) (?:_.*)?
    | (?:to|2|must|should|will|might)_?(?:be_)?(?:{_LATER}|reads) (?:_.*)?
    | (?:{_DONE})_?(?:it_)?
        (?:later|next|again|soon|live|them_live|in_concert|(?:in_)?\d{{4}}) (?:_.*)?
    | (?:currently|now|already|not|never|un|re|half|partly|have)
        _?(?:{_DONE}|reading|finished|sorted|tagged|filed|categori[sz]ed)
    | (?:.*_)? (?:favou?rite?s?|faves?|favs?|favoritos?|favoris|tbr|dnf|owned) (?:_.*)?
    | (?:.*_)? (?:wish|watch)_?list (?:_.*)?
    | (?:.*_)? (?:seen_live|reading_list|netflix_queue|book_?shelf|did_?n[o_]?t_finish) (?:_.*)?
    | (?:.*_)? i_(?:own|have|like|love|want|ve|need|saw) (?:_.*)?
    | (?:my|own)_(?:own_)?(?:it|books?|library|collection|music|stuff|shelf|top.*|list.*|papers?)
    | (?:[1-5]|one|two|three|four|five)_?(?:of_\d+_)?stars? (?:_.*)?
    | \d{{4}}_(?:reads?|books?|reading.*) | (?:books?_)?read_(?:in_)?\d{{4}}
    | (?:finished|done|started|stopped)_(?:reading|watching) | up_next | next_up | unowned
    | (?:via|for|system)_?:.*
    | no_?tags? | bookmarks?_(?:bar|toolbar|menu) | imported | (?:un)?read | seen | watched
    )$"""
_OPINIONS = r"""(?x) ^(?:
    (?:fucking_|very_|so_)?(?:awesome|amazing|brilliant|fantastic|excellent|interesting|great|nice)
    | (?:good|great|cool)_stuff | (?:the_)?best | perfect | useful | loved | liked | <3 | \*+ | mine
    | love_(?:it|at_first.*) | on_hold | maybe | starred | inbox | later | wip | drafts?
    )$"""
_OF_A_COPY = r"""(?x) ^(?:
    (?:on_my|in_my)_.* | own | have | default | (?:un)?finished | completed | abandoned | borrowed
    | done | printed | downloaded | scanned | purchased | bought | pending | soon | next | yes | no
    | kindle(?:_.*)? | nook | kobo | calibre | (?:e|audio)_?books? | audible | pdf | epub | digital
    | (?:paper|hard)_?(?:back|cover|copy)s? | physical(?:_.*)? | library_books? | book_?club
    )$"""
_AMBIGUOUS = r"""(?x) ^(?:
    my_.* | misc(?:ellaneous)? | other | stuff | important | good | cool | audio | books? | library
    | dvd | vinyl | archived? | (?:good|great|best)_(?:books|reads)
    )$"""
_LIFT_OF_A_SUBJECT, _LIFT_OF_NO_SUBJECT = 12, 3
_FEWEST_TO_JUDGE = 5  # items
_RIFE = 0.03  # the share of all tags' weight, from which a collection is people's own shelves


def chances(names: pl.Series, weights: csr_array) -> NDArray[np.float32]:
    """For each tag. `weights` is [item, tag], in rows of unit length."""
    phrases = names.str.to_lowercase().str.replace_all(r"[\s_./'’-]+", "_").str.strip_chars("_!@#")
    patterns = _SURE, _OPINIONS, _OF_A_COPY, _AMBIGUOUS
    kinds = np.array([phrases.str.contains(one) for one in patterns], bool)
    found = np.zeros(len(names), np.float32)
    if weights.nnz and len(tags := np.flatnonzero(kinds.any(axis=0))):
        is_sure, is_opinion, is_of_a_copy, _ = kinds[:, tags]
        sizes, lifts = _coherence(weights, tags)
        is_judged, is_rife = sizes >= _FEWEST_TO_JUDGE, kinds[0][weights.indices].mean() >= _RIFE
        is_subject = is_judged & (lifts >= _LIFT_OF_A_SUBJECT)  # though a queue follows a taste
        is_scattered = is_judged & (lifts < _LIFT_OF_NO_SUBJECT)
        is_a_shelf = is_rife & (is_scattered | (is_of_a_copy & ~is_subject))
        cases = is_sure & ~is_subject, is_sure, is_opinion & ~is_subject, is_a_shelf
        found[tags] = np.select(cases, (0.97, 0.6, 0.8, 0.75))
    return found


def _coherence(
    weights: csr_array, tags: matrices.Positions
) -> tuple[NDArray[np.intp], matrices.Scores]:
    """Each tag's number of items, and their mean cosine by other tags over that of any two."""
    others = np.ones(weights.shape[1], np.float32)
    others[tags] = 0
    rows = matrices.scaled(weights, columns=others)
    rows.eliminate_zeros()
    rows = matrices.unit_rows(rows)
    has_others = np.diff(rows.indptr) > 0
    groups = matrices.scaled(csr_array(weights[:, tags].sign()), rows=has_others).T.tocsr()
    sizes, n_all = groups.sum(axis=1), has_others.sum()
    within = ((groups @ rows).power(2).sum(axis=1) - sizes) / np.maximum(sizes * (sizes - 1), 1)
    overall = (np.square(rows.sum(axis=0)).sum() - n_all) / max(n_all * (n_all - 1), 1)
    return sizes, within / max(overall, 1e-6)
