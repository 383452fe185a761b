"""`runbook report`."""

import re

import click

from runbook_core.cli.options import echo, given_ledger, job_named, ledger_option
from runbook_core.contract.errors import RunbookError
from runbook_core.ledger import history, jobs, runs
from runbook_core.ledger.database import Ledger, Transaction
from runbook_core.report.build import find_report
from runbook_core.report.fixes import at_ledger, command, location
from runbook_core.report.model import Report

_RUN_ID = r"\d{8}-\w+"


@click.command()
@click.argument("job", required=False)
@click.argument("run_id", metavar="[RUN]", required=False)
@click.option("--date", metavar="DATE", help="The last run with this business date.")
@click.option("--markdown", is_flag=True, help="Print Markdown.")
@click.option("--html", is_flag=True, help="Print a page that stands alone.")
@click.option("--json", is_flag=True, help="Print JSON.")
@ledger_option
def report(job: str | None, run_id: str | None, date: str | None, ledger: Ledger, **forms: bool) -> None:
    """Print a run's report, the latest by default."""
    form, *others = [name for name, chosen in forms.items() if chosen] or ["text"]
    if others:
        raise click.UsageError(f"Choose one of --{form} and --{others[0]}.")
    with ledger.open().read() as tx:
        record, run_id = _job_and_run(tx, job, run_id)
        if date is not None:
            if run_id:
                raise click.UsageError("Give a run or --date, not both.")
            run_id = _run_of_date(tx, record, date)
        found = find_report(tx, record, run_id)
        news = None if run_id else _news_since(tx, record)
    show_report(found, form)
    if news:
        click.echo(f"\n{news}", err=True)


def show_report(report: Report, form: str) -> None:
    """Its commands name the ledger if, and only if, this one did."""
    place = location(given_ledger())
    fixed = {
        name: [entry.model_copy(update={"fix": at_ledger(entry.fix, place)}) for entry in getattr(report, name)]
        for name in ("held", "blockers")
    }
    report = report.model_copy(update={"ledger": place, "rerun": at_ledger(report.rerun, place), **fixed})
    if form == "html":
        from runbook_core.web import report_page

        click.echo(report_page(report).encode())
    elif form == "json":
        click.echo(report.model_dump_json(indent=2))
    else:
        echo(report.to_markdown().rstrip() if form == "markdown" else str(report))


def _job_and_run(tx: Transaction, job: str | None, run_id: str | None) -> tuple[jobs.JobRecord, str | None]:
    """A run's id alone is enough."""
    if job and not run_id and re.fullmatch(_RUN_ID, job.strip()) and not jobs.find(tx, job):
        run = runs.find(tx, job.strip().lower())
        owner = next((record for record in jobs.every(tx) if run and record.id == run.job_id), None)
        return owner or job_named(tx, None), job
    return job_named(tx, job), run_id


def _run_of_date(tx: Transaction, job: jobs.JobRecord, typed: str) -> str:
    label = job.schedule.period_for(typed).label
    if run := history.last_run_of(tx, job.id, label):
        return run.run_id
    raise RunbookError(f"No finished run of {job.name!r} has the business date {label}. A later run may have done it.")


def _news_since(tx: Transaction, job: jobs.JobRecord) -> str | None:
    """What makes the latest report an old story."""
    last = runs.find(tx, job.state.last_run)
    if last and last.status is None:
        status = at_ledger(command("status", job.name), given_ledger())
        return f"Run {last.run_id} has no report yet: it is still going, or it crashed. See: {status}"
    if job.state.acted_on:
        debt = at_ledger(command("debt", job.name), given_ledger())
        return f"A person has acted since this report. For what is open now: {debt}"
    return None
