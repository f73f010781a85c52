"""The state of a trained collection without its rows, and what that leaves of its tasks."""

from taglore.data import needs
from taglore.data.rowless import without_rows
from taglore.models.model import Fitted, fitted, state_of
from taglore.signals.query_likelihood import UserAffinity
from taglore.signals.signal import Signal, State
from taglore.tasks.task import Task
from taglore.tasks.trained import Trained

# A signal or a task with one of these reads who did what whenever it is asked.
_OF_ROWS = {
    *(needs.AUDIENCE, needs.CHOICES, needs.REAL_TIMES),
    *(needs.TAGGERS, needs.SHARED_TAGGERS, needs.SHARED_LIKES),
}


def trained_without_rows(trained: Trained) -> Trained:
    if trained.catalog.data.marginals:
        return trained
    dropped = {name for name, one in trained.context.signals.items() if _reads_rows(one)}
    tasks = {
        name: _state_without(task, dropped)
        for name, task in trained.tasks.items()
        if needs.AUDIENCE not in task.needs and _has_evidence_without(task, dropped)
    }
    # A published model that stands alone may count its tokens in a way of its own.
    counted: Trained | Fitted = trained
    if not trained.tasks and len(trained.models) == 1:
        counted = fitted(*trained.models.values())
    state = trained.state() | {
        "data": without_rows(counted.catalog).state(),
        "models": {name: state_of(model, rows=False) for name, model in trained.models.items()},
        "tasks": tasks,
    }
    # An empty state stays, since it tells other signals what the data had.
    state["signals"] = {n: one for n, one in state["signals"].items() if not (one and n in dropped)}
    return Trained.from_state(state)


def _reads_rows(signal: Signal) -> bool:
    return isinstance(signal, UserAffinity) or not _OF_ROWS.isdisjoint(signal.needs)


def _has_evidence_without(task: Task, dropped: set[str]) -> bool:
    left = (signal for name, signal in task.signals.items() if name not in dropped)
    return not task.signals or any(signal.is_evidence for signal in left)


def _state_without(task: Task, dropped: set[str]) -> State:
    """The other signals share the weight. What was measured held only for the whole blend."""
    blends: State = {}
    for name, blend in task.blends.items():
        weights = {signal: w for signal, w in blend.weights.items() if signal not in dropped}
        if len(weights) < len(blend.weights) and weights:
            if not sum(weights.values()):
                weights = dict.fromkeys(weights, 1.0)
            total = sum(weights.values())
            blend = blend._replace(
                weights={signal: weight / total for signal, weight in weights.items()},
                transformed={
                    s: part / total for s, part in blend.transformed.items() if s in weights
                },
                scores={},
                verdict="not measured without the rows",
            )
        blends |= {name: blend.state()} if weights else {}
    return task.state | {"blends": blends}
