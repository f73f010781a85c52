"""`fit`, `load`, and the questions that a trained collection answers."""

import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from types import MappingProxyType
from typing import Any, Literal

import polars as pl

from taglore import _checks
from taglore.answers import audit, best, explain, items, proposals, suggest, vocabulary
from taglore.answers.proposals import check_names
from taglore.answers.question import Names, OnUnknown, is_strict, one_or_many, question, zipped
from taglore.answers.related import answer_related
from taglore.data import events, needs, revising, verdicts
from taglore.data.catalog import Catalog
from taglore.data.encoded import Encoded
from taglore.data.folksonomy import Folksonomy, wrap
from taglore.data.frames import as_frame
from taglore.data.lineage import Lineage
from taglore.data.report import counted
from taglore.data.vocabulary import as_name
from taglore.errors import SettingError, UnsupportedJobError
from taglore.models import CPFSM, ITM, LabeledLDA
from taglore.models.itm.topic_model import TopicModel
from taglore.models.model import fitted
from taglore.ranking.scorer import Scorer
from taglore.runtime.checkpoint import NO_CHECKPOINT, Checkpoint
from taglore.runtime.progress import log
from taglore.runtime.runtime import Runtime
from taglore.scanning.scan import rows_here
from taglore.storage import archive, saving
from taglore.storage.journal import Journal
from taglore.storage.migrations import migrated
from taglore.tasks import TASKS, task_named
from taglore.tasks.config import checked_config
from taglore.tasks.rowless import trained_without_rows
from taglore.tasks.trained import Trained, unmet_needs, wanted_tasks


class Lore:
    """What was learned from a collection. `fit` and `load` make one."""

    def __init__(self, trained: Trained, checkpoint: Checkpoint = NO_CHECKPOINT) -> None:
        self._trained, self._catalog, self._checkpoint = trained, trained.catalog, checkpoint
        self._file: saving.Versions = {}  # as last loaded or saved; its revisions share this dict
        self._is_revision = False

    @property
    def data(self) -> Folksonomy:
        """The rows that it was trained on."""
        self._catalog.data.check_rows("This needs")
        return wrap(self._catalog.data)

    @property
    def models(self) -> Mapping[str, Any]:
        """The published models inside, by lower-case name."""
        return MappingProxyType(self._trained.models)

    # Every task's questions are added below. These lines are for editors and type checkers.
    similar, search, recommend = items.similar, items.search, items.recommend
    best, audit, doubtful = best.best, audit.audit, audit.doubtful
    suggest, missing = suggest.suggest, suggest.missing
    explain, snippet, proposals = explain.explain, explain.snippet, proposals.proposals
    synonyms, broader, narrower = vocabulary.synonyms, vocabulary.broader, vocabulary.narrower

    @question("query rank tag share tags items titles")
    def senses(self, tag: Names, *, n: int = 10, on_unknown: OnUnknown = "raise") -> pl.DataFrame:
        """The distinct meanings of a tag, the commonest first.

        Returns:
            `query`, `rank`, `tag`, the sense's `share` of the tag's uses, and up to `n` of its
            companion `tags`, and of its typical `items` with their `titles`. Under "fallback" an
            unknown tag has no rows.
        """
        for model in self.models.values():
            if isinstance(model, TopicModel):
                return model.senses(tag, n=n, on_unknown=on_unknown)
        raise self._trained.unsupported("senses")

    @question("query rank tag related correlation prior basis")
    def related_tags(
        self, tag: Names, *, n: int = 10, on_unknown: OnUnknown = "raise"
    ) -> pl.DataFrame:
        """The tags that the same users care for.

        Returns:
            `query`, `rank`, `tag`, the `related` tag, the `correlation` that CPFSM learned, as far
            as the evidence bears it out, the `prior` one that it began with, and `basis`.
            That is "model", or "prior" for a tag that
            was not correlated, whose rows go by the cosine of the two tags' items.
        """
        needs.TAGGINGS.check(self._catalog, "Related tags need")
        model, is_blend = self.models.get("cpfsm"), bool(self._trained.tasks)
        known = fitted(model).correlations if isinstance(model, CPFSM) else None
        return answer_related(self._catalog, known, tag, n, on_unknown, shrunk=is_blend)

    @question("query rank item title")
    def find(self, text: Names, *, n: int = 10) -> pl.DataFrame:
        """Items by title, the best match first: `query`, `rank`, `item` and `title`."""
        data, rows = self._catalog.data, []
        for number, given in enumerate(zipped(text=one_or_many(text), n=one_or_many(n))):
            count = _checks.whole_number("n", given["n"], least=1)
            found = self._catalog.title_index.search(as_name(given["text"]), count)
            rows += [(number, rank, code) for rank, code in enumerate(found, start=1)]
        frame = pl.DataFrame(rows, {"query": int, "rank": int, "item": pl.UInt32}, orient="row")
        return data.decode(frame.with_columns(data.titles.gather(frame["item"])))

    @question("topic share tags items titles")
    def topics(self, n: int = 10) -> pl.DataFrame:
        """A row a topic: its `share` of the whole, and its top `tags`, `items` and `titles`."""
        return self._trained.topic_model().topics(n)

    @question("topic kind rank term score")
    def topic_terms(self, n: int = 10) -> pl.DataFrame:
        """Each topic's likeliest tags, and words if it has any, with their probabilities.

        Returns:
            `topic`, the `kind` ("tag" or "word"), `rank`, the `term`, and its `score`.
        """
        return self._trained.topic_model().topic_terms(n)

    @question("query rank tag word score")
    def top_words(self, tag: Names, *, n: int = 10) -> pl.DataFrame:
        """A tag's likeliest words under Labeled LDA: `query`, `rank`, `tag`, `word` and `score`."""
        if not isinstance(model := self.models.get("labeledlda"), LabeledLDA):
            needs.TAGGED_TEXTS.check(self._catalog, "A tag's words need")
            raise UnsupportedJobError("A tag's words need LabeledLDA, or the job explain.")
        return model.top_words(tag, n=n)

    @question("topic interest share tags")
    def interests(self, n: int = 10) -> pl.DataFrame:
        """How each interest words each topic: its `share` of the topic, and its top `tags`."""
        if need := unmet_needs(self._catalog)["interests"]:
            raise UnsupportedJobError(f"Interests need {need}.")
        if not isinstance(model := self._trained.topic_model(), ITM):
            raise UnsupportedJobError(
                f"{type(model).__name__} has no interests; fit the default model, ITM or HDPITM."
            )
        return model.interests(n)

    @question("job part weight metric score signal verdict")
    def report(self) -> pl.DataFrame:
        """For each job: the held-out `score` of the blend, its parts and a baseline, and `weight`s.

        `signal` is the part's id in `fit`'s `weights`. `verdict` is the job's: "good", "rough" or
        "too little data to tell". Scores are null where too few examples could be held out.
        """
        rows = [row for task in self._trained.tasks.values() for row in task.report()]
        schema = {"job": str, "part": str, "weight": float, "metric": str, "score": float}
        return pl.DataFrame(rows, schema=schema | {"signal": str, "verdict": str}, orient="row")

    def update(
        self,
        data: Folksonomy | None = None,
        *,
        mode: Literal["replace", "add"] = "replace",
        journal: str | os.PathLike[str] | None = None,
        refit: bool = False,
        threads: int | None = None,
        progress: bool | None = None,
        cluster: Any = None,
        checkpoint: str | os.PathLike[str] | None = None,
        resume: bool = False,
        memory_limit: int | str | None = None,
    ) -> "Lore":
        """A new `Lore` for the collection as it is now. Its models start from this one's.

        The settings that the first data was read with still hold, and what was forgotten stays so.

        Args:
            mode: "replace" takes a full export, so that deleted rows go; "add" takes new rows.
            journal: a server's journal, whose new events and verdicts are added, after any `data`.
            refit: train from the start, and learn the weights again. That is done anyway once the
                data has grown by half or shrunk by a third, or if most of it has changed.
            threads, progress, cluster, checkpoint, resume, memory_limit: as for `fit`.
        """
        _checks.one_of("mode", mode, ("replace", "add"))
        _checks.one_of("refit", refit, (True, False))
        if data is None and journal is None:
            raise SettingError("Give the data to update from, a journal, or both.")
        runtime, new = Runtime(threads, progress), self._catalog.data
        if new.marginals and (data is None or mode == "add"):
            raise UnsupportedJobError(
                "This model lacks its rows, so an update needs all of the data, in the mode "
                '"replace". It then trains from the start.'
            )
        if data is not None:
            new = revising.revised(new, rows_here(data, "An update"), adding=mode == "add")
        if journal is not None:
            new = _with_events(new, journal)
        return self._revised(new, runtime, cluster, checkpoint, resume, memory_limit, refit=refit)

    def forget(
        self,
        *,
        users: Names | None = None,
        items: Names | None = None,
        journal: str | os.PathLike[str] | None = None,
        on_unknown: OnUnknown = "raise",
        threads: int | None = None,
        progress: bool | None = None,
    ) -> "Lore":
        """A new `Lore` without some users' and items' rows, which later updates leave out too.

        Args:
            journal: a server's journal, from which their events are erased at once.
            on_unknown: with "fallback", an id that has no rows yet is kept out from now on.
        """
        if users is None and items is None:
            raise SettingError("Give the users or the items to forget.")
        self._catalog.data.check_rows("Forgetting needs")
        runtime, given = Runtime(threads, progress), {"user": users, "item": items}
        with ExitStack() as stack:
            opened = None if journal is None else stack.enter_context(closing(Journal(journal)))
            strict = is_strict(on_unknown)
            names = {c: _to_forget(self._catalog, opened, c, given[c], strict) for c in given}
            data = revising.without(self._catalog.data, names)
            lore = self._revised(data, runtime, refit=False)
            if opened:
                opened.erase(partial(revising.is_forgotten, data))
        return lore

    def decide(
        self,
        frame: Any,
        *,
        on_unknown: OnUnknown = "raise",
        threads: int | None = None,
        progress: bool | None = None,
    ) -> "Lore":
        """A new `Lore` that has made the accepted changes, and remembers every verdict.

        Args:
            frame: rows of `proposals` or `verdicts`, or your own with a `kind`, `tag`, `other` and
                `item`. Each `verdict` is "accept" or True, "reject" or False, "undo", or empty.
            on_unknown: with "fallback", a verdict on an unknown tag or item holds from now on.
        """
        self._catalog.data.check_rows("Deciding needs")
        rows, data = as_frame(frame, "The verdicts"), self._catalog.data
        if lacking := [name for name in ("kind", "tag", "verdict") if name not in rows.columns]:
            raise SettingError(f"The verdicts need a column {lacking[0]!r}, as `proposals` has.")
        given = [
            verdicts.checked(row["kind"], row["tag"], row.get("other"), row.get("item"), verdict)
            for row in rows.iter_rows(named=True)
            if (verdict := verdicts.verdict_in(row["verdict"]))
        ]
        if is_strict(on_unknown):
            check_names(self._catalog, given, verdicts.listed(data.verdicts))
        return self._revised(
            revising.with_verdicts(data, given), Runtime(threads, progress), refit=False
        )

    @question("kind tag other item verdict")
    def verdicts(self) -> pl.DataFrame:
        """What was decided, the latest last: `kind`, `tag`, `other`, `item` and `verdict`."""
        return self._catalog.data.verdicts.drop("was_added")

    def save(self, path: str | os.PathLike[str], *, rows: bool = True) -> None:
        """Write one model file. A failure leaves an old file as it was.

        Args:
            rows: with False, the file does not say who did what. It keeps the names, the items'
                descriptions and tags, and what was learned. The signals that read users' histories
                are left out, and `update` needs all of the data.
        """
        _checks.one_of("rows", rows, (True, False))
        trained = self._trained if rows else trained_without_rows(self._trained)
        state = trained.state() | {"indexes": trained.indexes()}
        self._file |= saving.save(path, state, self._file if self._is_revision else {})
        self._checkpoint.remove()

    def __repr__(self) -> str:
        sizes = repr(wrap(self._catalog.data)).removeprefix("<Folksonomy: ").removesuffix(">")
        return f"<Lore of {sizes}; for {', '.join(self._trained.tasks or self.models)}>"

    def _revised(self, data: Encoded, runtime: Runtime, *options: Any, refit: bool) -> "Lore":
        def settings() -> Any:
            earlier = self._trained.state() | {"data": self._catalog.data.digest}
            return {"the model that is updated": earlier, "refit": refit}

        with runtime.with_options(data, settings, *options) as runtime:
            lineage = Lineage(self._catalog.data, data)
            lore = Lore(self._trained.updated(lineage, runtime, refit=refit), runtime.checkpoint)
        lore._file, lore._is_revision = self._file, True
        return lore

    def _scorer(self, task: str) -> Scorer:
        return self._trained.scorer(task)


for _question in (one for name in TASKS for one in task_named(name).questions):
    setattr(Lore, _question.__name__, _question)


def fit(
    data: Folksonomy,
    jobs: str | Iterable[str] | None = None,
    *,
    embeddings: str | os.PathLike[str] | None = "auto",
    weights: Mapping[str, Mapping[str, float]] | None = None,
    stop_words: str | Iterable[str] | None = "english",
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
    cluster: Any = None,
    checkpoint: str | os.PathLike[str] | None = None,
    resume: bool = False,
    memory_limit: int | str | None = None,
) -> Lore:
    """Learn to answer questions about a collection.

    Args:
        data: from `read` or `Folksonomy`.
        jobs: which to prepare for; by default every job that the data supports.
        embeddings: the model that reads texts for their meaning: a name on Hugging Face, a folder
            or None. "auto" chooses one by the texts' language, and goes on without if it cannot
            be had or would take long. No text leaves the machine.
        weights: by job and then by signal, as `report` lists them, in place of learned ones. A
            signal that is left out gets none.
        stop_words: the words to leave out of texts: "english", a list or None.
        seed: the same data, jobs and seed give the same result, at any number of threads.
        threads: by default one for each core.
        progress: whether to show bars; by default on a terminal or in a notebook.
        cluster: a Dask `Client`, or a scheduler's address, to train on. The result is the same.
        checkpoint: a folder in which to keep the work done, until the result is saved. A fit of
            the same data and settings goes on from there, and ends as an unbroken one would.
        resume: refuse, and do not start over, if that checkpoint is of another fit.
        memory_limit: refuse at once if the estimated peak is above this, such as "8GB" or "none";
            by default what is free.
    """
    catalog, runtime = Catalog(rows_here(data, "The default fit")), Runtime(threads, progress)
    seed = _checks.whole_number("seed", seed, least=0)
    names = None if jobs is None else wanted_tasks(catalog, jobs)
    settings = {"model": "the default", "seed": seed, "jobs": names and ",".join(names)}
    settings |= (config := checked_config(embeddings, weights, stop_words))._asdict()
    options = cluster, checkpoint, resume, memory_limit
    with runtime.with_options(catalog.data, settings.copy, *options) as runtime:
        return Lore(Trained.fit(catalog, names, seed, runtime, config), runtime.checkpoint)


def load(path: str | os.PathLike[str]) -> Lore:
    """Open a model file, whether a `Lore` or a single model wrote it."""
    file, lore = saving.version_of(path), Lore(Trained.from_state(migrated(archive.read(path))))
    lore._file = file
    return lore


def load_mapped(path: str | os.PathLike[str]) -> Lore:
    """The same with its arrays left on disk. Nothing may write into the file while it is in use."""
    return Lore(Trained.from_state(migrated(archive.read(path, mapped=True))))


def trained_of(lore: Lore) -> Trained:
    """For the command line and the explorer, which show more than the public API gives."""
    return lore._trained


def _with_events(data: Encoded, path: str | os.PathLike[str]) -> Encoded:
    with closing(Journal(path)) as journal:
        if data.forgotten:
            journal.erase(partial(revising.is_forgotten, data))
        new, position = journal.after(data.journals.get(journal.id, 0))
        decided, last = journal.verdicts_after(data.journals.get(journal.verdicts_id, 0))
    also = f" and {counted(len(decided), 'new verdict')}" * bool(decided)
    log.info("The journal has %s%s.", counted(len(new), "new event"), also)
    data = replace(events.folded(data, new), journals=data.journals | {journal.id: position})
    if decided:
        data = replace(data, journals=data.journals | {journal.verdicts_id: last})
        data = revising.with_verdicts(data, decided, strict=False)
    return data


def _to_forget(
    catalog: Catalog, journal: Journal | None, column: str, given: Names | None, required: bool
) -> list[str]:
    """The users' or the items' names. A mistyped one must not pass for a deletion."""
    values = [] if given is None else one_or_many(given).values
    # `as_name` would mend invalid Unicode, which could then be another's id.
    names = [as_name(_checks.unicode("An id", v) if isinstance(v, str) else v) for v in values]
    look_up = catalog.user_code if column == "user" else catalog.item_code
    for name in names:
        is_known = revising.knows(catalog.data, column, name) or (
            journal and journal.has(column, name)
        )
        if required and not is_known:
            look_up(name, required=True)  # which lists the nearest
    return names
