"""A model and its journal, which answer together."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import polars as pl

from taglore.answers.proposals import check_names
from taglore.answers.question import unframed
from taglore.answers.results import Rows
from taglore.data import events, revising, verdicts
from taglore.data.events import Event
from taglore.data.tags import TagRules
from taglore.data.verdicts import Verdict
from taglore.errors import DataError, SettingError, UnsupportedJobError
from taglore.live.catalog import LiveCatalog, Pending
from taglore.live.matching import ChangedItems, Weighting
from taglore.live.scorer import LiveScorer
from taglore.lore import Lore, trained_of
from taglore.ranking.scorer import Scorer
from taglore.storage.journal import Journal
from taglore.tasks.trained import Trained

_RANKING_ITEMS = "similar", "search", "recommend", "best"
_LIVE_QUESTIONS = (*_RANKING_ITEMS, "doubtful", "find")


class LiveLore:
    def __init__(self, lore: Lore, journal: Journal) -> None:
        self._lore, self._trained, self._journal = lore, trained_of(lore), journal
        catalog, self._data = self._trained.catalog, self._trained.catalog.data
        self._position, self._pending = self._data.journals.get(journal.id, 0), Pending()
        self._weighting = Weighting(catalog, self._trained.history.config.listed_stop_words)
        self._lock = threading.Lock()
        self._answerer: _Answerer | None = None

    def ask(self, question: str, arguments: dict[str, Any]) -> Rows | pl.DataFrame:
        """The answer reflects every event that was acknowledged before the call, by any process."""
        if question == "verdicts":
            return verdicts.as_table(self.verdicts()).drop("was_added")
        if question == "proposals":
            return self._proposals(**arguments)
        answerer = self._caught_up() if question in _LIVE_QUESTIONS else None
        return unframed(getattr(Lore, question))(answerer or self._lore, **arguments)

    def record(self, given: Sequence[Event]) -> dict[str, int]:
        """Stores all of the events or none, and counts what became of them."""
        kept = []
        for number, event in enumerate(given):
            try:
                event = events.checked(event, self._data, self._trained.catalog.columns)
            except (DataError, SettingError) as error:
                raise DataError(f"events[{number}]: {error}") from None
            kept += [] if event.is_forgotten(self._data) else [event]
        n_stored = self._journal.append(kept) if kept else 0
        return {
            "stored": n_stored,
            "duplicates": len(kept) - n_stored,
            "forgotten": len(given) - len(kept),
        }

    def decide(self, given: Sequence[Verdict]) -> None:
        """Stores all of the verdicts, or none if one is unknown or contradicts another."""
        known, rules = self._decided()
        check_names(self._trained.catalog, given, known)
        verdicts.decided(known, rules, given)
        self._journal.append_verdicts(
            [one for one in given if not revising.is_forgotten(self._data, "item", one.item)]
        )

    def verdicts(self) -> list[Verdict]:
        """The model's, as the journal's later ones change them."""
        return self._decided()[0]

    def _decided(self) -> tuple[list[Verdict], TagRules]:
        new, _ = self._journal.verdicts_after(self._data.journals.get(self._journal.verdicts_id, 0))
        return verdicts.decided(
            verdicts.listed(self._data.verdicts), self._data.tag_rules, new, strict=False
        )

    def _proposals(self, n: int, **options: Any) -> pl.DataFrame:
        known, rules = self._decided()
        decided = {one.subject(rules) for one in known}
        rows = self._lore.proposals(n + len(known), **options)
        asked = rows.select("kind", "tag", "other", "item", verdict=pl.lit("")).rows()
        is_open = [Verdict(*row).subject(rules) not in decided for row in asked]
        rows = rows.filter(pl.Series(is_open, dtype=pl.Boolean)).head(n)
        return rows.with_columns(rank=pl.int_range(1, pl.len() + 1))

    def erase_forgotten(self) -> None:
        """For when `forget` was not told of the journal."""
        if self._data.forgotten:
            self._journal.erase(partial(revising.is_forgotten, self._data))

    def _caught_up(self) -> "_Answerer | None":
        with self._lock:
            new, position = self._journal.after(self._position)
            if new := [event for event in new if not event.is_forgotten(self._data)]:
                self._answerer = self._with(new, self._answerer)
            self._position = position
            return self._answerer

    def _with(self, new: list[Event], old: "_Answerer | None") -> "_Answerer":
        """Requests under way keep the old answerer."""
        trained = self._trained.catalog
        n_changes = sum(self._pending.add(event, trained) for event in new)
        attributes = events.with_attributes((old.catalog if old else trained).data.attributes, new)
        if old and not n_changes:
            catalog, changed = old.catalog, old.changed
        else:
            catalog = LiveCatalog(trained, self._pending)
            changed = ChangedItems(catalog, self._weighting)
        if attributes is not catalog.data.attributes:
            catalog = catalog.with_attributes(attributes)
        return _Answerer(self._trained, catalog, changed)


class _Answerer:
    def __init__(self, trained: Trained, catalog: LiveCatalog, changed: ChangedItems) -> None:
        self._trained, self._catalog, self.catalog, self.changed = (
            trained,
            catalog,
            catalog,
            changed,
        )

    def _scorer(self, task: str) -> Scorer:
        scorer, similar = self._trained.scorer(task), None
        if task not in _RANKING_ITEMS:
            return scorer
        with suppress(UnsupportedJobError):
            similar = self._trained.scorer("similar")
        return LiveScorer(task, scorer, similar, self.catalog, self.changed)
