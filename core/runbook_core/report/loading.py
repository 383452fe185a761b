"""Reading a run's report back from the ledger."""

from runbook_core.ledger import jobs
from runbook_core.ledger.database import LedgerLocation, ledger_at
from runbook_core.report.build import find_report
from runbook_core.report.model import Report


def load_report(job: str, run_id: str | None = None, ledger: LedgerLocation = None) -> Report:
    """The report of that run, else of the job's latest finished one. Its ids are as the ledger has them now."""
    with ledger_at(ledger) as found, found.open().read() as tx:
        return find_report(tx, jobs.named(tx, job), run_id)
