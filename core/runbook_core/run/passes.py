"""One pass, from first look to last commit."""

import logging
from dataclasses import replace

from runbook_core.contract.errors import DefinitionError, LedgerError
from runbook_core.contract.job import Job
from runbook_core.ledger import runs
from runbook_core.ledger.database import Ledger, Transaction
from runbook_core.report.model import Report
from runbook_core.run.admission import cast_doubt
from runbook_core.run.attempt import Attempt, Retry
from runbook_core.run.audit import maintain, reconcile, sample_disagrees
from runbook_core.run.conduct import conduct
from runbook_core.run.context import Context
from runbook_core.run.entry import enter
from runbook_core.run.finish import Ending, finish
from runbook_core.run.planning import Plan, draft_plan, rest_of_plan, store_plan
from runbook_core.run.preflight import preflight
from runbook_core.run.work import Worker


def run_pass(job: Job, ledger: Ledger, attempt: Attempt) -> Report | Retry:
    ctx = start(job, ledger, attempt)
    outcome = conduct(ctx, enter, _work, finish)
    maintain_if_due(ctx)
    return outcome


def start(job: Job, ledger: Ledger, attempt: Attempt) -> Context:
    """Refuses bad input before the ledger is touched."""
    ctx = Context(job, ledger, attempt)
    if job.listing is None and attempt.items is None and attempt.mode == "work":
        raise DefinitionError(f"The job {job.name!r} takes its items from upstream, and was given none.")
    ledger.open(create=True)
    return ctx


def prepare(ctx: Context) -> Plan | None:
    """All that comes before the first write. Returns None for a run that writes nothing, which is then complete."""
    run, memory = ctx.run, ctx.run.memory
    if not ctx.checks:
        preflight(ctx)
    if run.kind == "maintenance":
        maintain(ctx)
        return None
    if memory.planned is None and not memory.forced and ctx.attempt.mode != "reconcile":
        _consult_target(ctx)
    if run.kind == "reconcile":
        if memory.planned is None:
            store_plan(ctx, draft_plan(ctx))
        reconcile(ctx, [*ctx.record.state.doubtful_runs, memory.previous_run])
        return None
    if memory.planned is not None:
        return Plan() if ctx.shards else rest_of_plan(ctx)
    plan = draft_plan(ctx)
    store_plan(ctx, plan)
    ctx.say(
        f"planned {len(plan.tasks):,} items" + f"; {len(plan.over_budget):,} are over the budget" * memory.over_budget
    )
    return plan


def maintain_if_due(ctx: Context) -> None:
    """It follows a scheduled run's report in the same task, so it never costs a delivery, nor changes the outcome."""
    run, state, constants = ctx.run, ctx.record.state, ctx.constants
    delivered = run.held_lease and not run.backfill and run.status in ("success", "partial")
    if (
        not delivered
        or not constants.maintenance_every
        or state.runs_since_maintenance < constants.maintenance_every - 1
    ):
        return
    if state.maintained_at and run.at - state.maintained_at < constants.maintenance_interval.total_seconds():
        return
    key = f"{ctx.attempt.key}/maintenance"
    attempt = replace(ctx.attempt, key=key, mode="maintenance", last=True, at=ctx.at, if_due=False)
    try:
        conduct(Context(ctx.job, ctx.ledger, attempt), enter, _work, finish)
    except LedgerError as error:
        ctx.say(f"the maintenance run that followed it failed: {error}", logging.WARNING)


def _work(ctx: Context) -> Ending:
    if (plan := prepare(ctx)) is None:
        return Ending()
    tasks, idle = plan.tasks, not plan.is_news and ctx.run.memory.passes == 1
    del plan  # What is over the budget may be far more than the plan.
    return replace(Worker(ctx).work_through(tasks), idle=idle)


def _consult_target(ctx: Context) -> None:
    """The last question of the start: does the target agree with the last report?"""
    doubt, collected = sample_disagrees(ctx)

    def record(tx: Transaction) -> None:
        with ctx.editing_job(tx) as job:
            cast_doubt(job, ctx.run, doubt or "", ctx.run.memory.previous_run)
        runs.save(tx, ctx.run)

    if doubt:
        ctx.held.commit(record)
    elif collected:
        reconcile(ctx, [ctx.run.memory.previous_run])
