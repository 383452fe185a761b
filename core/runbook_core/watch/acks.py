"""The test alert that follows a maintenance run, and a person's word that it arrived."""

from runbook_core.contract.errors import RunbookError, did_you_mean
from runbook_core.ledger import actions, cursors, jobs, vitals
from runbook_core.ledger.actions import Action, Subject
from runbook_core.ledger.database import Ledger, Transaction
from runbook_core.ledger.jobs import JobRecord
from runbook_core.ledger.runs import RunRecord
from runbook_core.watch.status import JOB


def untested(tx: Transaction, job: JobRecord) -> RunRecord | None:
    """The last maintenance run, unless a test alert has been acknowledged since."""
    if job.state.maintained_at is None:
        return None
    run = vitals.newest_run(tx, job.id, vitals.IS_MAINTENANCE, vitals.IS_FINISHED)
    acks = (action.at for action in actions.history(tx, job.id) if action.kind == "ack" and not action.subject.location)
    return run if run and max(acks, default=0) < run.started_at else None


def expect_ack(ledger: Ledger, job: str) -> None:
    """Start the wait. That is done before the send, since a send that fails is what the test is there to show."""
    with ledger.write() as tx:
        record = jobs.named(tx, job, lock=True)
        if record.state.test_alert_at is None and untested(tx, record):
            record.state.test_alert_at = tx.now()
            jobs.save(tx, record)


def ack_test_alert(ledger: Ledger, job: str, *, who: str, why: str) -> Action:
    with ledger.open().write() as tx:
        record = jobs.named(tx, job, lock=True)
        if record.state.test_alert_at is None:
            raise RunbookError(f"No test alert of {record.name!r} waits to be acknowledged.")
        record.state.test_alert_at = None
        jobs.save(tx, record)
        return actions.log(tx, record, "ack", who, why)


def ack_route(ledger: Ledger, job: str, route: str, *, who: str, why: str) -> Action:
    """Take a route's failure out of status. Its news is kept, so one that is still in use loses nothing."""
    with ledger.open().write() as tx:
        record = jobs.named(tx, job, lock=True)
        failing = {name: c for name, c in cursors.of_subject(tx, f"{JOB}:{record.name}").items() if c.problem}
        name = route.strip().lower()
        if name not in failing:
            # It isn't quoted, since a person may have pasted the URL in place of the name.
            hint = did_you_mean(name, failing) or " `runbook status` names those that fail."
            raise RunbookError(f"The job {record.name!r} has no failing route of that name.{hint}")
        if cursors.swap(tx, failing[name].mended()) is None:
            raise RunbookError(f"A watch is using the route {name} right now.")
        return actions.log(tx, record, "ack", who, why, Subject(location=name))
