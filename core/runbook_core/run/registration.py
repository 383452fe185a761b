"""Keeping the ledger's copy of a job's definition current, with a record of each change."""

from dataclasses import replace
from typing import Any

from runbook_core.contract.errors import DefinitionError
from runbook_core.contract.job import Job
from runbook_core.decide import changes
from runbook_core.decide.progress import carry_over, decode
from runbook_core.ledger import events, items, jobs, leases, tallies
from runbook_core.ledger.database import Ledger, Transaction
from runbook_core.ledger.jobs import JobRecord
from runbook_core.ledger.tables import IS_OPEN


def register(job: Job, ledger: Ledger) -> None:
    definition = job.definition()
    with ledger.open(create=True).read() as tx:
        if (known := jobs.find(tx, job.name)) and known.definition == definition:
            return
    with ledger.write() as tx:
        record = jobs.register(tx, job.name, definition)
        if not leases.live(tx, record.id):  # A live run's rows follow the definition that it began with.
            stamp = items.Stamp(record.id, None, tx.now(), record.state.tick)
            note_definition(tx, record, definition, stamp, report_unlogged=False)
            jobs.save(tx, record)


def note_definition(
    tx: Transaction, job: JobRecord, current: dict[str, Any], stamp: items.Stamp, *, report_unlogged: bool
) -> None:
    """A change that the changelog doesn't mention is a violation, but stops nothing."""
    told = []
    if differences := changes.differences(job.definition, current):
        told.append(events.Event("change", "", "", {"version": current["version"], "diff": differences}))
    if not (unlogged := changes.unlogged(job.logged_definition, current)):
        job.logged_definition = current
    elif report_unlogged:
        what = f"The job changed with no new changelog entry for version {current['version']}: {'; '.join(unlogged)}"
        told.append(events.Event("violation", "", "", {"what": what}))
    before = job.shape
    if job.queue != current["queue"] and (owed := items.count(tx, job.id, IS_OPEN)):
        raise DefinitionError(
            f"The job {job.name!r} can't change between `items` and `queue` while {owed:,} of its items are open. "
            "Deliver them or write them off first, or give the new job a new name."
        )
    job.redefine(current)
    events.add(tx, stamp, told)
    if job.shape != before:
        _refit_open_rows(tx, job, replace(stamp, run_id=None))


def _refit_open_rows(tx: Transaction, job: JobRecord, stamp: items.Stamp) -> None:
    """A hold on a step that is gone ends with it."""
    labels = set()
    for rows in items.batches(row for row in items.stream(tx, job.id, IS_OPEN) if row.detail):
        refitted = []
        for row in rows:
            results, troubles = decode(row.detail)
            carry_over(job.shape, results, troubles)
            refitted.append(items.Change.of(job.shape, row.label, row.item, results, troubles).unplanned(row.state))
            labels.add(row.label)
        items.save(tx, stamp, refitted)
    tallies.refresh(tx, job.id, labels)
    job.state.acted_on = True
