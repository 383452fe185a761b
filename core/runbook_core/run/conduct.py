"""The frame of every pass: whatever stops it, the debt is recorded and the lease let go."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from runbook_core.contract.errors import LedgerError
from runbook_core.report.build import bare_report
from runbook_core.report.model import Report
from runbook_core.run.admission import Overtaken, await_floor
from runbook_core.run.attempt import Retry
from runbook_core.run.context import Abort, Context
from runbook_core.run.finish import Ending, finish_without_lease
from runbook_core.run.holder import LeaseLost

T = TypeVar("T")


def conduct(
    ctx: Context,
    begin: Callable[[Context], T | None],
    work: Callable[[Context], Ending],
    end: Callable[[Context, Ending], T],
) -> T | Report | Retry:
    """`begin` returns the outcome, or None once the pass holds its lease."""
    outcome: T | Report | Retry
    try:
        while True:
            ctx.read(ctx.identify)
            ctx.say(f"{ctx.job.name} v{ctx.job.version}, {ctx.period.label}, pass {ctx.attempt.number}")
            try:
                outcome = begin(ctx) or _under_lease(ctx, work, end)
                break
            except Overtaken:
                continue
    except LeaseLost as lost:
        outcome = _fenced(ctx, lost)
    finally:
        if ctx.holder:
            ctx.holder.close()
        ctx.close_resources()
    if isinstance(outcome, Report):
        ctx.say(f"{outcome.status}: {outcome.counts}")
    elif isinstance(outcome, Retry):
        ctx.say("this pass asks for another", logging.WARNING)
    return outcome


def _under_lease(ctx: Context, work: Callable[[Context], Ending], end: Callable[[Context, Ending], T]) -> T:
    try:
        try:
            await_floor(ctx)
            ctx.raise_if_cancelled()
            ending = work(ctx)
        except Abort as abort:
            ending = Ending(abort=abort)
        ctx.close_resources()
        return end(ctx, ending)
    except (LeaseLost, Exception):
        raise
    except BaseException as cancellation:
        try:
            end(ctx, Ending(cancelled=f"The run was cancelled: {ctx.error_text(cancellation)}"))
            ctx.say("cancelled; what is left is recorded", logging.WARNING)
        except (LeaseLost, LedgerError) as problem:
            ctx.held.confirm_stopped()
            ctx.say(f"cancelled, and could record nothing more: {problem}", logging.WARNING)
        raise


def _fenced(ctx: Context, lost: LeaseLost) -> Report | Retry:
    """The ledger takes nothing more from this pass, not even a report."""
    ctx.held.confirm_stopped()
    cause = f"The run stopped, because {lost}. What it left undone stays planned in the ledger."
    if not lost.replaced and not ctx.attempt.last:
        return Retry(ctx.run.run_id, ctx.constants.retry_delay.total_seconds(), cause)
    try:
        return finish_without_lease(ctx, "aborted", cause, store=False)
    except LedgerError:
        run = replace(ctx.run, status="aborted", cause=cause, finished_at=ctx.now(), counts=None)
        return bare_report(ctx.record, run, next="A reconcile-only run, once the ledger is back.").with_ids("", "")
