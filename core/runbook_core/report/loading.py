"""Reading a run's report back from the ledger."""

from dataclasses import replace

from runbook_core.ledger import jobs, runs
from runbook_core.ledger.database import LedgerLocation, ledger_at
from runbook_core.report.build import find_report, with_ids
from runbook_core.report.model import Report


def load_report(job: str, run_id: str | None = None, ledger: LedgerLocation = None) -> Report:
    """The report of that run, else of the job's latest finished one. Its ids are as the ledger has them now."""
    with ledger_at(ledger) as found, found.open().read() as tx:
        return find_report(tx, jobs.named(tx, job), run_id)


def load_report_for_date(job: str, run_id: str, business_date: str, ledger: LedgerLocation) -> Report:
    """With the ids of that date, which the run may only have repaid."""
    with ledger_at(ledger) as found, found.open().read() as tx:
        record = jobs.named(tx, job)
        report = find_report(tx, record, run_id)
        if report.business_date == business_date or (run := runs.find(tx, report.run_id)) is None:
            return report
        return with_ids(tx, record, replace(run, label=business_date), report)
