"""What a run would do, found out without writing anything or taking the lease."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import Field

from runbook_core.contract.errors import NoLedger
from runbook_core.contract.job import Job
from runbook_core.decide.selection import Task
from runbook_core.decide.start import doubt_about
from runbook_core.ledger.database import Ledger
from runbook_core.report.model import Check, Part
from runbook_core.run.admission import last_run_facts, rival_of
from runbook_core.run.attempt import Attempt
from runbook_core.run.audit import sample_disagrees
from runbook_core.run.context import Abort, Context
from runbook_core.run.entry import has_had_its_run, refuse_pruned_date
from runbook_core.run.planning import Plan, draft_plan
from runbook_core.run.preflight import preflight

Outcome = Literal["work", "not_due", "reconcile_only", "overlap", "suspended", "aborted"]


class PlannedDate(Part):
    business_date: str
    debt: list[str] = Field(description="Items that it would repay.")
    new: list[str]
    queued: list[str] = Field(description="Over the budget.")
    set_aside: list[str] = Field(description="Due, but in quarantine or no longer listed.")


class Preview(Part):
    job: str
    business_date: str
    outcome: Outcome
    cause: str | None = None
    checks: list[Check]
    dates: list[PlannedDate]
    unlistable: dict[str, str] = Field(description="For each date that can't be listed, why not.")
    unreadable: dict[str, list[str]] = Field(description="For each date, the entries of its listing that are no items.")
    too_old: list[str] = Field(description="Missed dates that it would not catch up on.")


def preview(job: Job, ledger: Ledger, attempt: Attempt) -> Preview:
    """It calls the job's dependency checks and listings, and asks the target about the last run's outputs."""
    with _existing_or_blank(ledger) as readable:
        ctx = Context(job, readable, attempt)
        try:
            ctx.read(ctx.identify)
            outcome, cause, plan = _foresee(ctx)
        except Abort as abort:
            outcome, cause, plan = "aborted", abort.cause, Plan()
        finally:
            ctx.close_resources()
    return Preview(
        job=job.name,
        business_date=ctx.period.label,
        outcome=outcome,
        cause=cause,
        checks=ctx.checks,
        dates=_by_date(plan),
        unlistable={period.label: problem for period, problem in plan.unlistable.items()},
        unreadable=ctx.run.memory.bad_entries,
        too_old=[period.label for period in plan.too_old],
    )


def _foresee(ctx: Context) -> tuple[Outcome, str | None, Plan]:
    """The questions that a real run asks, in the same order."""
    state = ctx.record.state
    if state.suspended:
        return "suspended", state.suspended, Plan()
    if ctx.attempt.if_due and ctx.read(partial(has_had_its_run, ctx)):
        return "not_due", "the latest scheduled time has had its run", Plan()
    ctx.read(partial(refuse_pruned_date, ctx))
    preflight(ctx)
    if rival := ctx.read(partial(rival_of, ctx)):
        waits = "; a backfill would wait its turn" * ctx.run.backfill
        return "overlap", f"run {rival.run_id} holds the lease{waits}", Plan()
    ctx.run.memory.previous_run = state.last_run
    doubt = doubt_about(ctx.read(lambda tx: last_run_facts(tx, ctx.record))) or state.doubt
    if doubt := doubt or sample_disagrees(ctx)[0]:
        return "reconcile_only", doubt, Plan()
    plan = draft_plan(ctx)
    return "work" if plan.is_news else "not_due", None, plan


def _by_date(plan: Plan) -> list[PlannedDate]:
    lists: dict[str, list[Task]] = {
        "debt": [task for task in plan.tasks if task.is_debt],
        "new": [task for task in plan.tasks if not task.is_debt],
        "queued": plan.over_budget,
        "set_aside": plan.set_aside,
    }
    ids: defaultdict[str, dict[str, list[str]]] = defaultdict(lambda: {name: [] for name in lists})
    for name, tasks in lists.items():
        for task in tasks:
            ids[task.due.label][name].append(task.item.id)
    return [PlannedDate(business_date=label, **ids[label]) for label in sorted(ids)]


@contextmanager
def _existing_or_blank(ledger: Ledger) -> Iterator[Ledger]:
    """Before a job's first run, a throw-away ledger answers as a new one would."""
    try:
        ledger.open()
    except NoLedger:
        with tempfile.TemporaryDirectory() as scratch, Ledger(Path(scratch, "blank.db")) as blank:
            blank.mask = ledger.mask
            yield blank.open(create=True)
    else:
        yield ledger
