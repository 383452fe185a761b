"""The answer to "is everything delivered?", for one job and for all."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from runbook_core.contract.clock import utc
from runbook_core.ledger import grid, periods
from runbook_core.ledger.database import Transaction
from runbook_core.ledger.jobs import JobRecord
from runbook_core.report.wording import counted
from runbook_core.watch.status import Inspection, JobStatus
from runbook_core.web.marks import RUNNING, Mark

NEEDS_ATTENTION = Mark("✕", "needs attention", "bad")
INCOMPLETE = Mark("!", "not all delivered", "warn")
DUE = Mark("○", "due now", "busy")
NEW = Mark("—", "has not run yet", "idle")
SETTLED = Mark("✓", "nothing owed", "good")
DELIVERED = Mark("✓", "all delivered", "good")

WORST_FIRST = (NEEDS_ATTENTION, INCOMPLETE, RUNNING, DUE, NEW, SETTLED, DELIVERED)


@dataclass(frozen=True)
class JobStanding:
    job: JobRecord
    status: JobStatus
    mark: Mark

    @classmethod
    def read(cls, tx: Transaction, job: JobRecord) -> Self:
        inspection = Inspection(tx, job)
        status = inspection.status()
        if status.problems:
            mark = NEEDS_ATTENTION
        elif status.live_run:
            mark = RUNNING
        elif grid.last_open(tx, job.id) or periods.in_state(tx, job.id, "due", "missed"):
            mark = INCOMPLETE
        elif inspection.unserved and inspection.unserved <= utc(inspection.now):
            mark = DUE
        elif status.counts is None:
            mark = NEW
        else:
            mark = DELIVERED if status.counts.done == status.counts.listed else SETTLED
        return cls(job, status, mark)


def answer(standings: Sequence[JobStanding]) -> tuple[Mark, str]:
    """The worst job decides."""
    if not standings:
        return NEW, "No jobs to show"
    worst = min((standing.mark for standing in standings), key=WORST_FIRST.index)
    count = sum(standing.mark == worst for standing in standings)
    jobs, one = counted(count, "job"), count == 1
    return worst, {
        NEEDS_ATTENTION: f"{jobs} {'needs' if one else 'need'} attention",
        INCOMPLETE: f"{jobs} still {'has' if one else 'have'} work to deliver",
        RUNNING: f"{jobs} {'is' if one else 'are'} running",
        DUE: f"{jobs} {'is' if one else 'are'} due now",
        NEW: f"Nothing is owed, but {jobs} {'has' if one else 'have'} not run yet",
        SETTLED: "Everything is delivered or written off",
        DELIVERED: "Everything is delivered",
    }[worst]
