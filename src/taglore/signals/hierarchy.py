"""Which tag is broader than which: by paths, verdicts, the names' last words and subsumption."""

from functools import cached_property
from graphlib import TopologicalSorter

import numpy as np

from taglore.answers.vocabulary import Match
from taglore.data import spelling, verdicts
from taglore.data.catalog import Catalog
from taglore.data.matrices import WHOLE_LENGTH, Positions, row_of
from taglore.data.sparse_rows import rows_of
from taglore.ranking.scorer import Reason
from taglore.signals.synonymy import Synonymy
from taglore.signals.tag_meaning import TagMeaning

_UNSEEN_ITEMS = 2  # so that one shared item makes nothing certain
_BY_NAME, _BY_A_WORD = 0.8, 0.15  # for the last words of the child's name, and for others
_SHARE_TO_BEAR_OUT, _WITHIN_A_WORD = 0.25, 0.8
_LEAST_BY_MEANING, _IF_ALIKE, _N_CANDIDATES = 0.5, 0.3, 30


class Hierarchy:
    """A parent always comes later than its child in one order of all tags, so there is no cycle."""

    def __init__(self, catalog: Catalog, synonymy: Synonymy, meaning: TagMeaning | None) -> None:
        self._catalog, self._synonymy, self._meaning = catalog, synonymy, meaning
        self._sizes = np.diff(catalog.tag_items.indptr)

    def broader(self, tag: int) -> list[Match]:
        """The likeliest first."""
        others, n_shared = self._met(tag)
        is_later = self._places[others] > self._places[tag]
        best = np.argsort(-n_shared * is_later, kind="stable")[: min(_N_CANDIDATES, is_later.sum())]
        shared = dict(zip(others.tolist(), n_shared.tolist(), strict=True))
        key = self._synonymy.names[tag].key
        heads = (
            one
            for start in range(1, len(key) - 1)
            for one in self._synonymy.by_key.get(key[start:], ())
        )
        parents = {*others[best].tolist(), *heads, *self._catalog.tag_tree.parents.get(tag, ())}
        return self._matches([(tag, one, shared.get(one, 0)) for one in sorted(parents)])

    def narrower(self, tag: int) -> list[Match]:
        """Those of which `broader` lists it, with the same scores."""
        others, n_shared = self._met(tag)
        is_earlier = self._places[others] < self._places[tag]
        shares = is_earlier * n_shared / (self._sizes[others] + _UNSEEN_ITEMS)
        key = self._synonymy.names[tag].key
        named = (code for code, name in enumerate(self._synonymy.names) if name.key.endswith(key))
        best = others[np.argsort(-shares, kind="stable")[: 10 * _N_CANDIDATES]]
        children = {*best.tolist(), *named, *self._catalog.tag_tree.children.get(tag, ())}
        found = (
            one for child in sorted(children) for one in self.broader(child) if one.other == tag
        )
        return sorted(found, key=lambda match: (-match.score, -self._sizes[match.tag]))

    def _matches(self, triples: list[tuple[int, int, float]]) -> list[Match]:
        found = (self._match(*triple) for triple in triples if self._is_possible(*triple[:2]))
        return sorted((one for one in found if one.score > 0), key=lambda match: -match.score)

    def _is_possible(self, child: int, parent: int) -> bool:
        if (child, parent) in self._rejected or self._places[parent] <= self._places[child]:
            return False
        if parent in self._catalog.tag_tree.parents.get(child, ()):
            return True
        names, is_personal = self._synonymy.names, self._catalog.is_personal
        return names[child].key != names[parent].key and not is_personal[[child, parent]].any()

    def _match(self, child: int, parent: int, n_shared: float) -> Match:
        if why := self._catalog.tag_tree.parents.get(child, {}).get(parent):
            return Match(1.0, child, parent, [Reason("parent", None, why)])
        size, (one, two) = self._sizes[child], (self._synonymy.names[t] for t in (child, parent))
        # Subsumption, less what a common tag would have of any items.
        share, usual = n_shared / (size + _UNSEEN_ITEMS), self._sizes[parent] / self._n_items
        score = max(share - usual, 0) / max(1 - usual, 1e-6)
        # Two tags of one size that go together are partners.
        score *= 1 - (n_shared / self._sizes[parent]) ** 2
        if self._meaning:
            vectors = self._meaning.vectors(np.array([child, parent]))
            if cosine := float(vectors[0] @ vectors[1]) / WHOLE_LENGTH**2:
                score *= min(max(_LEAST_BY_MEANING + cosine, _LEAST_BY_MEANING / 2), 1)
        why = f"on {n_shared:,.0f} of its {size:,} items"
        reasons = [Reason("items", None, why)] if n_shared else []
        if spelling.ends_with(one, two):
            support = min((n_shared + 0.5) / (size + _UNSEEN_ITEMS) / _SHARE_TO_BEAR_OUT, 1)
            if two.stems[0] not in one.stems:  # the end of a word may be chance
                support *= _WITHIN_A_WORD * bool(n_shared)
            score = 1 - (1 - score) * (1 - _BY_NAME * support)
            reasons.insert(0, Reason("name", None, "ends its name"))
        elif spelling.denies(one, two):
            score = 0
        elif set(two.stems) < set(one.stems):
            score = 1 - (1 - score) * (1 - _BY_A_WORD)
        elif spelling.relation(one, two) not in (None, spelling.NARROWER, spelling.DIFFERENT):
            score *= _IF_ALIKE
        return Match(float(score), child, parent, reasons)

    def _met(self, tag: int) -> tuple[Positions, np.ndarray]:
        """The other tags of its items, and how many of them each is on."""
        items = row_of(self._catalog.tag_items, tag)[0]
        others, counts = np.unique(
            rows_of(self._catalog.tag_marks, items).columns, return_counts=True
        )
        return others[others != tag], counts[others != tag]

    @cached_property
    def _places(self) -> Positions:
        """By size, in which a parent by a path or a verdict counts as larger than its children."""
        sizes = self._sizes.astype(np.float64)
        for parent in TopologicalSorter(self._catalog.tag_tree.children).static_order():
            for child in self._catalog.tag_tree.children.get(parent, ()):
                sizes[parent] = max(sizes[parent], sizes[child] + 1e-3)
        return np.argsort(np.lexsort((self._catalog.tag_sizes, sizes)))

    @cached_property
    def _n_items(self) -> int:
        return int(np.count_nonzero(self._catalog.item_sizes))

    @cached_property
    def _rejected(self) -> set[tuple[int, ...]]:
        return set(self._catalog.decided_tags(verdicts.PARENT, verdicts.REJECT))
