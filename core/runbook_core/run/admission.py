"""Winning the lease, and what its new holder must first put in order."""

import random
from dataclasses import dataclass
from functools import partial

from runbook_core.contract.clock import utc
from runbook_core.decide.quarantine import time_has_moved
from runbook_core.decide.start import LastRun, doubt_about, must_wait_turn
from runbook_core.ledger import actions, items, jobs, leases, runs, tallies
from runbook_core.ledger.database import Transaction
from runbook_core.ledger.jobs import JobRecord
from runbook_core.ledger.leases import LeaseRecord
from runbook_core.ledger.runs import RunRecord
from runbook_core.ledger.tables import IS_OPEN
from runbook_core.report.build import own_rows, stored_report
from runbook_core.run.context import Context
from runbook_core.run.finish import file_report
from runbook_core.run.registration import note_definition
from runbook_core.run.settling import Settler

POLL_SECONDS = 0.1
TURN_POLL_SECONDS = 1.0


class Overtaken(Exception):
    """The ledger changed between looking and competing, so the pass must look again."""


@dataclass(frozen=True)
class Rival:
    """Another run's live lease."""

    run_id: str
    has_other_work: bool
    """It is another job's, or a backfill: it won't deliver what this run would."""


def admit(ctx: Context) -> Rival | None:
    """Take the lease and set `ctx.holder`, or return who has it."""
    if (rival := _try_for_lease(ctx)) is None:
        return None
    patient = _waits_its_turn(ctx, rival)
    limit = (ctx.constants.turn_wait if patient else ctx.constants.lease_wait).total_seconds()
    waited_for, since = None, ctx.clock.monotonic()
    while rival:
        if patient and rival.run_id != waited_for:
            waited_for, since = rival.run_id, ctx.clock.monotonic()
            ctx.say(f"waiting for run {rival.run_id} to release the lease")
        if (waited := ctx.clock.monotonic() - since) >= limit:
            return rival
        nap(ctx, (TURN_POLL_SECONDS if waited > 10 else POLL_SECONDS) * random.uniform(0.5, 1))
        rival = _try_for_lease(ctx)
    return None


def await_floor(ctx: Context) -> None:
    """Give a fenced predecessor time to stop, then account for the calls that it left open."""
    holder, run = ctx.held, ctx.run
    lease = outwait_predecessor(ctx, holder.lease)

    def begin(tx: Transaction) -> None:
        if interrupted:
            ctx.settle_interrupted_calls(tx, died=died)
        ctx.save_run(tx)

    interrupted, run.memory.in_pass = run.memory.in_pass, True
    died = not lease.predecessor_stopped
    holder.commit(begin)


def outwait_predecessor(ctx: Context, taken: LeaseRecord) -> LeaseRecord:
    """Returns the lease as it stands once its earlier holders have stopped, or run out of time."""

    def with_floor(tx: Transaction) -> LeaseRecord | None:
        lease = leases.find(tx, taken.name) or taken
        return lease if lease.has_the_floor(tx.now()) else None

    if (lease := ctx.read(with_floor)) is None:
        ctx.say(f"an earlier try may still be writing; waiting until it stops, or {utc(taken.quiet_at):%H:%M:%S} UTC")
    while lease is None:
        nap(ctx)
        lease = ctx.read(with_floor)
    return lease


def last_run_facts(tx: Transaction, job: JobRecord) -> LastRun | None:
    run = runs.find(tx, job.state.last_run)
    if run is None:
        return None if job.state.last_run is None else LastRun(job.state.last_run, True, None, {}, False, 0, ())
    report, own = stored_report(tx, run.run_id), own_rows(job, run)
    strangers = items.count_by(
        tx, job.id, ["run_id"], *own, ~items.written_by(run.run_id), items.written_by_strangers(job.id)
    )
    its_dates = items.on_dates({run.label, *run.memory.labels})
    return LastRun(
        run_id=run.run_id,
        finished=run.status is not None,
        reported=dict(report.counts) if report else None,
        counted=tallies.five_counts(items.count_states(tx, job.id, *own)),
        acted_on=job.state.acted_on,
        unaccounted=items.count(tx, job.id, IS_OPEN, items.IS_UNACCOUNTED, its_dates),
        strangers=tuple(run_id for (run_id,) in strangers),
    )


def cast_doubt(job: JobRecord, run: RunRecord, doubt: str, about: str | None) -> None:
    job.state.doubt = job.state.doubt or doubt
    job.state.doubtful_runs = sorted({*job.state.doubtful_runs, *filter(None, [about])})
    run.kind, run.memory.forced = "reconcile", True


def nap(ctx: Context, seconds: float = POLL_SECONDS) -> None:
    ctx.clock.sleep(seconds)
    ctx.raise_if_cancelled()
    if ctx.holder and ctx.clock.monotonic() >= ctx.holder.safe_until:
        ctx.holder.confirm()


def rival_of(ctx: Context, tx: Transaction) -> Rival | None:
    for lease in leases.live(tx, ctx.record.id, ctx.lease_name):
        if lease.run_id != ctx.run.run_id:
            holder = runs.find(tx, lease.run_id)
            return Rival(lease.run_id, lease.job_id != ctx.record.id or bool(holder and holder.backfill))
    return None


def _waits_its_turn(ctx: Context, rival: Rival) -> bool:
    lost_last_time = ctx.read(lambda tx: any(run.status == "overlap" for run in runs.latest(tx, ctx.record.id)))
    return ctx.attempt.mode != "recover" and must_wait_turn(
        irreplaceable=ctx.is_irreplaceable, holder_has_other_work=rival.has_other_work, lost_last_time=lost_last_time
    )


def _try_for_lease(ctx: Context) -> Rival | None:
    """Looking first spares a loser the wait for a busy holder's locks."""
    return ctx.read(partial(rival_of, ctx)) or _compete(ctx)


def _compete(ctx: Context) -> Rival | None:
    ttl = ctx.constants.lease_ttl.total_seconds()
    with ctx.ledger.write() as tx:
        # Always the lease before the job, as in a holder's commits, or two could wait for each other.
        before = leases.lock(tx, ctx.lease_name, ttl)
        job = ctx.record = jobs.register(tx, ctx.job.name, ctx.job.definition())
        if rival := rival_of(ctx, tx):
            return rival
        stored = runs.find(tx, ctx.run.run_id)
        if (stored and stored.status) or (not stored and job.state.suspended and ctx.attempt.mode != "reconcile"):
            raise Overtaken
        jobs.claim(tx, job.name, ctx.job.addresses)
        ctx.run = stored or ctx.run
        if not stored:
            _open_run(ctx, tx, job)
        ctx.run.memory.passes += 1
        note_definition(tx, job, ctx.job.definition(), ctx.stamp(), report_unlogged=not stored)
        jobs.save(tx, job)
        runs.save(tx, ctx.run)
        began = ctx.clock.monotonic()
        lease = leases.take(tx, before, job.id, ctx.run.run_id, ttl)
    ctx.hold(lease, began)
    return None


def _open_run(ctx: Context, tx: Transaction, job: JobRecord) -> None:
    run, state = ctx.run, job.state
    last = runs.find(tx, state.last_run)
    if doubt := doubt_about(last_run_facts(tx, job)) or state.doubt:
        cast_doubt(job, run, doubt, state.last_run)
    if last and last.status is None:
        _close_crashed(ctx, tx, job, last)
    actions.apply_waiting(tx, job)
    if not (last and last.status == "reconcile_only" and last.memory.forced):
        state.forced_reconciles = 0
    if not run.backfill and time_has_moved(run.at, run.label, state.tick_at, state.tick_period, ctx.constants):
        state.tick, state.tick_at, state.tick_period = state.tick + 1, run.at, run.label
    run.job_id, run.held_lease, run.started_at = job.id, True, ctx.now()
    run.memory.previous_run, state.last_run = state.last_run, run.run_id
    run.memory.broken_steps = {tag: error for tag, error in state.broken_steps.items() if ctx.shape.step(tag)}
    run.memory.probes = dict.fromkeys(run.memory.broken_steps, 0)


def _close_crashed(ctx: Context, tx: Transaction, job: JobRecord, crashed: RunRecord) -> None:
    """It gets the report that it could not write, of what the ledger showed when it stopped."""
    settler = Settler(tx, job, crashed, ctx.now())
    settler.settle_calls(died=True)
    items.record_debt(tx, settler.stamp, "unresolved prior run")
    job.state.careful |= crashed.kind == "work" and crashed.memory.in_pass
    crashed.memory.crashed = True
    crashed.cause = f"It stopped without a report. Run {ctx.run.run_id} found that its lease had lapsed."
    crashed.evidence = crashed.evidence or f"Run {crashed.run_id} stopped without a report, and its lease lapsed."
    file_report(tx, job, crashed, "aborted", ctx.now())
