"""The five facts of a job. Each can hold while the next does not, so they are shown apart."""

from dataclasses import dataclass
from datetime import datetime

from runbook_core.contract.clock import utc
from runbook_core.ledger import items, periods, vitals
from runbook_core.ledger.database import Transaction
from runbook_core.ledger.jobs import JobRecord
from runbook_core.ledger.runs import RunRecord
from runbook_core.ledger.tables import IS_DONE_BUT_OWING
from runbook_core.report.model import Counts
from runbook_core.report.wording import counted


@dataclass(frozen=True)
class Fact:
    at: datetime | None
    """None if it has never been so."""
    text: str


def counts_now(tx: Transaction, job: JobRecord, run: RunRecord) -> Counts:
    """Of the run's date, with what has been repaid since."""
    period = None if job.queue else periods.find(tx, job.id, run.label)
    return Counts(**((period and period.counts) or run.counts or {}))


def registered(job: JobRecord) -> Fact:
    schedule = f"'{job.schedule.cron}' in {job.schedule.timezone}" if job.schedule.cron else "no schedule"
    return Fact(utc(job.registered_at), f"version {job.definition['version']}, {schedule}, owned by {job.owner}")


def checked(run: RunRecord | None) -> Fact:
    if run is None:
        return Fact(None, "nothing has started a run to see what is due")
    return Fact(utc(run.started_at), f"run {run.run_id} asked what was due: {run.status or 'no report yet'}")


def executed(run: RunRecord | None, *, due: bool) -> Fact:
    if run is None or run.finished_at is None:
        return Fact(None, "it is due, and no run has finished its work" if due else "no run has finished its work yet")
    return Fact(utc(run.finished_at), f"run {run.run_id} for {run.label}: {run.status}, {Counts(**run.counts or {})}")


def produced_and_published(tx: Transaction, job: JobRecord) -> tuple[Fact, Fact]:
    run = vitals.newest_run(tx, job.id, vitals.HAS_DONE_ITEMS)
    produced = Fact(None, "no output is verified")
    if run:
        produced = _items_fact(run, run.label, "outputs verified", (run.counts or {})["done"])
    if not any(step.follow_up for step in job.shape.steps):
        return produced, Fact(None, "the job has no follow-ups")
    while run:
        own = items.written_by_unindexed(run.run_id) if job.queue else items.on_date(run.label)
        owing = items.count(tx, job.id, IS_DONE_BUT_OWING, own) if run.debt else 0
        if (complete := counts_now(tx, job, run).done - owing) > 0:
            # A later run may have repaid them.
            later = vitals.newest_run(tx, job.id, vitals.DID_WORK, vitals.wrote_to(run.label)) if run.debt else None
            fact = _items_fact(later or run, run.label, "follow-ups done", complete)
            return produced, Fact(fact.at, fact.text + f"; {owing:,} more still owe a step" * bool(owing))
        run = vitals.newest_run(tx, job.id, vitals.HAS_DONE_ITEMS, vitals.stored_before(run))
    return produced, Fact(None, "no item has had all of its follow-ups")


def _items_fact(run: RunRecord, label: str, what: str, count: int) -> Fact:
    return Fact(utc(run.finished_at or run.started_at), f"{what} for {counted(count, 'item')} of {label}")
