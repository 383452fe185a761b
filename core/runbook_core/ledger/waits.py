"""A run that waits for its engine's next try, which only the engine knows will never come."""

from runbook_core.ledger import jobs, leases, runs
from runbook_core.ledger.database import LedgerLocation, Transaction, ledger_at
from runbook_core.ledger.leases import LeaseRecord


def waiting_key(job: str, ledger: LedgerLocation = None) -> str | None:
    """The `Attempt.key` of the job's live run, if nothing of it is writing."""
    with ledger_at(ledger) as found, found.open().read() as tx:
        waiting = _waiting(tx, job)
        return waiting[1] if waiting else None


def end_wait(job: str, key: str, ledger: LedgerLocation = None) -> None:
    """Let that run's lease lapse now, so that it counts as a crash."""
    with ledger_at(ledger) as found, found.open().write() as tx:
        if (waiting := _waiting(tx, job)) and waiting[1] == key:
            leases.keep_waiting(tx, waiting[0].name, waiting[0].run_id, 0)


def _waiting(tx: Transaction, job: str) -> tuple[LeaseRecord, str] | None:
    live = leases.live(tx, jobs.named(tx, job).id)
    run = runs.find(tx, live[0].run_id) if live and all(lease.waiting for lease in live) else None
    return (live[0], run.engine_key) if run else None
