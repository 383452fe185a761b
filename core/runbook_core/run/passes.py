"""One pass, from first look to last commit."""

import logging
from dataclasses import replace
from functools import partial

from runbook_core.contract.errors import DefinitionError, LedgerError
from runbook_core.contract.job import Job
from runbook_core.decide.start import doubt_about
from runbook_core.ledger import items, jobs, leases, periods, runs
from runbook_core.ledger.database import Ledger, Transaction
from runbook_core.ledger.tables import IS_OPEN
from runbook_core.report.build import bare_report
from runbook_core.report.model import Report
from runbook_core.run.admission import Overtaken, admit, await_floor, cast_doubt, last_run_facts
from runbook_core.run.attempt import Attempt, Retry
from runbook_core.run.audit import maintain, reconcile, sample_disagrees
from runbook_core.run.context import Abort, Context
from runbook_core.run.finish import finish, finish_without_lease
from runbook_core.run.holder import LeaseLost
from runbook_core.run.planning import draft_plan, rest_of_plan, store_plan
from runbook_core.run.preflight import preflight
from runbook_core.run.work import Worker


def run_pass(job: Job, ledger: Ledger, attempt: Attempt) -> Report | Retry:
    """A scheduled run's report may be followed by a maintenance run, which never changes the outcome."""
    ctx = Context(job, ledger, attempt)
    if job.listing is None and attempt.items is None and attempt.mode == "work":
        raise DefinitionError(f"The job {job.name!r} takes its items from upstream, and was given none.")
    ledger.open(create=True)
    outcome = _pass(ctx)
    if isinstance(outcome, Report) and _maintenance_is_due(ctx):
        try:
            _pass(
                Context(
                    job,
                    ledger,
                    replace(
                        attempt,
                        key=f"{attempt.key}/maintenance",
                        mode="maintenance",
                        last=True,
                        at=ctx.at,
                        if_due=False,
                    ),
                )
            )
        except LedgerError as error:
            ctx.say(f"the maintenance run that followed it failed: {error}", logging.WARNING)
    return outcome


def _maintenance_is_due(ctx: Context) -> bool:
    run, state, constants = ctx.run, ctx.record.state, ctx.constants
    if (
        not constants.maintenance_every
        or not run.held_lease
        or run.backfill
        or run.status not in ("success", "partial")
    ):
        return False
    rested = (
        state.maintained_at is None or run.at - state.maintained_at >= constants.maintenance_interval.total_seconds()
    )
    return rested and state.runs_since_maintenance >= constants.maintenance_every - 1


def _pass(ctx: Context) -> Report | Retry:
    ctx.read(ctx.identify)
    ctx.say(f"{ctx.job.name} v{ctx.job.version}, {ctx.period.label}, pass {ctx.attempt.number}")
    try:
        outcome = _before_lease(ctx) or _under_lease(ctx)
    except Overtaken:
        ctx.close_resources()
        return _pass(Context(ctx.job, ctx.ledger, ctx.attempt))
    except LeaseLost as lost:
        outcome = _fenced(ctx, lost)
    finally:
        if ctx.holder:
            ctx.holder.close()
        ctx.close_resources()
    if isinstance(outcome, Report):
        ctx.say(f"{outcome.status}: {outcome.counts}")
    else:
        ctx.say(f"another pass is due in {outcome.delay:.0f} s", logging.WARNING)
    return outcome


def _before_lease(ctx: Context) -> Report | Retry | None:
    """Returns None once the pass holds the lease."""
    mode, state = ctx.attempt.mode, ctx.record.state
    if not ctx.run.held_lease and (error := ctx.attempt.cancellation.error):
        raise error
    store = mode in ("work", "reconcile")
    if not ctx.run.held_lease:
        if state.suspended and mode != "reconcile":
            return finish_without_lease(ctx, "suspended", state.suspended, store=store)
        if ctx.attempt.if_due and ctx.read(partial(_has_had_its_run, ctx)):
            return finish_without_lease(ctx, "not_due", "the latest scheduled time has had its run", store=False)
        try:
            preflight(ctx)
            if _nothing_to_do(ctx):
                ctx.close_resources()
                return finish_without_lease(ctx, "not_due" if mode == "recover" else None, store=store)
        except Abort as abort:
            return finish_without_lease(ctx, "aborted", abort.cause, abort, store=mode != "maintenance")
    if (rival := admit(ctx)) is None:
        return None
    if ctx.run.held_lease or (ctx.run.backfill and mode == "work"):
        waited = Abort(f"Run {rival.run_id} has held the lease for longer than turn_wait.", "lease", curable=True)
        return finish_without_lease(ctx, "aborted", waited.cause, waited, store=not ctx.run.held_lease)
    return finish_without_lease(ctx, "overlap", f"overlap, skipped: run {rival.run_id} holds the lease", store=store)


def _under_lease(ctx: Context) -> Report | Retry:
    try:
        try:
            await_floor(ctx)
            if error := ctx.attempt.cancellation.error:
                raise error
            if not ctx.checks:
                preflight(ctx)
            ending = _do_the_work(ctx)
        except Abort as abort:
            ending = partial(finish, abort=abort)
        ctx.close_resources()
        return ending(ctx)
    except (LeaseLost, Exception):
        raise
    except BaseException as cancellation:
        record_cancellation(ctx, cancellation)
        raise


def record_cancellation(ctx: Context, cancellation: BaseException) -> None:
    try:
        report = finish(ctx, cancelled=f"The run was cancelled: {ctx.error_text(cancellation)}")
        ctx.say(f"cancelled: {report.counts}" if isinstance(report, Report) else "cancelled", logging.WARNING)
    except (LeaseLost, LedgerError) as problem:
        ctx.held.confirm_stopped()
        ctx.say(f"cancelled, and the next run must reconcile: {problem}", logging.WARNING)


def _do_the_work(ctx: Context) -> "partial[Report | Retry]":
    run, memory = ctx.run, ctx.run.memory
    if run.kind == "maintenance":
        maintain(ctx)
        return partial(finish)
    if memory.planned is None and not memory.forced and ctx.attempt.mode != "reconcile":
        _consult_target(ctx)
    if run.kind == "reconcile":
        if memory.planned is None:
            store_plan(ctx, draft_plan(ctx))
        reconcile(ctx, [*ctx.record.state.doubtful_runs, memory.previous_run])
        return partial(finish)

    if memory.planned is None:
        plan = draft_plan(ctx)
        store_plan(ctx, plan)
        ctx.say(
            f"planned {len(plan.tasks):,} items"
            + f", {len(plan.over_budget):,} are over the budget" * memory.over_budget
        )
    else:
        plan = rest_of_plan(ctx)
    tasks, idle = plan.tasks, not plan.is_news and memory.passes == 1
    del plan
    worker = Worker(ctx)
    worker.work_through(tasks)
    return partial(finish, abort=worker.judge.abort, retry_after=worker.judge.retry_after, idle=idle)


def _consult_target(ctx: Context) -> None:
    """The last question of the start: does the target agree with the last report?"""
    doubt, collected = sample_disagrees(ctx)

    def record(tx: Transaction) -> None:
        ctx.record = jobs.named(tx, ctx.job.name, lock=True)
        cast_doubt(ctx.record, ctx.run, doubt or "", ctx.run.memory.previous_run)
        jobs.save(tx, ctx.record)
        runs.save(tx, ctx.run)

    if doubt:
        ctx.held.commit(record)
    elif collected:
        reconcile(ctx, [ctx.run.memory.previous_run])


def _nothing_to_do(ctx: Context) -> bool:
    """Asked without the lease, so that a job that isn't due never takes it from one that is."""
    mode = ctx.attempt.mode
    if mode not in ("work", "recover") or not ctx.read(partial(_ledger_is_at_rest, ctx)):
        return False
    ctx.run.memory.previous_run = ctx.record.state.last_run
    if mode == "work" and draft_plan(ctx, keep_listing=True).is_news:
        return False
    doubt, collected = sample_disagrees(ctx)
    return doubt is None and not (collected and mode == "work")


def _ledger_is_at_rest(ctx: Context, tx: Transaction) -> bool:
    job = ctx.record
    if job.state.doubt or leases.live(tx, job.id):
        return False
    if ctx.attempt.mode == "work":
        own = periods.find(tx, job.id, ctx.period.label)
        scope = [items.on_date(ctx.own_label)] if ctx.run.backfill else []
        if not (job.id if ctx.job.queue else own and own.state == "listed"):
            return False
        if job.definition != ctx.job.definition():
            return False
        if items.matching(tx, job.id, IS_OPEN, items.IS_DUE, *scope, limit=1):
            return False
    return doubt_about(last_run_facts(tx, job)) is None


def _has_had_its_run(ctx: Context, tx: Transaction) -> bool:
    if ctx.run.backfill or (ctx.job.queue and ctx.job.schedule.cron is None):
        return False
    due_since = max(ctx.job.schedule.last_fire(ctx.at) or ctx.period.end, ctx.period.end)
    return runs.has_run_since(tx, ctx.record.id, due_since.timestamp(), ("success", "partial", "not_due"))


def _fenced(ctx: Context, lost: LeaseLost) -> Report | Retry:
    """The ledger takes nothing more from this pass, not even a report."""
    ctx.held.confirm_stopped()
    cause = f"The run stopped, because {lost}. What it left undone stays planned in the ledger."
    if not lost.replaced and not ctx.attempt.last:
        return Retry(ctx.run.run_id, ctx.constants.retry_delay.total_seconds(), cause)
    run = replace(ctx.run, status="aborted", cause=cause, finished_at=ctx.now(), counts=None)
    try:
        return finish_without_lease(ctx, "aborted", cause, store=False)
    except LedgerError:
        return bare_report(ctx.record, run, next="A reconcile-only run, once the ledger is back.").with_ids("", "")
