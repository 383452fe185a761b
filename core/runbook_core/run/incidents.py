"""Reading one failed call: what to record of it, and whether it may be tried again."""

from dataclasses import dataclass
from typing import Any

from runbook_core.contract.shape import name_of
from runbook_core.contract.signals import AbandonItem, AbortRun, NotDelivered
from runbook_core.contract.skips import Ceiling, LostConnection
from runbook_core.decide.progress import FailureClass, Trouble, last_step
from runbook_core.decide.selection import Task
from runbook_core.decide.skips import Refusal, judge_claim
from runbook_core.decide.symptoms import Symptom, read_error
from runbook_core.ledger.events import Event
from runbook_core.run.calls import Scope
from runbook_core.run.context import Context
from runbook_core.run.threads import ItemTimeout

MAX_ERRORS_KEPT = 10


class GateRefused(Exception):
    """A gate returned False."""


class NotProduced(Exception):
    """A step returned, but the target doesn't have its output."""


@dataclass(slots=True)
class Incident:
    """One failed call, until it is known whose fault it was."""

    task: Task
    tag: str
    trouble: Trouble
    symptom: Symptom
    ruled: FailureClass | None
    """The class that the job's own rules give it."""
    is_skip: bool
    """A valid claim that says nothing about anything shared."""
    timed_out: bool
    number: int = 0
    checked: bool = False
    """The dependencies were sound after it."""


def record_incident(
    ctx: Context, scope: Scope, task: Task, tag: str, error: Exception, *, attempts: int, maybe_sent: bool = False
) -> Incident:
    """`maybe_sent`: the call was begun, and nothing can check or repeat it."""
    task.troubles = task.troubles if task.troubles is not None else {}
    symptom = read_error(error, ctx.mask, task.item.id, now=ctx.clock.now())
    claim = judge_claim(error, ctx.mask, last_step(ctx.shape, task.results or {}, task.troubles))
    trouble = task.troubles.setdefault(tag, Trouble())
    if trouble.run_id != ctx.run.run_id:
        trouble.run_id, trouble.errors, trouble.attempts = ctx.run.run_id, [], 0
    trouble.attempts += 1
    trouble.failed_runs += trouble.attempts == 1
    trouble.errors = [*trouble.errors, symptom.text][-MAX_ERRORS_KEPT:]
    trouble.signature, trouble.calling, trouble.failure_class, trouble.skip = symptom.signature, False, None, None
    trouble.reason = "repeated failure" if trouble.attempts > 1 else "failed"
    trouble.blameless, trouble.abandons = symptom.throttled, isinstance(error, AbandonItem)
    too_late = (symptom.retry_after or 0) > ctx.constants.max_retry_delay.total_seconds()
    timed_out = isinstance(error, ItemTimeout)
    final = too_late or timed_out or isinstance(error, AbandonItem | GateRefused)
    trouble.retry = trouble.attempts < attempts and not final

    if isinstance(claim, Refusal):
        _violation(ctx, task, tag, f"A skip was refused: {claim.reason}")
    elif claim is not None:
        trouble.reason, trouble.skip, trouble.blameless = claim.kind, claim.model_dump(), True
        trouble.retry = trouble.retry and claim.kind != "needs human"
        if isinstance(claim, Ceiling):
            trouble.resume_from = claim.resume_from
    is_skip = claim is not None and not isinstance(claim, Refusal | LostConnection)
    ruled = None if is_skip else _users_rule(ctx, scope, task, tag, error)

    # A lost connection is the very case in which a request may have arrived and its answer not.
    unsent = (
        ruled
        or symptom.never_sent
        or isinstance(error, NotDelivered)
        or (claim and not isinstance(claim, LostConnection))
    )
    if maybe_sent and (timed_out or not unsent):
        trouble.hold, trouble.reason, trouble.retry = "unknown", "outcome unknown", False
    ctx.held.events.append(
        Event("attempt", task.due.label, task.token, {"output": name_of(tag), "error": symptom.text})
    )
    return Incident(task, tag, trouble, symptom, ruled, is_skip, timed_out)


def _users_rule(ctx: Context, scope: Scope, task: Task, tag: str, error: Exception) -> FailureClass | None:
    if isinstance(error, AbortRun | AbandonItem):
        return "A" if isinstance(error, AbortRun) else "B"
    scope.update(error=error, item=task.item, period=task.due.period)
    for classifier in ctx.job.classifiers:
        try:
            answer: Any = scope.call(ctx.caller.bind(classifier))
        except Exception as own_error:
            _violation(ctx, task, tag, f"The {classifier} failed, and was ignored: {ctx.error_text(own_error)}")
            continue
        for failure_class in ("A", "B", "C"):
            if isinstance(answer, str) and answer.strip().upper() == failure_class:
                return failure_class
        if answer is not None:
            _violation(ctx, task, tag, f"The {classifier} was ignored: it must return 'A', 'B', 'C' or None.")
    return None


def _violation(ctx: Context, task: Task, tag: str, what: str) -> None:
    ctx.held.events.append(Event("violation", task.due.label, task.token, {"output": name_of(tag), "what": what}))
