"""What a report says of its other dates, and the report that an engine's run has already earned."""

from collections import Counter
from dataclasses import replace

from runbook_core.decide.progress import State
from runbook_core.decide.verdict import RED, verdict
from runbook_core.ledger import jobs, runs
from runbook_core.ledger.database import LedgerLocation, ledger_at
from runbook_core.report.build import find_report, with_ids
from runbook_core.report.model import Report
from runbook_core.report.summary import Summary


def repaid_dates(report: Report, tolerate: float) -> list[Summary]:
    """The other dates for which the run delivered or repaid something, and that a run of their own would now pass."""
    repaid, paid_for = [], {repayment.business_date for repayment in report.repaid}
    for other in report.other_dates if report.status != "reconcile_only" else ():
        states = Counter({State[name.upper()]: count for name, count in other.counts})
        status, _ = verdict(states, anything_undone=other.counts.done < other.counts.listed, tolerate=tolerate)
        if (other.delivered or other.business_date in paid_for) and status not in RED:
            repaid.append(Summary(job=report.job, run_id=report.run_id, status=status, **dict(other)))
    return repaid


def report_for(summary: Summary, ledger: LedgerLocation = None) -> Report:
    """The report of the summary's run, with the ids of the summary's date, which that run may only have repaid."""
    with ledger_at(ledger) as found, found.open().read() as tx:
        job = jobs.named(tx, summary.job)
        report = find_report(tx, job, summary.run_id)
        if report.business_date == summary.business_date or (run := runs.find(tx, report.run_id)) is None:
            return report
        return with_ids(tx, job, replace(run, label=summary.business_date), report)


def report_of_key(job: str, key: str, ledger: LedgerLocation = None) -> Report | None:
    """The report of the latest run with this `Attempt.key`, unless that run is unfinished."""
    with ledger_at(ledger) as found, found.open(create=True).read() as tx:
        record = jobs.find(tx, job)
        earlier = runs.of_engine_run(tx, record.id, key) if record else []
        return find_report(tx, record, earlier[0].run_id) if record and earlier and earlier[0].status else None
