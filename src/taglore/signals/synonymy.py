"""Whether two tags mean the same: by spelling, meaning, context, and who uses which."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations

import numpy as np
import polars as pl
import scipy
from rapidfuzz import process
from rapidfuzz.distance import OSA
from scipy import sparse
from scipy.sparse import csr_array

from taglore.answers.vocabulary import Match
from taglore.data import matrices, spelling, verdicts
from taglore.data.catalog import Catalog
from taglore.data.matrices import Positions, slices
from taglore.data.sparse_rows import strongest
from taglore.data.spelling import Name, name_of
from taglore.ranking.scorer import Reason
from taglore.signals.tag_meaning import TagMeaning

# For each relation of two names: its log odds, and the weights of meaning and of context.
# Lists of synonyms are for testing only, so these were set by reading pairs from four collections.
_ODDS = {
    spelling.WRITTEN: (5, 0, 3),
    spelling.PLURAL: (3.6, 2, 4),
    spelling.REGIONAL: (3.4, 2, 4),
    spelling.ORDER: (1.2, 2, 4),
    spelling.FILLER: (1.8, 2, 4),
    spelling.TYPO: (0, 3, 4),
    spelling.FORM: (-1.6, 7, 4),
    spelling.INITIALS: (-0.6, 3, 7),
    spelling.CLIPPED: (-1.7, 9, 4),
    None: (-3, 9, 4),
    spelling.NARROWER: (-5, 6, 3),
    spelling.DIFFERENT: (-7, 4, 2),
}
_USUAL_MEANING, _USUAL_CONTEXT, _HALF_EVIDENCE = 0.55, 0.25, 5  # the last in items
_SIBLINGS, _TOGETHER, _UNREAD, _MISTYPED, _BOTH_PLURAL, _LETTERS = -2, -3, -1.5, 2.2, 3, 2
_EMPTY_FROM, _SHORTEST_SLIP = 0.005, 6  # the share of all names that have the word; letters
_NEAREST = 0.45  # the score of a pair that is near in every way, though its odds are nil
_N_CANDIDATES, _MOST_COMPARED, _MOST_ALIKE = 25, 5000, 12
_MOST_CONTEXTS, _CONTEXTS_A_TAG, _TAGS_AT_ONCE = 2000, 100, 500


class Synonymy:
    def __init__(self, catalog: Catalog, meaning: TagMeaning | None) -> None:
        self._catalog, self._meaning, self._tags = catalog, meaning, catalog.data.tags
        self._sizes = np.diff(catalog.tag_items.indptr)  # in items

    def of(self, tag: int) -> list[Match]:
        """The likeliest first."""
        name, rows = self.names[tag], np.array([tag])
        by_letters = process.extract(
            name.key, self._keys, scorer=OSA.normalized_similarity, limit=_N_CANDIDATES
        )
        found = {*self.by_key[name.key], *(code for *_, code in by_letters)}
        context = (self._contexts @ self._contexts[rows].T).toarray().ravel()
        for scores in context, *(self._meaning.cosines(rows) if self._meaning else ()):
            best = np.argsort(-scores, kind="stable")[: 2 * _N_CANDIDATES]
            found.update(best[scores[best] > 0].tolist())
        return self._matches([(tag, other) for other in sorted(found - {tag})])

    @cached_property
    def likely(self) -> list[Match]:
        """All the pairs that are more likely than not, the likeliest first."""
        groups = (sorted(tags, key=self._rank)[:_MOST_ALIKE] for tags in self.by_key.values())
        pairs = {pair for tags in groups for pair in combinations(sorted(tags), 2)}
        pairs |= {(min(pair), max(pair)) for pair in self._near_pairs() if pair[0] != pair[1]}
        return [match for match in self._matches(sorted(pairs)) if match.score > 1 / 2]

    def merges(self, least: float) -> list[Match]:
        """Each `tag` that would go, with an `other` that people use more and that stays."""
        by_tag: dict[int, list[Match]] = {}
        for match in (one for one in self.likely if one.score >= least):
            kept, lost = sorted((match.tag, match.other), key=self._rank)
            by_tag.setdefault(lost, []).append(match._replace(tag=lost, other=kept))
        found: dict[int, Match] = {}
        for tag in sorted(by_tag, key=self._rank):
            if staying := [match for match in by_tag[tag] if match.other not in found]:
                found[tag] = staying[0]
        return [*found.values()]

    @cached_property
    def names(self) -> list[Name]:
        return [*map(name_of, self._tags.listed)]

    def _rank(self, tag: int) -> tuple[float, ...]:
        return -self._catalog.tag_uses[tag], len(self._tags.listed[tag]), tag

    def _near_pairs(self) -> Iterator[tuple[int, int]]:
        """Among the most used tags, those near enough in any one way to be worth scoring."""
        tags = np.argsort(-self._catalog.tag_sizes, kind="stable")[:_MOST_COMPARED]
        keys, contexts = [self._keys[tag] for tag in tags], self._contexts[tags].T.tocsr()
        initials = np.array([key[:1] for key in keys])
        by_words: dict[tuple[str, ...], int] = {}
        for tag in tags.tolist():
            yield tag, by_words.setdefault(tuple(sorted(self.names[tag].stems)), tag)
        for places in slices(np.arange(len(tags)), _TAGS_AT_ONCE):
            own = [keys[place] for place in places]
            is_near = process.cdist(own, keys, scorer=OSA.distance, score_cutoff=1) <= 1
            is_near |= (self._contexts[tags[places]] @ contexts).toarray() > 1 / 3
            is_near &= initials[places, None] == initials
            if self._meaning:
                is_near |= self._meaning.cosines(tags[places])[:, tags] > _USUAL_MEANING + 0.1
            rows, columns = np.nonzero(is_near)
            yield from zip(tags[places[rows]].tolist(), tags[columns].tolist(), strict=True)

    def _matches(self, pairs: list[tuple[int, int]]) -> list[Match]:
        if not (pairs := [pair for pair in pairs if frozenset(pair) not in self._rejected]):
            return []
        some, others = np.array(pairs).T
        contexts = self._contexts[some].multiply(self._contexts[others]).sum(axis=1)
        meanings = np.zeros(len(pairs), np.float32)
        if self._meaning:
            vectors = (self._meaning.vectors(tags) for tags in (some, others))
            meanings = np.einsum("pd,pd->p", *vectors) / matrices.WHOLE_LENGTH**2
        evidence = zip(
            pairs, meanings.tolist(), contexts.tolist(), self._together(some, others), strict=True
        )
        found = [self._match(*pair, *figures) for pair, *figures in evidence]
        return sorted(found, key=lambda match: -match.score)

    def _match(
        self, tag: int, other: int, meaning: float, context: float, together: float
    ) -> Match:
        one, two = self.names[tag], self.names[other]
        kind = self._relation(one, two)
        odds, of_meaning, of_context = _ODDS[kind]
        n_items = min(self._sizes[tag], self._sizes[other])
        # A rare tag shares the context of whatever is on its one item, which clears only a typo.
        evidence = 1 if kind == spelling.TYPO else n_items / (n_items + _HALF_EVIDENCE)
        odds += of_context * evidence * (context - _USUAL_CONTEXT)
        if meaning:
            odds += of_meaning * (meaning - _USUAL_MEANING)
        elif kind in (None, spelling.CLIPPED):  # nothing else tells java from javascript
            odds += _UNREAD
        if kind == spelling.CLIPPED and one.words != one.singulars and two.words != two.singulars:
            odds += _BOTH_PLURAL
        if kind in (None, spelling.NARROWER):
            odds += _LETTERS * (OSA.normalized_similarity(one.key, two.key) - 1 / 3)
            odds += _SIBLINGS * (kind is None and bool(set(one.stems) & set(two.stems)))
        if _ODDS[kind][0] <= 0:
            odds += _TOGETHER * max(together - self._usually_together, 0)
        if kind == spelling.TYPO:
            odds += _MISTYPED if self._is_mistyped(tag, other) else -2
        reasons = [Reason("spelling", None, f"differs by {kind}")] * (_ODDS[kind][0] > -2)
        reasons += [Reason("meaning", None, "similar in meaning")] * (meaning > _USUAL_MEANING)
        reasons += [Reason("context", None, "goes with the same tags")] * (context > _USUAL_CONTEXT)
        # Among unlikely pairs, the nearer in every way is still the better guess.
        letters = OSA.normalized_similarity(one.key, two.key)
        nearness = (2 * max(meaning, 0) + context + letters) / 4
        score = 1 - (1 - float(scipy.special.expit(odds))) * (1 - _NEAREST * nearness)
        return Match(score, tag, other, reasons)

    def _relation(self, one: Name, two: Name) -> str | None:
        """That of the spelling, where the collection's other names do not contradict it."""
        kind = spelling.relation(one, two)
        short, long = sorted((one, two), key=lambda name: len("".join(name.stems)))
        if kind == spelling.FILLER:  # "music" is one among artists, but not among programs
            is_empty = self._n_names[long.stems[-1]] >= _EMPTY_FROM * len(self.names)
            return kind if is_empty else spelling.NARROWER
        if kind == spelling.CLIPPED:  # bluesrock is not blues
            start, whole = ("".join(words) for words in spelling.differing_words(short, long))
            rest = whole.removeprefix(start)
            return spelling.NARROWER if len(rest) > 3 and self._n_names[rest] else kind
        return kind

    def _is_mistyped(self, tag: int, other: int) -> bool:
        """A slip is far rarer than the word, and no other tag has it."""
        common, rare = sorted((tag, other), key=self._rank)
        slip, _ = spelling.differing_words(self.names[rare], self.names[common])
        uses = self._catalog.tag_uses
        is_alone = any(self._n_names[word] == 1 for word in slip)
        return uses[common] >= 3 * uses[rare] and is_alone and len("".join(slip)) >= _SHORTEST_SLIP

    def _together(self, some: Positions, others: Positions) -> list[float]:
        """The share of the rarer tag's posts with both. One person needs one word for a thing."""
        if (posts := self._posts) is None:
            return [0.0] * len(some)
        sizes = np.diff(posts.indptr)
        both = np.concatenate(
            [
                posts[a].multiply(posts[b]).sum(axis=1)
                for a, b in zip(slices(some, 5000), slices(others, 5000), strict=True)
            ]
        )
        return (both / (np.minimum(sizes[some], sizes[others]) + 1)).tolist()

    @cached_property
    def _usually_together(self) -> float:
        """On some sites people give every spelling that they can think of."""
        groups = (sorted(tags, key=self._rank) for tags in self.by_key.values() if len(tags) > 1)
        pairs = np.array([tags[:2] for tags in groups], np.intp).reshape(-1, 2)
        if len(pairs) < _N_CANDIDATES:
            return 0
        return float(np.quantile(self._together(*pairs.T), 0.9))

    @cached_property
    def _posts(self) -> csr_array | None:
        """[tag, post]; or None where the rows are sums over many people."""
        taggings = self._catalog.data.taggings
        if "count" in taggings and "user" not in taggings:
            return None
        post = pl.struct(pl.col("^(item|user)$")).rank("dense") - 1
        cells = taggings.select("tag", post=post).unique()
        places = cells["tag"].to_numpy(), cells["post"].to_numpy()
        shape = len(self._tags), len(taggings)
        return csr_array((np.ones(len(cells), np.float32), places), shape=shape)

    @cached_property
    def _contexts(self) -> csr_array:
        """[tag, common tag]: how much more often than by chance they meet, in unit rows."""
        marks, sizes = self._catalog.tag_marks, self._sizes
        common = np.argsort(-sizes * ~self._catalog.is_personal, kind="stable")[:_MOST_CONTEXTS]
        by_tag, of_common = marks.T.tocsr(), marks[:, common]
        # An item with many tags meets more of them.
        reach, shares = by_tag @ marks.sum(axis=1), sizes[common] / max(marks.nnz, 1)
        blocks = []
        for tags in slices(np.arange(len(sizes)), 4 * _TAGS_AT_ONCE):
            met = csr_array(by_tag[tags] @ of_common)
            rows = np.repeat(tags, np.diff(met.indptr))
            lifts = np.log((met.data + 0.5) / (reach[rows] * shares[met.indices] + 0.5))
            lifts[rows == common[met.indices]] = 0
            met.data = (np.sqrt(met.data) * lifts.clip(0)).astype(np.float32)
            blocks.append(strongest(met, _CONTEXTS_A_TAG))
        return matrices.unit_rows(csr_array(sparse.vstack(blocks, format="csr")))

    @cached_property
    def _keys(self) -> list[str]:
        return [name.key for name in self.names]

    @cached_property
    def by_key(self) -> dict[str, list[int]]:
        groups: dict[str, list[int]] = {}
        for tag, key in enumerate(self._keys):
            groups.setdefault(key, []).append(tag)
        return groups

    @cached_property
    def _n_names(self) -> Counter[str]:
        return Counter(word for name in self.names for word in set(name.stems))

    @cached_property
    def _rejected(self) -> set[frozenset[int]]:
        pairs = self._catalog.decided_tags(verdicts.MERGE, verdicts.REJECT)
        return set(map(frozenset, pairs))
