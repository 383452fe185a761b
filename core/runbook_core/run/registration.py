"""Keeping the ledger's copy of a job's definition current, with a record of each change."""

from typing import Any

from runbook_core.contract.job import Job
from runbook_core.decide import changes
from runbook_core.ledger import events, items, jobs, leases
from runbook_core.ledger.database import Ledger, Transaction
from runbook_core.ledger.jobs import JobRecord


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
    job.redefine(current)
    events.add(tx, stamp, told)
