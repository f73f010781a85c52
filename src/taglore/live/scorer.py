"""A trained scorer, extended to the users, items and tags that came after its training."""

from dataclasses import replace

import numpy as np

from taglore.data import terms
from taglore.data.matrices import Positions, Scores
from taglore.live.catalog import LiveCatalog
from taglore.live.matching import ChangedItems, draft_of
from taglore.ranking.rank import top_n
from taglore.ranking.scorer import ALL, NONE, Batch, Candidates, Query, Reason, Reasons, Scorer

_LATEST_CLICKS, _N_NEIGHBOURS, _N_STAND_INS = 5, 10, 2
_BELOW_THE_BEST, _LEAST_FOR_A_MATCH = 0.95, 0.5  # the score of an item that has all that was asked
_UNRELATED = 0.15  # a cosine


class LiveScorer(Scorer):
    """A changed item scores by the tags or words asked for, and a new one by its neighbours too."""

    def __init__(
        self,
        task: str,
        trained: Scorer,
        similar: Scorer | None,
        catalog: LiveCatalog,
        changed: ChangedItems,
    ) -> None:
        self._task, self._trained, self._similar = task, trained, similar
        self._catalog, self._changed = catalog, changed
        self._n_items, self._n_tags = (
            len(catalog.trained.data.items),
            len(catalog.trained.data.tags),
        )
        self.batch_size, self.reads_text = trained.batch_size, trained.reads_text
        if trained.rankable is not None:
            self.rankable = np.union1d(trained.rankable, catalog.changed)

    def candidates(self, query: Query) -> Positions | None:
        return (
            None
            if len(self._catalog.changed)
            else self._trained.candidates(query.cached(self._known))
        )

    def score(self, batch: Batch, candidates: Candidates) -> Scores:
        known, changed = [query.cached(self._known) for query in batch], self._catalog.changed
        if not len(changed):
            return self._trained.score(Batch(known), candidates)
        scores = np.zeros((len(batch), len(self._catalog.data.items)), np.float32)
        if places := [place for place, query in enumerate(known) if _says_something(query)]:
            scores[places, : self._n_items] = self._trained.score(
                Batch(known[p] for p in places), ALL
            )
        for row, query in zip(scores, batch, strict=True):
            row[query.seen] = 0
            if self._task != "best":  # which is by the choices of a tag's fans
                self._add_changed(row, self._with_history(query))
        return scores[:, candidates]

    def score_chains(self, query: Query, candidates: Candidates) -> Scores:
        return self._trained.score_chains(query.cached(self._known), candidates)

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        known, old = query.cached(self._known), answers[answers < self._n_items]
        given = self._trained.reasons(known, old) if _says_something(known) and len(old) else []
        found = dict(zip(old.tolist(), given, strict=False))
        for new, stand_ins in self._replaced(self._with_history(query)).items():
            meant = Reason("item", *self._catalog.named(new))
            names = {self._catalog.named(item)[0] for item in stand_ins.tolist()}
            found = {
                item: [meant if one.kind == "item" and one.id in names else one for one in own]
                for item, own in found.items()
            } | {item: [meant] for item in stand_ins.tolist()}
        for item in np.intersect1d(answers, self._catalog.changed).tolist():
            found[item] = found.get(item) or self._reasons_of_changed(query, item)
        return [list(dict.fromkeys(found.get(item, []))) for item in answers.tolist()]

    def _with_history(self, query: Query) -> Query:
        if self._task != "recommend" or query.user is None:
            return query
        liked = self._catalog.history(query.user)
        new = np.setdiff1d(liked, self._catalog.trained_items_of(query.user))
        recent = np.append(liked[-_LATEST_CLICKS:], query.recent)
        return replace(query, items=np.union1d(query.items, new), recent=recent)

    def _known(self, query: Query) -> Query:
        """The nearest query in the names that were trained on."""
        query, user = self._with_history(query), query.user
        if self._task == "similar" and query.item is not None and query.item >= self._n_items:
            query = self._as_draft(query.item, self._trained)
        replaced = self._replaced(query)
        items, recent = (
            np.concatenate(
                [NONE, *(replaced.get(item, np.array([item])) for item in given.tolist())]
            )
            for given in (query.items, query.recent)
        )
        return replace(
            query,
            items=np.unique(items),
            recent=recent,
            tags=query.tags[query.tags < self._n_tags],
            user=user if user is not None and len(self._catalog.trained_items_of(user)) else None,
            seen=query.seen[query.seen < self._n_items],
        )

    def _as_draft(self, item: int, scorer: Scorer) -> Query:
        tags, text = self._changed.tags_of(item), draft_of(self._catalog, item) * scorer.reads_text
        return Query(tags=tags[tags < self._n_tags], text=text or None)

    def _replaced(self, query: Query) -> dict[int, Positions]:
        """The trained items that stand in for each new one that someone likes."""
        new = (
            query.items[query.items >= self._n_items].tolist() if self._task == "recommend" else []
        )
        known = self._changed.stand_ins
        for item in (item for item in new if item not in known):
            draft = self._similar and self._as_draft(item, self._similar)
            scores = np.zeros(0, np.float32)
            if self._similar and draft and _says_something(draft):
                scores = self._similar.score(Batch([draft]), ALL)[0]
            known[item] = top_n(scores, _N_STAND_INS, scores > 0, scores)[::-1]
        return {item: known[item] for item in new}

    def _add_changed(self, scores: Scores, query: Query) -> None:
        changed = self._catalog.changed
        nearest = top_n(scores, _N_NEIGHBOURS, scores > 0, self._catalog.popularity)
        level = max(_BELOW_THE_BEST * float(scores.max()), _LEAST_FOR_A_MATCH)
        own = level * self._share_matched(query) ** 2
        if self._task == "similar" and (query.text or query.item is not None):
            source = terms.as_string(query.text or "") or self._changed.document(query.item or 0)
            own = np.maximum(own, _beyond_chance(self._changed.cosines([source])[0]))
        if changed[-1] >= self._n_items:
            liked = (query.recent if len(query.recent) else query.items)[-_LATEST_CLICKS:]
            others = np.append(nearest, liked if self._task == "recommend" else NONE)
            weights = np.append(scores[nearest], np.full(len(others) - len(nearest), level))
            if len(others):
                cosines = self._changed.cosines([*map(self._changed.document, others.tolist())])
                by_others = (weights[:, None] * np.sqrt(_beyond_chance(cosines))).max(axis=0)
                own = np.maximum(own, by_others * (changed >= self._n_items))
        for stand_ins in self._replaced(query).values():
            scores[stand_ins] = np.maximum(scores[stand_ins], level)
        scores[changed] = np.maximum(scores[changed], own.clip(0, 1))

    def _share_matched(self, query: Query) -> np.ndarray:
        """Of the query's tags, and of its words if it was typed."""
        marks = (
            list(self._changed.have_tags(query.tags))
            if self._task == "search" or not query.text
            else []
        )
        if self._task == "search" and query.text:
            marks += list(self._changed.have_words(terms.as_string(query.text))[1])
        return np.mean(marks, axis=0) if marks else np.zeros(len(self._catalog.changed))

    def _reasons_of_changed(self, query: Query, item: int) -> list[Reason]:
        asked = np.concatenate([query.tags, *map(self._changed.tags_of, query.items.tolist())])
        shared = np.intersect1d(asked, self._changed.tags_of(item))[:3]
        reasons = [
            Reason("tag", name, name) for name in self._catalog.data.tags.names.gather(shared)
        ]
        if self._task == "search" and query.text:
            words, marks = self._changed.have_words(terms.as_string(query.text))
            place = self._catalog.changed.searchsorted(item)
            reasons += [
                Reason("word", None, w) for w, own in zip(words, marks, strict=True) if own[place]
            ]
        return reasons or [Reason("new", None, "new, and alike in tags or words")]


def _says_something(query: Query) -> bool:
    return bool(len(query.items) or len(query.tags) or query.text or query.user is not None)


def _beyond_chance(cosines: Scores) -> Scores:
    return cosines * (cosines > _UNRELATED)
