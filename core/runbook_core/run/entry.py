"""What is asked before a pass competes for the lease, and how it ends if it doesn't get it."""

from functools import partial

from runbook_core.contract.errors import RunbookError
from runbook_core.decide.start import doubt_about
from runbook_core.decide.verdict import GOOD
from runbook_core.ledger import items, leases, periods, runs
from runbook_core.ledger.database import Transaction
from runbook_core.ledger.tables import IS_OPEN
from runbook_core.report.model import Report
from runbook_core.run.admission import admit, last_run_facts
from runbook_core.run.attempt import Retry
from runbook_core.run.audit import sample_disagrees
from runbook_core.run.context import Abort, Context
from runbook_core.run.finish import finish_without_lease
from runbook_core.run.planning import draft_plan
from runbook_core.run.preflight import preflight


def enter(ctx: Context) -> Report | Retry | None:
    """Returns None once the pass holds the lease."""
    mode, state = ctx.attempt.mode, ctx.record.state
    store = mode in ("work", "reconcile")
    if not ctx.run.held_lease:
        ctx.raise_if_cancelled()
        if state.suspended and mode != "reconcile":
            return finish_without_lease(ctx, "suspended", state.suspended, store=store)
        if ctx.attempt.if_due and ctx.read(partial(has_had_its_run, ctx)):
            return finish_without_lease(ctx, "not_due", "the latest scheduled time has had its run", store=False)
        ctx.read(partial(refuse_pruned_date, ctx))
        try:
            preflight(ctx)
            if _nothing_to_do(ctx):
                ctx.close_resources()
                return finish_without_lease(ctx, "not_due" if mode == "recover" else None, store=store)
        except Abort as abort:
            return finish_without_lease(ctx, "aborted", abort.cause, abort, store=mode != "maintenance")
    if (rival := admit(ctx)) is None:
        return None
    if ctx.is_irreplaceable:
        waited = Abort(f"Run {rival.run_id} has held the lease for longer than turn_wait.", "lease", curable=True)
        return finish_without_lease(ctx, "aborted", waited.cause, waited, store=not ctx.run.held_lease)
    return finish_without_lease(ctx, "overlap", f"overlap, skipped: run {rival.run_id} holds the lease", store=store)


def refuse_pruned_date(ctx: Context, tx: Transaction) -> None:
    own = periods.find(tx, ctx.record.id, ctx.period.label)
    if own and own.state == "pruned":
        raise RunbookError(
            f"The date {own.label} of {ctx.job.name!r} was pruned, so a run for it could deliver its items again. "
            "What it still owes is repaid by the next scheduled run."
        )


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


def has_had_its_run(ctx: Context, tx: Transaction) -> bool:
    if ctx.run.backfill or (ctx.job.queue and ctx.job.schedule.cron is None):
        return False
    due_since = max(ctx.job.schedule.last_fire(ctx.at) or ctx.period.end, ctx.period.end)
    return runs.has_run_since(tx, ctx.record.id, due_since.timestamp(), GOOD)
