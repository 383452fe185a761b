"""What to launch after a crash: one reconcile-only run, then one repayment."""

from dataclasses import dataclass
from typing import Literal

from runbook_core.ledger import runs
from runbook_core.ledger.database import Transaction
from runbook_core.ledger.jobs import JobRecord
from runbook_core.ledger.runs import RunRecord


@dataclass(frozen=True)
class Recovery:
    key: str
    """The same for as long as this step of this crash is wanted."""
    action: Literal["reconcile", "repay"]

    def __str__(self) -> str:
        return self.key


def recovery_after(tx: Transaction, job: JobRecord, last: RunRecord | None) -> Recovery | None:
    """`last` is the last run that held the lease, and it holds it no more.

    The crash of a recovery run, reconcile or repayment, is left to the schedule: else the two could alternate forever.
    """
    if last is None or job.state.suspended:
        return None
    if last.status is None:
        before = runs.find(tx, last.memory.previous_run)
        if last.kind != "reconcile" and not (before and _crash_to_repay(tx, before)):
            return Recovery(f"reconcile-{last.run_id}", "reconcile")
    elif crash := _crash_to_repay(tx, last):
        return Recovery(f"repay-{crash.run_id}", "repay")
    return None


def _crash_to_repay(tx: Transaction, reconcile: RunRecord) -> RunRecord | None:
    """Even with no debt left: the engine has yet to see a good run, and to start what is downstream."""
    if reconcile.status != "reconcile_only":
        return None
    run = runs.find(tx, reconcile.memory.previous_run)
    while run and run.kind == "reconcile":
        run = runs.find(tx, run.memory.previous_run)
    return run if run and run.memory.crashed else None
