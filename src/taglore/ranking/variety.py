"""Choosing among ranked items so that a list is varied: `max_per` and `diversity`."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from taglore.data import matrices, terms
from taglore.data.catalog import Catalog
from taglore.data.matrices import Mask, Positions, Scores, slices

_POOL = 100  # it does not depend on n, so that pages of one list agree


class Variety(NamedTuple):
    catalog: Catalog
    limits: list[tuple[Positions, int]]  # each item's group, or -1 for none; and the most of one
    diversity: float

    def chosen(self, items: Positions, scores: Scores, n: int) -> Positions:
        """The places of up to n of the items, which come best first.

        They are taken by maximal marginal relevance (Carbonell and Goldstein, 1998) from the best
        hundred, and when those run out from the next.
        """
        chosen, counts = list[int](), [Counter[int]() for _ in self.limits]
        for places in slices(np.arange(len(items)), _POOL):
            pool = items[places]
            if not (is_open := self._has_room(pool, counts)).any():
                continue
            gains, likeness = self._gains(scores[places]), self._likeness(pool)
            nearest = np.zeros(len(pool))
            while is_open.any():
                best = int(np.where(is_open, gains - self.diversity * nearest, -np.inf).argmax())
                chosen.append(places[best])
                if len(chosen) == n:
                    return np.array(chosen, np.intp)
                nearest, is_open[best] = np.maximum(nearest, likeness[best]), False
                for (groups, most), count in zip(self.limits, counts, strict=True):
                    count[group := groups[pool[best]]] += 1
                    if group >= 0 and count[group] == most:
                        is_open &= groups[pool] != group
        return np.array(chosen, np.intp)

    def _has_room(self, pool: Positions, counts: list[Counter[int]]) -> Mask:
        has_room = np.ones(len(pool), np.bool_)
        for (groups, most), count in zip(self.limits, counts, strict=True):
            has_room &= [group < 0 or count[group] < most for group in groups[pool].tolist()]
        return has_room

    def _gains(self, scores: Scores) -> Scores:
        """An item without evidence comes after every other, however unlike them it is."""
        spread = (scores - scores.min()) / max(np.ptp(scores), np.float32(1e-30))
        return (1 - self.diversity) * spread + 2 * (scores > 0)

    def _likeness(self, pool: Positions) -> Scores:
        """[item, item]: the highest of the cosines of their tags, their users and their titles."""
        if not self.diversity:
            return np.zeros((len(pool), len(pool)), np.float32)
        catalog = self.catalog
        words = terms.Bag.of(catalog.data.titles.gather(pool).fill_null("")).counts
        features = (
            catalog.tag_weights[pool],
            matrices.unit_rows(catalog.audience[pool]),
            matrices.tf_idf(words, matrices.rarity(words)),
        )
        return np.max([(rows @ rows.T).toarray() for rows in features], axis=0)
