"""A run's report as a page."""

from typing import Any

from runbook_core.report.model import Report
from runbook_core.report.problems import outcomes, problems, summary_lines
from runbook_core.web.rendering import render

SAMPLE_OF_DEBTS = 100


def report_page(report: Report) -> str:
    """One HTML file that needs nothing else."""
    return render("report.html", served=False, ledger=report.ledger, **report_values(report))


def shortened(report: Report) -> Report:
    """Where its debts are only a sample anyway, a smaller one does for a served page, which links to all of them."""
    if not report.omitted.get("debts"):
        return report
    debts = report.debts[:SAMPLE_OF_DEBTS]
    omitted = {**report.omitted, "debts": report.total("debts") - len(debts)}
    return report.model_copy(update={"debts": debts, "omitted": omitted})


def report_values(report: Report) -> dict[str, Any]:
    return {
        "report": report,
        "summary": summary_lines(report),
        "problems": problems(report),
        "outcomes": outcomes(report),
    }
