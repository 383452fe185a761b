"""Dropping old history. Open debt, what is held, and whatever prevents a second delivery all stay."""

from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from runbook_core.contract.errors import RunbookError
from runbook_core.decide.progress import State
from runbook_core.ledger import actions, items, jobs, leases, periods, runs, tables
from runbook_core.ledger.database import Ledger, Transaction
from runbook_core.ledger.jobs import JobRecord


@dataclass(frozen=True)
class Pruned:
    dates: int
    items: int
    runs: int
    events: int


def prune(ledger: Ledger, job: str, older_than: timedelta, *, who: str, why: str) -> Pruned:
    """A queue keeps every item's row, which alone shows that it was delivered. A date keeps its counts."""
    with ledger.open().write() as tx:
        record = _at_rest(tx, job)
        actions.log(tx, record, "prune", who, why)
        cutoff = tx.now() - older_than.total_seconds()
        old = periods.matching(tx, record.id, tables.periods.c.period_end < cutoff)
    dates = rows = 0
    for period in old:
        # A transaction for each date, so that a run which starts meanwhile never waits long.
        with ledger.write() as tx:
            if dropped := _prune_date(tx, _at_rest(tx, job), period.label):
                dates, rows = dates + 1, rows + dropped
    with ledger.write() as tx:
        record = _at_rest(tx, job)
        return Pruned(dates, rows, _prune_runs(tx, record, cutoff), _prune_events(tx, record, cutoff))


def _at_rest(tx: Transaction, name: str) -> JobRecord:
    job = jobs.named(tx, name, lock=True)
    if live := leases.live(tx, job.id):
        raise RunbookError(f"Run {live[0].run_id} of {job.name!r} is live. Prune when it has ended.")
    return job


def _still_asked_about(job: JobRecord) -> list[str]:
    """The runs that the next start will compare with the ledger."""
    return [*filter(None, [job.state.last_run]), *job.state.doubtful_runs]


def _prune_date(tx: Transaction, job: JobRecord, label: str) -> int:
    period = periods.find(tx, job.id, label)
    recent = (run.label for run_id in _still_asked_about(job) if (run := runs.find(tx, run_id)))
    is_latest = period is not None and period.period_end >= (job.state.planned_through or 0)
    if period is None or period.state not in ("listed", "pruned") or is_latest or label in recent:
        return 0
    closed = (items.on_date(label), items.IS_CLOSED)
    states = items.count_states(tx, job.id, *closed)
    done, written_off = period.pruned_done + states[State.DONE], period.pruned_written_off + states[State.WRITTEN_OFF]
    periods.update(tx, job.id, [label], state="pruned", pruned_done=done, pruned_written_off=written_off)
    return tx.execute(tables.items.delete().where(tables.items.c.job_id == job.id, *closed)).rowcount


def _prune_runs(tx: Transaction, job: JobRecord, cutoff: float) -> int:
    run, item = tables.runs.c, tables.items.c
    old = [run.job_id == job.id, run.finished_at < cutoff, run.run_id.not_in(_still_asked_about(job))]
    if job.state.planned_through is None and not job.queue:
        return 0  # Its first run still marks the date from which periods are owed.
    for column in (item.run_id, item.incurred_by):
        old.append(run.run_id.not_in(sa.select(column).where(item.job_id == job.id, column.is_not(None)).distinct()))
    last_good = runs.matching(tx, run.job_id == job.id, ~run.backfill, run.status.in_(("success", "partial")), limit=1)
    old.append(run.run_id.not_in([kept.run_id for kept in last_good]))
    dropped = tx.execute(sa.select(run.run_id).where(*old)).scalars().all()
    for batch in items.batches(dropped, 500):
        for table in (tables.reports, tables.shards, tables.runs):
            tx.execute(table.delete().where(table.c.run_id.in_(batch)))
    return len(dropped)


def _prune_events(tx: Transaction, job: JobRecord, cutoff: float) -> int:
    event, item = tables.events.c, tables.items.c
    still_open = sa.select(item.label, item.item).where(item.job_id == job.id, tables.IS_OPEN)
    old = (event.job_id == job.id, event.at < cutoff, event.kind != "change")
    return tx.execute(
        tables.events.delete().where(*old, sa.tuple_(event.label, event.item).not_in(still_open))
    ).rowcount
