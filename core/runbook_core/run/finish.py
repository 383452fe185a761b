"""Ending a pass: with the run's report, or with the wish for another pass."""

import random
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from runbook_core.contract.clock import utc
from runbook_core.contract.shape import name_of
from runbook_core.decide.classes import retry_delay
from runbook_core.decide.progress import Reason, State
from runbook_core.decide.verdict import Status, verdict
from runbook_core.ledger import actions, items, jobs, leases, periods, runs, tallies
from runbook_core.ledger.database import Transaction
from runbook_core.ledger.jobs import JobRecord
from runbook_core.ledger.runs import RunRecord
from runbook_core.ledger.tables import IS_OPEN
from runbook_core.report.build import build_report, own_rows, with_ids
from runbook_core.report.fixes import command
from runbook_core.report.model import Failure, Report
from runbook_core.run.attempt import Retry
from runbook_core.run.context import Abort, Context
from runbook_core.run.settling import Settler


@dataclass(frozen=True)
class Ending:
    """How a pass's work came to an end."""

    abort: Abort | None = None
    cancelled: str | None = None
    retry_after: float = 0
    """The longest that a server asked us to wait."""
    idle: bool = False
    """The run found nothing that an earlier one hadn't done."""


def finish(ctx: Context, ending: Ending) -> Report | Retry:
    """For the holder of the lease."""
    abort, cancelled = ending.abort, ending.cancelled

    def write(tx: Transaction) -> Report | Retry:
        with ctx.editing_job(tx) as job:
            return conclude(tx, job)

    def conclude(tx: Transaction, job: JobRecord) -> Report | Retry:
        run, settler = ctx.run, Settler(tx, job, ctx.run, ctx.now())
        run.memory.in_pass = False
        settler.settle_calls(died=False)
        if stopped := cancelled or (abort and abort.cause):
            _record_stop(ctx, tx, settler.stamp, "connection lost" if cancelled else "aborted", stopped)
        actions.apply_waiting(tx, job)
        if retry := wish_for_retry(ctx, ending, settler):
            runs.save(tx, run)
            wait = max(retry.delay, ctx.attempt.engine_delay) + ctx.constants.waiting_margin.total_seconds()
            leases.leave(tx, ctx.held.lease, waiting_for=wait)
            return retry
        _close_accounts(ctx, tx, job, settler, reached_end=not stopped)
        states = items.count_states(tx, job.id, *own_rows(job, run))
        status, run.cause = ("aborted", stopped) if stopped else _status(ctx, tx, job, states, idle=ending.idle)
        _remember(ctx, job, status)
        leases.leave(tx, ctx.held.lease)
        report = file_report(tx, job, run, status, ctx.now(), states, **_findings(ctx, abort, states))
        return with_ids(tx, job, run, report)

    return ctx.held.leave(write)


def finish_without_lease(
    ctx: Context, status: Status | None, cause: str | None = None, abort: Abort | None = None, *, store: bool = True
) -> Report | Retry:
    """Only the run's own report is stored. With no `status`, the ledger's counts decide it."""
    if abort and (retry := wish_for_retry(ctx, Ending(abort), None)):
        return retry
    with ctx.ledger.write() if store else ctx.ledger.read() as tx:
        job = ctx.record = jobs.register(tx, ctx.job.name, ctx.job.definition()) if store else ctx.record
        run, states = ctx.run, items.count_states(tx, job.id, *own_rows(job, ctx.run))
        status, run.cause = (status, cause) if status else _status(ctx, tx, job, states, idle=True)
        run.job_id = job.id
        report = file_report(tx, job, run, status, ctx.now(), states, store=store, **_findings(ctx, abort, states))
        return with_ids(tx, job, run, report)


def file_report(
    tx: Transaction,
    job: JobRecord,
    run: RunRecord,
    status: Status,
    now: float,
    states: Mapping[State, int] | None = None,
    *,
    store: bool = True,
    **findings: Any,
) -> Report:
    run.status, run.finished_at = status, now
    run.counts = tallies.five_counts(states or items.count_states(tx, job.id, *own_rows(job, run)))
    if store and run.held_lease:
        tallies.refresh(tx, job.id, set(run.memory.labels) - {run.label})
        periods.update(tx, job.id, [run.label], counts=run.counts)
    report = build_report(tx, job, run, **findings)
    run.debt = report.total("debts")
    if store:
        runs.save(tx, run)
        runs.save_report(tx, run.run_id, report.model_dump_json())
    return report


def wish_for_retry(ctx: Context, ending: Ending, settler: Settler | None) -> Retry | None:
    constants, abort, retry_after = ctx.constants, ending.abort, ending.retry_after
    if ctx.attempt.last or ending.cancelled:
        return None
    if abort:
        worth_waiting = abort.curable and abort.retry_after <= constants.max_retry_delay.total_seconds()
        reason, retry_after = abort.cause if worth_waiting else None, abort.retry_after
    else:
        reason = settler.wants_another_pass() if settler and ctx.repeats_left else None
    if reason is None:
        return None
    return Retry(ctx.run.run_id, retry_delay(ctx.attempt.number, retry_after, random.random(), constants), reason)


def _record_stop(ctx: Context, tx: Transaction, stamp: items.Stamp, reason: Reason, cause: str) -> None:
    run = ctx.run
    if items.record_debt(tx, stamp, "unresolved prior run" if run.kind == "reconcile" else reason) or not run.evidence:
        run.evidence = cause
    if reason == "aborted" and run.memory.over_budget:
        # A date whose own data is bad would else fill every plan, and starve what is over the budget.
        mine = items.left_of_plan(run.run_id)
        for label in items.open_labels(tx, stamp.job_id, *mine, items.IS_TROUBLED):
            items.update(tx, stamp.job_id, IS_OPEN, *mine, items.on_date(label), failed_period=run.period_end)


def _close_accounts(ctx: Context, tx: Transaction, job: JobRecord, settler: Settler, *, reached_end: bool) -> None:
    run, broken = ctx.run, ctx.run.memory.broken_steps
    if run.kind == "work":
        settler.give_strikes(ctx.job.schedule.period_at(ctx.at).label)
        if ctx.constants.supersede and not ctx.job.queue:
            settler.supersede()
    if not reached_end:
        return
    if run.kind == "work":
        if ctx.constants.time_budget:
            items.update(tx, job.id, IS_OPEN, items.IS_UNACCOUNTED, items.in_state(State.OWED), state=int(State.QUEUED))
        if items.record_debt(tx, settler.stamp, "failed"):
            run.evidence = "\n".join(broken.values()) or "The run ended before it came to this."
        return
    items.record_debt(tx, settler.stamp, "unresolved prior run")
    run.evidence = f"Found missing by a reconcile-only run{f', because {job.state.doubt}' if job.state.doubt else ''}."
    for doubtful in filter(None, map(partial(runs.find, tx), job.state.doubtful_runs)):
        # Its rows have now been checked against the target, so this run vouches for those of unknown writers.
        items.update(tx, job.id, *own_rows(job, doubtful), items.written_by_strangers(job.id), run_id=run.run_id)


def _status(
    ctx: Context, tx: Transaction, job: JobRecord, states: Mapping[State, int], *, idle: bool
) -> tuple[Status, str | None]:
    run = ctx.run
    if run.held_lease and run.kind != "work":
        return ("maintenance", None) if run.kind == "maintenance" else ("reconcile_only", job.state.doubt)
    if probed := [tag for tag in run.memory.broken_steps if run.memory.probes.get(tag)]:
        return "failed", f"The step {name_of(probed[0])} is still broken. {run.memory.broken_steps[probed[0]]}"
    scope = own_rows(job, run) if run.backfill else []
    unlisted = run.memory.bad_entries or (not run.backfill and periods.in_state(tx, job.id, "due", "missed"))
    undone = unlisted or items.matching(tx, job.id, IS_OPEN, *scope, limit=1)
    status, cause = verdict(states, anything_undone=bool(undone), tolerate=ctx.constants.tolerate)
    return "not_due" if idle and status == "success" else status, cause


def _remember(ctx: Context, job: JobRecord, status: Status) -> None:
    run, state, constants = ctx.run, job.state, ctx.constants
    state.acted_on = False
    if run.kind == "work":
        state.broken_steps = run.memory.broken_steps
        state.careful = state.careful and status == "aborted"
        state.runs_since_maintenance += not run.backfill
        if run.memory.planned is not None:
            fruitless = run.memory.over_budget and not run.memory.worked_items
            state.fruitless_runs = state.fruitless_runs + 1 if fruitless else 0
    elif run.kind == "maintenance":
        state.runs_since_maintenance, state.maintained_at = 0, run.at
    elif status == "reconcile_only":
        state.forced_reconciles = (
            state.forced_reconciles + 1 if run.memory.forced and ctx.attempt.mode != "reconcile" else 0
        )
        if state.forced_reconciles >= constants.suspend_after and not state.suspended:
            state.suspended = (
                f"{state.forced_reconciles} runs in a row had to be reconcile-only, the last because {state.doubt}."
            )
            state.suspended_at = ctx.now()
        state.doubt, state.doubtful_runs = None, []


def _findings(ctx: Context, abort: Abort | None, states: Mapping[State, int]) -> dict[str, Any]:
    expect, warnings = ctx.constants.expect, list(ctx.warnings)
    if expect and ctx.run.memory.planned is not None and ctx.run.kind == "work" and states[State.DONE] < expect:
        warnings.append(f"Only {states[State.DONE]:,} items are done, and at least {expect:,} are expected.")
    sent = ctx.record.state.test_alert_at
    if sent is not None and ctx.now() - sent > ctx.constants.ack_within.total_seconds():
        unheard = f"Nobody acknowledged the test alert of {utc(sent):%Y-%m-%d %H:%M} UTC, so alerts may reach no one."
        warnings.append(f"{unheard} If it arrived: {command('ack', ctx.job.name)}")
    failure = abort and Failure(
        item=None,
        business_date=ctx.run.label,
        output=abort.operation,
        failure_class="A",
        question=abort.question,
        errors=[abort.cause],
    )
    return {"checks": ctx.checks, "warnings": warnings, "run_failure": failure}
