"""What a report says of its other dates."""

from collections import Counter

from runbook_core.decide.progress import State
from runbook_core.decide.verdict import RED, verdict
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
