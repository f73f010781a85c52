"""`fit`, `load`, and the questions that a trained collection answers."""

import os
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, Literal

import polars as pl

from taglore import _checks
from taglore.answers.audit import answer_audit, answer_doubtful
from taglore.answers.batches import Names, Texts
from taglore.answers.best import answer_best
from taglore.answers.catalog import Catalog
from taglore.answers.explain import answer_explain, answer_snippet
from taglore.answers.find import answer_find
from taglore.answers.forgetting import to_forget
from taglore.answers.recommend import answer_recommend
from taglore.answers.related import answer_related
from taglore.answers.search import answer_search
from taglore.answers.similar import answer_similar
from taglore.answers.suggest import answer_suggest
from taglore.data import revising
from taglore.data.encoded import Encoded
from taglore.data.folksonomy import Folksonomy, unwrap, wrap
from taglore.data.lineage import Lineage
from taglore.errors import UnsupportedJobError
from taglore.jobs.effort import Effort
from taglore.jobs.learning import Learned
from taglore.jobs.needs import lacking
from taglore.jobs.registry import wanted_jobs
from taglore.models import ITM, HybridPLSA
from taglore.models.tag_words import TagWords
from taglore.models.topic_model import TopicModel
from taglore.storage import archive
from taglore.training.checkpoint import NOWHERE, Checkpoint
from taglore.training.means import Means


class Lore:
    """What was learned from a collection. `fit` and `load` make one."""

    def __init__(self, learned: Learned, checkpoint: Checkpoint = NOWHERE) -> None:
        self._learned, self._checkpoint = learned, checkpoint
        self._catalog, self._models, self._jobs = learned.catalog, learned.models, learned.jobs

    @property
    def data(self) -> Folksonomy:
        """The rows that it was trained on."""
        return wrap(self._catalog.data)

    @property
    def models(self) -> Mapping[str, Any]:
        """The published models inside, by lower-case name."""
        return MappingProxyType(self._models)

    def similar(
        self,
        item: Names | None = None,
        *,
        tags: Names | None = None,
        n: int = 10,
        among: Names | None = None,
        exclude: Names | None = None,
        tagged: Names | None = None,
        on_unknown: Literal["raise", "fallback"] = "raise",
    ) -> pl.DataFrame:
        """The items most like an item, and why.

        Args:
            item: an id, or a batch of ids. `find` looks titles up.
            tags: in place of `item`, the tags of one that was not trained on.
            n: how many to return, if that many are eligible.
            among: only these items.
            exclude: none of these items.
            tagged: only items with all of these tags.
            on_unknown: with "fallback", an unknown item gets the popular items, and unknown `tags`
                are passed over, in place of an error.

        Returns:
            `query`, `rank`, `source`, `item`, `title`, a `score` from 0 to 1, `because`, and
            `basis`, which is "model", "partial" where a tag was passed over, or "popular" where
            nothing is known about the source.
        """
        if tags is not None:
            self._topic_model("Items given by their tags")
        return answer_similar(
            self._catalog,
            self._answerer("similar", "Similar items"),
            item,
            tags,
            n=n,
            among=among,
            exclude=exclude,
            tagged=tagged,
            on_unknown=on_unknown,
        )

    def search(
        self,
        tags: Names,
        *,
        user: Names | None = None,
        n: int = 10,
        among: Names | None = None,
        exclude: Names | None = None,
        tagged: Names | None = None,
        on_unknown: Literal["raise", "fallback"] = "raise",
    ) -> pl.DataFrame:
        """The items that fit some tags best, in the sense that a user means them.

        An item need not have every tag; `tagged` insists on that. The filters are `similar`'s.

        Args:
            tags: a tag or a list of tags. A list of lists is a batch.
            user: whose taste and wording to go by. Their own items stay eligible.
            on_unknown: with "fallback", an unknown tag or user is passed over.

        Returns:
            `query`, `rank`, `item`, `title`, a `score` from 0 to 1, `because`, and `basis`, which
            is "model", "partial" where a tag or the user was passed over, or "popular" where no
            tag was left.
        """
        return answer_search(
            self._catalog,
            self._answerer("search", "Searches"),
            tags,
            user,
            n=n,
            among=among,
            exclude=exclude,
            tagged=tagged,
            on_unknown=on_unknown,
        )

    def recommend(
        self,
        user: Names | None = None,
        *,
        items: Names | None = None,
        tags: Names | None = None,
        n: int = 10,
        among: Names | None = None,
        exclude: Names | None = None,
        tagged: Names | None = None,
        on_unknown: Literal["raise", "fallback"] = "raise",
    ) -> pl.DataFrame:
        """The items that someone has not seen and is likeliest to like, and why.

        With no `user`, `items` or `tags` these are the popular items. The filters are `similar`'s.

        Args:
            user: an id, or a batch of ids.
            items: what a newcomer likes, or what the user has liked since training. A list of
                lists is a batch.
            tags: the same, for subjects that they care for.
            on_unknown: with "fallback", an unknown user, item or tag is passed over.

        Returns:
            `query`, `rank`, `user`, `item`, `title`, a `score` from 0 to 1, `because`, and `basis`,
            which is "model", "partial" where a name was passed over, or "popular" where nothing
            was left to go by.
        """
        recommender = self._answerer("recommend", "Recommendations")
        filters = {"among": among, "exclude": exclude, "tagged": tagged, "on_unknown": on_unknown}
        return answer_recommend(self._catalog, recommender, user, items, tags, n=n, **filters)

    def best(
        self,
        tag: Names,
        *,
        n: int = 10,
        among: Names | None = None,
        exclude: Names | None = None,
        tagged: Names | None = None,
        on_unknown: Literal["raise", "fallback"] = "raise",
    ) -> pl.DataFrame:
        """Of the items with a tag, those that its fans choose for it. The filters are `similar`'s.

        Returns:
            `query`, `rank`, `tag`, `item`, `title`, a `score` that sums to 1 over the tag's items,
            `because`, `basis`, the item's `popularity_rank` among those, the tag's `stability` from
            0 to 1, and a `caution` of "thin", "unstable" or null. Under "fallback" an unknown tag
            gets the popular items, with the basis "popular".
        """
        filters = {"among": among, "exclude": exclude, "tagged": tagged, "on_unknown": on_unknown}
        return answer_best(self._catalog, self._answerer("best", "Best items"), tag, n=n, **filters)

    def audit(
        self, item: Names, *, on_unknown: Literal["raise", "fallback"] = "raise"
    ) -> pl.DataFrame:
        """An item's tags, the most trusted first.

        Returns:
            `query`, `rank`, `item`, `title`, `tag`, a `score` from 0 to 1, `because`, and `basis`,
            which is "model", or "none" where nothing bears on the tag and it scores 0.5. An item
            without tags has no rows, and nor has an unknown one under "fallback".
        """
        return answer_audit(self._catalog, self._answerer("audit", "Audits"), item, on_unknown)

    def doubtful(
        self,
        n: int = 100,
        *,
        tags: Names | None = None,
        among: Names | None = None,
        exclude: Names | None = None,
        tagged: Names | None = None,
        on_unknown: Literal["raise", "fallback"] = "raise",
    ) -> pl.DataFrame:
        """The least trusted tags in the whole collection, the worst first, as rows of `audit`.

        Args:
            tags: look only at uses of these tags. The other filters choose items, as in `similar`.
        """
        filters = {"among": among, "exclude": exclude, "tagged": tagged, "on_unknown": on_unknown}
        auditor = self._answerer("audit", "Audits")
        return answer_doubtful(self._catalog, auditor, tags, n=n, **filters)

    def suggest(
        self,
        item: Names | None = None,
        *,
        user: Names | None = None,
        text: Texts | None = None,
        n: int | None = 5,
        new_only: bool = False,
        on_unknown: Literal["raise", "fallback"] = "raise",
    ) -> pl.DataFrame:
        """The tags that fit an item or a text, in a user's own words. Any of the three will do.

        Args:
            text: a string, or a mapping from words to counts. A list of texts is a batch, in which
                a text may also be a list of words. With an `item`, it replaces the item's own.
            n: how many; or None for as many as fit, which may be none.
            new_only: leave out the tags that the item has.
            on_unknown: with "fallback", an unknown item or user is passed over.

        Returns:
            `query`, `rank`, `tag`, a `score` from 0 to 1, and `basis`, which is "model", "partial"
            where a name was passed over, or "popular" where there was no evidence. With `n=None`,
            no evidence gives one row of nulls with the basis "none".
        """
        suggester, options = self._answerer("suggest", "Tag suggestions"), {"new_only": new_only}
        if user is not None and isinstance(suggester, TagWords):
            raise UnsupportedJobError("LabeledLDA knows no users; fit the default model or ITM.")
        return answer_suggest(
            self._catalog, suggester, item, user, text, n=n, **options, on_unknown=on_unknown
        )

    def explain(
        self,
        item: Names | None = None,
        *,
        text: Texts | None = None,
        tags: Names | None = None,
        on_unknown: Literal["raise", "fallback"] = "raise",
    ) -> pl.DataFrame:
        """Credit each known word of an item's text, or of a new one, to one of its tags.

        Args:
            tags: by default the item's own, or else those that `suggest` finds fitting.

        Returns:
            A row a word, in the text's order: `query`, `rank`, its `start` and `end` as a Python
            slice, the `word` as written, its `tag`, the chance that it came from that tag as its
            `score`, and `basis`. A text with no known word gets one row of nulls, marked "none".
        """
        return answer_explain(self._catalog, *self._readers(), item, text, tags, on_unknown)

    def snippet(
        self,
        tag: Names,
        *,
        item: Names | None = None,
        text: Texts | None = None,
        words: int = 15,
        on_unknown: Literal["raise", "fallback"] = "raise",
    ) -> pl.DataFrame:
        """The run of `words` words in an item's text, or a new one, that shows a tag best.

        Returns:
            A row a query: `query`, `rank`, `tag`, `start`, `end`, the `snippet` as written, the
            mean of its words' credit as its `score`, and `basis`, as for `explain`.
        """
        return answer_snippet(self._catalog, *self._readers(), tag, item, text, words, on_unknown)

    def senses(
        self, tag: Names, *, n: int = 10, on_unknown: Literal["raise", "fallback"] = "raise"
    ) -> pl.DataFrame:
        """The distinct meanings of a tag, the commonest first.

        Returns:
            `query`, `rank`, `tag`, the sense's `share` of the tag's uses, and up to `n` of its
            companion `tags`, and of its typical `items` with their `titles`. Under "fallback" an
            unknown tag has no rows.
        """
        return self._topic_model("Senses").senses(tag, n=n, on_unknown=on_unknown)

    def related_tags(
        self, tag: Names, *, n: int = 10, on_unknown: Literal["raise", "fallback"] = "raise"
    ) -> pl.DataFrame:
        """The tags that the same users care for.

        Returns:
            `query`, `rank`, `tag`, the `related` tag, the `correlation` that CPFSM learned, the
            `prior` one that it began with, and `basis`. That is "model", or "prior" for a tag that
            was not correlated, whose rows go by the cosine of the two tags' items.
        """
        if self._catalog.data.taggings.is_empty():
            raise self._unsupported("senses", "Related tags")
        known = self._models["cpfsm"]._fitted.correlations if "cpfsm" in self._models else None
        return answer_related(self._catalog, known, tag, n, on_unknown)

    def find(self, text: Names, *, n: int = 10) -> pl.DataFrame:
        """Items by title, the best match first: `query`, `rank`, `item` and `title`."""
        return answer_find(self._catalog, text, n)

    def topics(self, n: int = 10) -> pl.DataFrame:
        """A row a topic: its `share` of the tokens, and its top `tags`, `items` and `titles`."""
        return self._describer().topics(n)

    def interests(self, n: int = 10) -> pl.DataFrame:
        """How each interest words each topic: its `share` of the topic, and its top `tags`."""
        model = self._topic_model("Interests")
        if need := lacking(self._catalog.data).get("interests"):
            raise UnsupportedJobError(f"Interests need {need}.")
        if not isinstance(model, ITM):
            raise UnsupportedJobError(
                f"{type(model).__name__} has no interests; fit the default model, ITM or HDPITM."
            )
        return model.interests(n)

    def report(self) -> pl.DataFrame:
        """For each job: the held-out `score` of the blend, its parts and a baseline, and `weight`s.

        Scores are null where the data was too small to learn from, and the weights are fixed.
        """
        rows = [
            (job, part, blend.weights.get(part), blend.metric, blend.held_out.get(part))
            for trained in self._jobs.values()
            for job, blend in trained.blends.items()
            for part in ("blend", *blend.weights, "baseline")
        ]
        schema = {"job": str, "part": str, "weight": float, "metric": str, "score": float}
        return pl.DataFrame(rows, schema=schema, orient="row")

    def update(
        self,
        data: Folksonomy,
        *,
        mode: Literal["replace", "add"] = "replace",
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
            refit: train from the start, and learn the weights again. That is done anyway once the
                data has grown by half or shrunk by a third, or if most of it has changed.
            threads, progress, cluster, checkpoint, resume, memory_limit: as for `fit`.
        """
        _checks.one_of("mode", mode, ("replace", "add"))
        _checks.one_of("refit", refit, (True, False))
        means, old = Means(threads, progress), self._catalog.data
        new = revising.revised(old, unwrap(data), adding=mode == "add")
        how: dict[str, Any] = {"checkpoint": checkpoint, "resume": resume, "cluster": cluster}
        return self._revised(new, means, refit=refit, **how, memory_limit=memory_limit)

    def forget(
        self,
        *,
        users: Names | None = None,
        items: Names | None = None,
        on_unknown: Literal["raise", "fallback"] = "raise",
        threads: int | None = None,
        progress: bool | None = None,
    ) -> "Lore":
        """A new `Lore` without some users' and items' rows, which later updates leave out too.

        Args:
            on_unknown: with "fallback", an id that has no rows yet is kept out from now on.
        """
        means, names = Means(threads, progress), to_forget(self._catalog, users, items, on_unknown)
        return self._revised(revising.without(self._catalog.data, names), means, refit=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one model file, training rows included. A failure leaves an old file as it was."""
        archive.write(path, self._learned.state())
        self._checkpoint.remove()

    def __repr__(self) -> str:
        return f"<Lore of {repr(self.data).removeprefix('<Folksonomy: ')}"

    def _revised(self, data: Encoded, means: Means, *, refit: bool, **how: Any) -> "Lore":
        def settings() -> Any:
            return self._learned.state() | {"data": self._catalog.data.digest, "refit": refit}

        with means.extended(data, settings, **how) as means:
            lineage = Lineage(self._catalog.data, data)
            return Lore(self._learned.updated(lineage, means, refit=refit), means.checkpoint)

    def _answerer(self, job: str, wanted: str) -> Any:
        """What scores items for a job: its blend, or else a published model that can."""
        if job in self._jobs:
            return self._jobs[job]
        for model in self._models.values():
            if job in model._jobs:
                return model._fitted.answerers[job]
        raise self._unsupported(job, wanted)

    def _readers(self) -> tuple[Any, Any]:
        """What credits words, and what suggests the tags to credit them to."""
        crediter = self._answerer("explain", "Explanations and snippets")
        return crediter, self._jobs.get("suggest") or self._models["labeledlda"]._fitted.words

    def _describer(self) -> TopicModel | HybridPLSA:
        """Whose topics are shown: those that reasons name, where there are any."""
        for kind in TopicModel, HybridPLSA:
            for model in self._models.values():
                if isinstance(model, kind):
                    return model
        raise self._unsupported("topics", "Topics")

    def _topic_model(self, wanted: str) -> TopicModel:
        for model in self._models.values():
            if isinstance(model, TopicModel):
                return model
        raise self._unsupported("senses", wanted)

    def _unsupported(self, question: str, wanted: str) -> UnsupportedJobError:
        if need := lacking(self._catalog.data).get(question):
            return UnsupportedJobError(f"{wanted} need {need}; this data has none.")
        return UnsupportedJobError(
            f"{wanted} are not in this model, which was trained only for "
            f"{' and '.join(self._jobs or self._models)}. Fit again, naming no job or model."
        )


def fit(
    data: Folksonomy,
    jobs: str | Iterable[str] | None = None,
    *,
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
        seed: the same data, jobs and seed give the same result, at any number of threads.
        threads: by default one for each core.
        progress: whether to show bars; by default only on a terminal.
        cluster: a Dask `Client`, or a scheduler's address, to train on. The result is the same.
        checkpoint: a folder in which to keep the work done, until the result is saved. A fit of
            the same data and settings goes on from there, and ends as an unbroken one would.
        resume: refuse, and do not start over, if that checkpoint is of another fit.
        memory_limit: refuse at once if the estimated peak is above this, such as "8GB" or "none";
            by default what is free.
    """
    catalog, effort = Catalog(unwrap(data)), Effort.checked(seed, threads, progress)
    names = None if jobs is None else wanted_jobs(catalog.data, jobs)
    with effort.means.extended(
        catalog.data,
        lambda: (effort.seed, names),
        cluster=cluster,
        checkpoint=checkpoint,
        resume=resume,
        memory_limit=memory_limit,
    ) as means:
        return Lore(Learned.fit(catalog, names, Effort(effort.seed, means)), means.checkpoint)


def load(path: str | os.PathLike[str]) -> Lore:
    """Open a model file, whether a `Lore` or a single model wrote it."""
    return Lore(archive.read(path, Learned.from_state))
