"""All that is learned from a collection: fitting it, updating it, and its stored state."""

import warnings
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import polars as pl
from threadpoolctl import threadpool_limits

from taglore import _checks
from taglore.data import needs
from taglore.data.catalog import Catalog, indexes_of
from taglore.data.encoded import Encoded
from taglore.data.lexicon import items_with_text
from taglore.data.lineage import Lineage
from taglore.data.report import counted
from taglore.errors import DataWarning, ModelFileError, SettingError, UnsupportedJobError
from taglore.evaluation.sampling import MOST_ROWS
from taglore.models import ITM, MODELS, HybridPLSA, LabeledLDA
from taglore.models.itm import config as itm_config
from taglore.models.itm.topic_model import TopicModel
from taglore.models.model import fitted, restored, settings_of, state_of, train, untrained_copy
from taglore.models.training import COMPILED_CODE_BYTES, LESS_DATA
from taglore.ranking.scorer import Scorer
from taglore.runtime.background import Background
from taglore.runtime.progress import log
from taglore.runtime.runtime import Runtime
from taglore.signals.fitting import Config, FitContext, Update, default_model
from taglore.signals.letters import MOST_LETTERS
from taglore.signals.signal import Context, State
from taglore.tasks import TASKS, task_named

INDEX_VERSION = 1  # a file's indexes are used only if they are of this version

_ENOUGH_ITEMS = 40
_MOST_CHANGED, _MOST_GROWTH = 0.5, 1.5  # that a warm start is trusted with
# What a fit holds besides the ITM: the other models, signals, and held-out copies of the data.
_BYTES_AT_LEAST, _BYTES_A_CELL, _BYTES_A_LETTER, _BYTES_OF_NGRAMS = 220e6, 48, 10, 60
_SUMMARY_NEEDS = {  # of the questions that describe a topic model, and belong to no task
    "senses": (needs.TAGGINGS,),
    "topics": (needs.TAGGINGS_OR_LIKES,),
    "interests": (needs.TAGGINGS, needs.TWO_TAGGERS),
}


class History(NamedTuple):
    """What an update needs to know of the last training from the start."""

    seed: int
    tasks: list[str] | None  # that were named
    n_rows: int
    n_updates: int = 0
    config: Config = Config()

    def state(self) -> State:
        counts = {"n_rows": self.n_rows, "n_updates": self.n_updates}
        return {"seed": self.seed, "jobs": self.tasks, **counts, "config": self.config._asdict()}

    @classmethod
    def from_state(cls, state: State) -> "History":
        plain = (state[key] for key in ("seed", "jobs", "n_rows", "n_updates"))
        return cls(*plain)._replace(config=Config(**state["config"]))


class Trained:
    """Models, signals and tasks. It has no tasks where a published model stands alone."""

    def __init__(self, context: Context, tasks: dict[str, State], history: History) -> None:
        self.context, self.catalog, self.history = context, context.catalog, history
        # Labeled LDA comes last, so that it answers only what no other model can.
        order = sorted(MODELS, key=lambda name: MODELS[name] is LabeledLDA)
        self.models = {name: context.models[name] for name in order if name in context.models}
        self.tasks = {
            name: task_named(name)(context, tasks[name]) for name in TASKS if name in tasks
        }

    @classmethod
    def fit(
        cls,
        catalog: Catalog,
        names: list[str] | None,
        seed: int,
        runtime: Runtime,
        config: Config,
        earlier: Context | None = None,
    ) -> "Trained":
        history = History(seed, names, catalog.data.n_rows, config=config)
        return cls._fit_tasks(catalog, wanted_tasks(catalog, names), history, runtime, earlier)

    def updated(self, lineage: Lineage, runtime: Runtime, *, refit: bool) -> "Trained":
        catalog, history = Catalog(lineage.new), self.history
        if not refit and (reason := self._why_start_over(catalog, lineage)):
            log.info("Training from the start, since %s.", reason)
            refit = True
        elif not refit and lineage.new.digest == lineage.old.digest:
            # The old report may name a user who has just been forgotten.
            source = lineage.old if lineage.old.forgotten == lineage.new.forgotten else lineage.new
            same_rows = replace(lineage.new, report=source.report)
            return self.from_state(self.state() | {"data": same_rows.state()})
        if refit:
            history, update = history._replace(n_rows=catalog.data.n_rows, n_updates=0), None
        else:
            history = history._replace(n_updates=history.n_updates + 1)
            update = Update(self.context, lineage, history.n_updates)
        if self.tasks or not self.models:
            names = wanted_tasks(catalog, _still_possible(history.tasks, catalog))
            previous = {} if refit else {name: task.state for name, task in self.tasks.items()}
            return self._fit_tasks(catalog, names, history, runtime, self.context, update, previous)
        ((name, model),) = self.models.items()
        how = catalog, runtime, type(model).__name__
        model = update.train(name, *how) if update else train(untrained_copy(model), *how)
        return Trained(Context(catalog, {name: model}, {}), {}, history)

    def scorer(self, task: str) -> Scorer:
        """The task's blend, or else the first published model that can answer for it."""
        if task in self.tasks:
            return self.tasks[task]
        for scorers in (fitted(model).scorers for model in self.models.values()):
            if task in scorers:
                return scorers[task]
        raise self.unsupported(task)

    def topic_model(self) -> TopicModel | HybridPLSA:
        """ITM comes first, since its topics are those that reasons name."""
        for model in self.models.values():
            if isinstance(model, TopicModel | HybridPLSA):
                return model
        raise self.unsupported("topics")

    def unsupported(self, name: str) -> UnsupportedJobError:
        title = task_named(name).title if name in TASKS else name.capitalize()
        if self.catalog.data.marginals and self.tasks:
            return UnsupportedJobError(f"{title} are not in this model, which lacks its rows.")
        if not self.catalog.data.marginals and (need := unmet_needs(self.catalog)[name]):
            return UnsupportedJobError(f"{title} need {need}; this data has none.")
        return UnsupportedJobError(
            f"{title} are not in this model, which was trained only for "
            f"{' and '.join(self.tasks or self.models)}. Fit again, with every job."
        )

    def state(self) -> State:
        return {
            "data": self.catalog.data.state(),
            "models": {name: state_of(model) for name, model in self.models.items()},
            "history": self.history.state(),
            "signals": dict(sorted(self.context.states.items())),
            "tasks": {name: task.state for name, task in self.tasks.items()},
        }

    def indexes(self) -> State:
        """What could be built again from the state."""
        signals = sorted(self.context.signals.items())
        return {
            "version": INDEX_VERSION,
            "catalog": indexes_of(self.catalog) if self.tasks else {},
            "signals": {name: found for name, one in signals if (found := indexes_of(one))},
        }

    @classmethod
    def from_state(cls, state: State) -> "Trained":
        if unknown := (state["models"].keys() - MODELS.keys()) | (
            state["tasks"].keys() - TASKS.keys()
        ):
            raise ModelFileError(f"This taglore has no {min(unknown)!r}. Upgrade taglore.")
        catalog, indexes = Catalog(Encoded.from_state(state["data"])), state.get("indexes", {})
        if indexes.get("version") != INDEX_VERSION:
            indexes = {}
        vars(catalog).update(indexes.get("catalog", {}))
        models = copy(state["models"])  # which names a missing model as the file's fault
        models.update({name: restored(MODELS[name], catalog, one) for name, one in models.items()})
        if state["history"]:
            history = History.from_state(state["history"])
        else:  # a published model that saved itself
            history = History(int(next(iter(models.values())).seed), None, catalog.data.n_rows)
        context = Context(catalog, models, state["signals"], indexes.get("signals"))
        return cls(context, state["tasks"], history)

    @classmethod
    def _fit_tasks(
        cls,
        catalog: Catalog,
        names: list[str],
        history: History,
        runtime: Runtime,
        earlier: Context | None,
        update: Update | None = None,
        previous: dict[str, State] | None = None,
    ) -> "Trained":
        import scipy.linalg  # noqa: F401  (loads SciPy's BLAS for the limit to reach)

        runtime = _reserved(runtime, catalog, names)
        context = FitContext(catalog, history.seed, runtime, history.config, update, earlier)
        _warn_if_tiny(catalog.data)
        # With more threads, BLAS's sums would depend on the number of cores.
        with threadpool_limits(1, "blas"), Background(runtime) as background:
            # On more data the models take most of the time, and have to take turns for memory.
            if background.is_useful and catalog.data.n_rows <= MOST_ROWS:
                _start_models(names, context, background)
            states = {name: _fit_task(name, context, (previous or {}).get(name)) for name in names}
        tasks = {name: state for name, state in states.items() if state is not None}
        # A plain context lets go of the validation splits.
        return cls(Context(catalog, context.models, context.states), tasks, history)

    def _why_start_over(self, catalog: Catalog, lineage: Lineage) -> str | None:
        if lineage.old.marginals:
            return "the model lacks its rows"
        growth = max(lineage.new.n_rows, 1) / max(self.history.n_rows, 1)
        before = unmet_needs(self.catalog)
        for name, need in unmet_needs(catalog).items():
            if bool(need) != bool(before[name]):
                return f"the data {'no longer' if need else 'now'} supports {name}"
        if lineage.share_changed > _MOST_CHANGED:
            return "most of the data has changed"
        if not 1 / _MOST_GROWTH <= growth <= _MOST_GROWTH:
            return f"the data is {growth:.1f} times the size that it was last trained at"
        return None


def unmet_needs(catalog: Catalog) -> dict[str, str | None]:
    """For each kind of question: None if the data supports it, or else what it would take."""

    def every() -> Iterator[tuple[str, tuple[needs.Need, ...]]]:
        for name in TASKS:
            yield name, task_named(name).needs
            yield from task_named(name).optional_needs.items()
        yield from _SUMMARY_NEEDS.items()

    return {name: needs.first_unmet(wanted, catalog) for name, wanted in every()}


def wanted_tasks(catalog: Catalog, jobs: str | Iterable[str] | None) -> list[str]:
    """Those named, once checked, or else all that the data supports."""
    unmet = _unmet_by_task(catalog)
    if jobs is None:  # where nothing is supported, the first task says why
        jobs = [name for name in TASKS if not unmet[name]] or [*TASKS][:1]
    if not (named := [jobs] if isinstance(jobs, str) else list(jobs)):
        raise SettingError("jobs is empty; leave it out to get every job.")
    for name in named:
        _checks.one_of("A job", name, TASKS)
        if unmet[name]:
            raise UnsupportedJobError(f"The {name} job needs {unmet[name]}; this data has none.")
    return [name for name in TASKS if name in named]


def _unmet_by_task(catalog: Catalog) -> dict[str, str | None]:
    return {name: needs.first_unmet(task_named(name).needs, catalog) for name in TASKS}


def _start_models(names: list[str], context: FitContext, background: Background) -> None:
    """Train the first task's models, and then the others while the tasks learn their weights."""
    first, *later = map(task_named, names)
    context.purpose = first.title.lower()
    for kind in first.models:
        context.has_model(kind)
    context.start_training((kind for task in later for kind in task.models), background)


def _fit_task(name: str, context: FitContext, previous: State | None) -> State | None:
    """Or take it from the checkpoint."""
    task, checkpoint = task_named(name), context.runtime.checkpoint.within("task", name)
    context.purpose, known = task.title.lower(), set(context.states)
    if (saved := checkpoint.get()) is not None:
        for model in saved["models"]:
            context.has_model(MODELS[model])
        context.states |= saved["signals"]
        return saved["task"]
    state = task.fit(context, previous)
    signals = {key: one for key, one in context.states.items() if key not in known}
    checkpoint.put(lambda: {"models": list(context.models), "signals": signals, "task": state})
    return state


def _reserved(runtime: Runtime, catalog: Catalog, names: list[str]) -> Runtime:
    """Refuse a fit that needs more memory than there is."""
    data, n_cells = catalog.data, catalog.tag_counts.nnz + catalog.audience.nnz
    n_sampled = n_cells * min(MOST_ROWS / max(data.n_rows, 1), 1)
    n_bytes = _BYTES_AT_LEAST + (1 + len(names)) * _BYTES_A_CELL * n_sampled
    if data.n_rows > MOST_ROWS:
        n_bytes += sum(task_named(name).bytes_a_cell for name in names) * n_cells
    if len(items_with_text(data)):
        n_bytes += _BYTES_A_LETTER * (n_letters := data.details.estimated_size())
        if data.details.schema.get("text") != pl.List:
            n_bytes += _BYTES_OF_NGRAMS * min(n_letters, MOST_LETTERS)
    if len(data.taggings) and any(ITM in task_named(name).models for name in names):
        config = itm_config.Config.checked(settings_of(default_model(ITM, catalog)), data)
        n_bytes += COMPILED_CODE_BYTES + config.peak_bytes(data)
    return runtime.reserve(n_bytes, f"Name fewer jobs, or use {LESS_DATA}")


def _still_possible(names: list[str] | None, catalog: Catalog) -> list[str] | None:
    """A task that has lost its data must not stand in the way of a deletion."""
    unmet = _unmet_by_task(catalog)
    for name in (name for name in names or () if unmet[name]):
        message = f"The {name} job is left out, since it needs {unmet[name]}."
        warnings.warn(message, DataWarning, stacklevel=5)
    return [name for name in names or () if not unmet[name]] or None


def _warn_if_tiny(data: Encoded) -> None:
    used = (data.taggings["item"], data.interactions["item"])
    if data.n_rows and (n_items := pl.concat(used).n_unique()) < _ENOUGH_ITEMS:
        message = (
            f"With only {counted(n_items, 'item')} tagged or chosen, the answers are rough. "
            "They get useful at a few hundred."
        )
        warnings.warn(message, DataWarning, stacklevel=5)
