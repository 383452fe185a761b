"""Asking the target what exists, in bulk wherever it can answer so."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from os import PathLike
from types import BuiltinMethodType, FunctionType, MethodType
from typing import Any

from runbook_core.contract.errors import DefinitionError
from runbook_core.contract.keys import key_suffix
from runbook_core.contract.shape import StepShape
from runbook_core.contract.target import ExclusiveTarget, Piece
from runbook_core.decide.selection import Task
from runbook_core.run.calls import Scope, is_refusal
from runbook_core.run.context import Context

ABSENT: Any = object()
_UNREAD = (Iterator, MethodType, BuiltinMethodType, FunctionType)

Answers = dict[str, Mapping[str, Any]]
"""For each step that was asked in bulk, the location of each key that was found."""


class ReadyStep:
    """A step with everything resolved that the per-item loop needs."""

    def __init__(self, ctx: Context, shape: StepShape) -> None:
        step, bind = ctx.job.steps[shape.name], ctx.caller.bind
        self.name, self.tag, self.version, self.needs = shape.name, shape.tag, shape.version, shape.needs
        self.follow_up, self.required, self.keeps, self.target = (
            shape.follow_up,
            shape.required,
            step.keeps,
            step.target,
        )
        self.checked, self.unchecked = shape.protection == "checked", shape.protection == "unchecked"
        self.call = bind(step.call)
        self.exists = step.exists and bind(step.exists)
        self.existing = step.existing and bind(step.existing)
        self.in_bulk = self.checked and not self.exists
        self.confirms_itself = isinstance(step.target, ExclusiveTarget)
        self.wants_results = any(name == "results" for _, name in self.call.wants)
        self.attempts = 1 if step.cheap or step.follow_up else ctx.attempts
        self.suffixes = _Suffixes(shape)
        self._job = ctx.job.name

    def piece(self, task: Task, key: str) -> Piece:
        return Piece(self._job, task.item.id, task.due.label, self.name, self.version, key)

    def ask(self, task: Task, key: str, scope: Scope) -> Any:
        """The piece's location, None if it is there without one, or `ABSENT`. `scope` must be set for the task."""
        if not self.exists:
            return self.ask_many([task], scope).get(key, ABSENT)
        answer = scope.call(self.exists)
        if not answer:
            return ABSENT
        if answer is True:
            return None
        if _is_true_by_mistake(answer):
            raise DefinitionError(
                f"`exists` returned a {type(answer).__name__}, which counts as true whatever it holds. "
                "Return True, False or a location."
            )
        return _location(answer)

    def ask_many(self, tasks: Sequence[Task], scope: Scope) -> Mapping[str, Any]:
        """The tasks share a date."""
        suffix = self.suffixes[tasks[0].due.label]
        keys = [task.token + suffix for task in tasks]
        if self.target is not None:
            found = scope.invoke(partial(self.target.existing, list(map(self.piece, tasks, keys))))
        else:
            assert self.existing
            scope.update(keys=keys.copy(), period=tasks[0].due.period)
            found = scope.call(self.existing)
        if isinstance(found, str | bytes) or not isinstance(found, Iterable):
            raise DefinitionError(f"`existing` must return the keys that it found, not a {type(found).__name__}.")
        # A mapping or a set may be the whole store, so only the keys that were asked for are looked at.
        if isinstance(found, Mapping):
            held = {key: found[key] for key in keys if key in found and _says_present(found[key])}
            return held if self.target is not None else {key: _location(value) for key, value in held.items()}
        present = found if isinstance(found, set | frozenset) else scope.invoke(partial(set, found))
        if not isinstance(member := next(iter(present), ""), str):
            raise DefinitionError(f"`existing` must return the keys themselves, but one is a {type(member).__name__}.")
        return dict.fromkeys(present.intersection(keys))


class _Suffixes(dict[str, str]):
    def __init__(self, shape: StepShape) -> None:
        self._shape = shape

    def __missing__(self, label: str) -> str:
        return self.setdefault(label, key_suffix(label, self._shape.name, self._shape.version))


def _is_true_by_mistake(answer: Any) -> bool:
    """A cursor that was never read, a count of nothing, a method that wasn't called, or a response that says no."""
    if isinstance(answer, Sequence) and not isinstance(answer, str | bytes):
        return len(answer) == 1 and (not answer[0] if isinstance(answer[0], int) else _is_true_by_mistake(answer[0]))
    status = getattr(answer, "status_code", None)
    return isinstance(answer, _UNREAD) or hasattr(answer, "fetchone") or (isinstance(status, int) and status >= 300)


def _says_present(value: object) -> bool:
    """Of a value in `existing`'s mapping. A wrong guess at an empty one would lose the piece, or double it."""
    if is_refusal(value):
        return False
    if value is None or (isinstance(value, str | int) and not value):
        raise DefinitionError(
            f"`existing` maps a key to {value!r}, which may mean found or not. Leave out the keys that are absent, "
            "and map the others to a location or True."
        )
    return True


def _location(value: object) -> object:
    return value if isinstance(value, str | PathLike) else None


def by_date(tasks: Iterable[Task]) -> Iterable[list[Task]]:
    grouped: defaultdict[str, list[Task]] = defaultdict(list)
    for task in tasks:
        grouped[task.due.label].append(task)
    return grouped.values()


def ask_ahead(steps: Sequence[ReadyStep], tasks: Sequence[Task], scope: Scope, *, verified_too: bool) -> Answers:
    """The tasks share a date. A step that can't be asked is left out: asking item by item shows whose fault it is."""
    answers: Answers = {}
    for step in steps:
        if step.in_bulk and (asked := [t for t in tasks if verified_too or not t.results or step.tag not in t.results]):
            try:
                answers[step.tag] = step.ask_many(asked, scope)
            except Exception:
                continue
    return answers
