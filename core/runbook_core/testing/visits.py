"""Being told of each call that a run makes of the user's functions and targets."""

import copy
import inspect
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from runbook_core.contract.job import Job
from runbook_core.contract.keys import UNDATED
from runbook_core.contract.steps import Call, Step
from runbook_core.contract.target import ExclusiveTarget, Piece

STEP_ROLES = ("output", "follow-up")
WRITE, ASK = "target's write of", "target's check of"


class Visit(NamedTuple):
    """One call."""

    role: str
    name: str
    item: str | None
    date: str

    @property
    def may_write(self) -> bool:
        return self.role in (*STEP_ROLES, WRITE)

    def __str__(self) -> str:
        return f"the {self.role} {self.name!r}" + (f" for item {self.item!r}" if self.item is not None else "")


Around = Callable[[Visit], AbstractContextManager[object]]


def visited(job: Job, around: Around) -> Job:
    """The job with each of its calls made inside `around`."""
    wrap = partial(_visited_call, around, job.queue)

    def step_of(step: Step) -> Step:
        kind = _VisitedExclusiveTarget if isinstance(step.target, ExclusiveTarget) else _VisitedTarget
        return replace(
            step,
            call=wrap(step.call),
            exists=step.exists and wrap(step.exists),
            existing=step.existing and wrap(step.existing),
            target=None if step.target is None else kind(step.name, step.target, around),
        )

    return replace(
        job,
        dependencies=[replace(dependency, call=wrap(dependency.call)) for dependency in job.dependencies],
        listing=job.listing and wrap(job.listing),
        lookup=job.lookup and wrap(job.lookup),
        gates=[wrap(gate) for gate in job.gates],
        steps={name: step_of(step) for name, step in job.steps.items()},
    )


def _visited_call(around: Around, undated: bool, call: Call) -> Call:
    """It asks for the item and the period even if the user's function doesn't."""
    own = {parameter.name for parameter in call.parameters}
    added = [name for name in ("item", "period") if name in call.offered and name not in own]
    by_position = [p.name for p in call.parameters if p.kind is p.POSITIONAL_ONLY]

    def function(*positional: Any, **named: Any) -> Any:
        given = dict(zip(by_position, positional, strict=False)) | named
        item = given["item"].id if "item" in call.offered else None
        visit = Visit(call.role, call.name, item, UNDATED if undated else given["period"].label)
        wanted = {name: value for name, value in named.items() if name not in added}
        return _inside(around(visit), partial(call.function, *positional, **wanted))

    wrapped = copy.copy(call)
    wrapped.function = function
    wrapped.parameters = [*call.parameters, *(inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY) for n in added)]
    return wrapped


def _inside(context: AbstractContextManager[object], call: Callable[[], Any]) -> Any:
    """The call of an async function lasts until it has been awaited."""

    async def awaited(rest: ExitStack) -> Any:
        with rest:
            return await result

    with ExitStack() as stack:
        stack.enter_context(context)
        result = call()
        return awaited(stack.pop_all()) if inspect.iscoroutine(result) else result


class _VisitedTarget:
    def __init__(self, name: str, target: Any, around: Around) -> None:
        self._name, self._target, self._around = name, target, around

    def existing(self, pieces: Sequence[Piece]) -> Any:
        return self._visit(ASK, None, pieces[0].period, partial(self._target.existing, pieces))

    def write(self, piece: Piece, content: Any) -> Any:
        return self._visit(WRITE, piece.item, piece.period, partial(self._target.write, piece, content))

    def _visit(self, role: str, item: str | None, date: str, call: Callable[[], Any]) -> Any:
        return _inside(self._around(Visit(role, self._name, item, date)), call)


class _VisitedExclusiveTarget(_VisitedTarget):
    def address(self, job: str, output: str, version: int, dated: bool) -> str:
        return str(self._target.address(job, output, version, dated))
