"""`runbook status`: how each job stands."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import click

from runbook_core.cli.options import echo, echo_json, given_ledger, json_option, ledger_option
from runbook_core.contract.text import plain
from runbook_core.ledger.database import Ledger
from runbook_core.report.fixes import at_ledger

if TYPE_CHECKING:
    from runbook_core.watch.status import JobStatus

FACTS = ("registered", "checked", "executed", "produced", "published")


@click.command()
@click.argument("job", required=False)
@ledger_option
@json_option
def status(job: str | None, ledger: Ledger, as_json: bool) -> None:
    """Show how a job stands, or every job: its problems first, each with its fix."""
    from runbook_core.watch.status import job_status, job_statuses

    statuses = job_statuses(ledger) if job is None else [job_status(job, ledger)]
    statuses.sort(key=lambda each: not each.problems)
    if as_json:
        echo_json([_as_data(each) for each in statuses])
    else:
        echo("\n\n\n".join(map(_as_text, statuses)) or f"The ledger at {ledger} has no job yet.")


def _as_text(status: "JobStatus") -> str:
    from runbook_core.report.wording import counted
    from runbook_core.watch.wording import when

    ledger = given_ledger()
    if status.problems:
        verdict = counted(len(status.problems), "problem")
    else:
        verdict = "no finished run" if status.counts is None else "no problem"
    blocks = [plain(f"{status.job} | {verdict}") + f" | run {status.live_run} is live" * bool(status.live_run)]
    blocks += [problem.spelled(ledger, problem.kind.upper()) for problem in status.problems]
    blocks += [warning.spelled(ledger, f"Warning: {warning.kind}") for warning in status.warnings]
    lines = []
    for name in FACTS:
        fact = getattr(status, name)
        time = when(fact.at.timestamp(), status.display_timezone) if fact.at else "-"
        lines.append(plain(f"{name:<11} {time:<{len(status.display_timezone) + 18}} {fact.text}"))
    if status.debt:
        lines.append(f"\nOpen debts: {status.debt:,}, the oldest aged {counted(status.oldest_debt_age, 'run')}.")
    return "\n\n".join([*blocks, "\n".join(lines)])


def _as_data(status: "JobStatus") -> dict[str, Any]:
    data = asdict(replace(status, problems=[], warnings=[]))
    for name in ("problems", "warnings"):
        data[name] = [
            {"kind": p.kind, "text": p.text, "evidence": p.evidence, "fix": at_ledger(p.fix, given_ledger())}
            for p in getattr(status, name)
        ]
    return data
