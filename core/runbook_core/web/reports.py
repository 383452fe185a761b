"""A run's report as a page."""

from typing import Any

from runbook_core.report.model import Report
from runbook_core.report.problems import outcomes, problems, summary_lines
from runbook_core.web.rendering import render


def report_page(report: Report) -> str:
    """One HTML file that needs nothing else."""
    return render("report.html", served=False, ledger=report.ledger, **report_values(report))


def report_values(report: Report) -> dict[str, Any]:
    return {
        "report": report,
        "summary": summary_lines(report),
        "problems": problems(report),
        "outcomes": outcomes(report),
    }
