"""`runbook run` and `runbook reconcile`."""

import datetime as dt
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from itertools import islice, takewhile
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

import click

from runbook_core.cli.loading import SOURCE, load_job
from runbook_core.cli.options import echo, echo_json, json_option, ledger_option
from runbook_core.cli.report import show_report
from runbook_core.contract.cron import first_instant
from runbook_core.contract.dates import parse_when
from runbook_core.contract.errors import DefinitionError
from runbook_core.contract.keys import UNDATED
from runbook_core.decide.verdict import RED
from runbook_core.ledger.database import Ledger
from runbook_core.report.problems import MAX_PROBLEMS, Section
from runbook_core.report.text import joined
from runbook_core.report.wording import counted, date_span, first, id_list

if TYPE_CHECKING:
    from runbook_core.run.preview import PlannedDate, Preview
    from runbook_core.runbook import Runbook

_WOULD = {
    "not_due": "Nothing is due",
    "reconcile_only": "The run would be reconcile-only, and write nothing to the target",
    "overlap": "The run would be an overlap",
    "suspended": "The job is suspended",
    "aborted": "The run would abort",
}

_at_option = click.option("--at", metavar="TIME", help="The scheduled time, in the job's zone. Now by default.")


@click.command()
@click.argument("source", metavar=SOURCE)
@click.option("--date", metavar="DATE", help="Backfill this business date alone.")
@_at_option
@click.option("--dry-run", is_flag=True, help="Show the plan. Nothing is written, and no lease is taken.")
@click.option("--if-due", is_flag=True, help="Do nothing if the latest scheduled time has had a good run.")
@ledger_option
@json_option
def run(
    source: str, date: str | None, at: str | None, dry_run: bool, if_due: bool, ledger: Ledger, as_json: bool
) -> None:
    """Run a job, and print its report.

    A module's name will do for the file. NAME is the job's or its variable's, for a file with several.
    """
    if date is not None and at is not None:
        raise click.UsageError("Give --date, which backfills one date, or --at, which stands for a scheduled run.")
    book = load_job(source)
    attempt = {"at": _scheduled_time(book, at), "date": date, "if_due": if_due}
    (_preview if dry_run else _run)(book, ledger, as_json, **attempt)


@click.command()
@click.argument("source", metavar=SOURCE)
@_at_option
@ledger_option
@json_option
def reconcile(source: str, at: str | None, ledger: Ledger, as_json: bool) -> None:
    """Correct the ledger from the target, and write nothing to the target."""
    book = load_job(source)
    _run(book, ledger, as_json, at=_scheduled_time(book, at), mode="reconcile")


def _run(book: "Runbook", ledger: Ledger, as_json: bool, **attempt: Any) -> None:
    # What the job's steps print must not mix with the report.
    try:
        with _progress(book.name) as progress, redirect_stdout(sys.stderr):
            report = book.run(ledger=ledger, log=_log(), progress=progress, **attempt)
    except SystemExit as stop:
        if stop.code:
            raise
        raise click.ClickException("The job's own code called sys.exit(), which ended the run.") from None
    show_report(report, "json" if as_json else "text")
    sys.exit(0 if report.ok else 1)


def _scheduled_time(book: "Runbook", typed: str | None) -> dt.datetime | None:
    """A bare date means the time at which the job fires on that day."""
    if typed is None:
        return None
    zone = ZoneInfo(book.constants.timezone)
    at = when = parse_when(typed, zone=zone)
    if not isinstance(at, dt.datetime):
        midnight = first_instant(dt.datetime.combine(when, dt.time()), zone)
        later = book.schedule.fire_times(midnight - dt.timedelta(seconds=1))
        fires = list(islice(takewhile(lambda fire: fire.astimezone(zone).date() == when, later), 2))
        if len(fires) > 1:
            example = f"{fires[0].astimezone(zone):%Y-%m-%dT%H:%M}"
            raise DefinitionError(f"The job runs more than once on {when}. Give a time too, as in {example}.")
        at = fires[0] if fires else midnight
    if at > dt.datetime.now(dt.UTC) + book.constants.max_skew:
        raise DefinitionError(
            f"{at.astimezone(zone):%Y-%m-%d %H:%M} ({zone}) hasn't come yet, and outputs made now would be incomplete."
        )
    return at


class _Stderr(logging.Handler):
    """It looks up the stream each time, since the progress bar replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


def _log() -> logging.Logger:
    log, handler = logging.Logger("runbook", logging.INFO), _Stderr()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)-7s %(message)s", "%Y-%m-%d %H:%M:%S%z"))
    log.addHandler(handler)
    return log


@contextmanager
def _progress(job: str) -> Iterator[Callable[[int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True, soft_wrap=True, markup=False, highlight=False, emoji=False)
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console, transient=True) as bar:
        task = bar.add_task(job, total=None)
        yield lambda taken, planned: bar.update(task, completed=taken, total=planned)


def _preview(book: "Runbook", ledger: Ledger, as_json: bool, **attempt: Any) -> None:
    from runbook_core.run.attempt import Attempt
    from runbook_core.run.preview import preview

    with redirect_stdout(sys.stderr):
        found = preview(book.job(), ledger, Attempt(key="dry run", log=_log(), **attempt))
    if as_json:
        echo_json(found)
    else:
        echo(_preview_text(found))
    sys.exit(1 if found.outcome in RED else 0)


def _preview_text(found: "Preview") -> str:
    debt, new = (sum(len(getattr(date, name)) for date in found.dates) for name in ("debt", "new"))
    verdict = _WOULD.get(
        found.outcome, f"The run would repay {counted(debt, 'debt')} and take on {counted(new, 'new item')}"
    )
    sections = [Section(f"{verdict}{':' if found.cause else '.'}", evidence=[found.cause] if found.cause else [])]
    sections += [
        Section(f"The optional dependency {check.name} failed", evidence=[check.error])
        for check in found.checks
        if check.error and not check.required
    ]
    sections += map(_planned, found.dates[-MAX_PROBLEMS:])
    if earlier := [date.business_date for date in found.dates[:-MAX_PROBLEMS]]:
        sections.append(Section(f"And likewise {date_span(earlier)}; --json lists them all"))
    sections += [Section(f"{date} can't be listed", evidence=[why]) for date, why in found.unlistable.items()]
    for date, errors in found.unreadable.items():
        sections.append(Section(f"The listing of {date} has entries that are no items", evidence=first(errors, 5)))
    if found.too_old:
        sections.append(Section(f"Missed, and not caught up on: {date_span(found.too_old)}"))
    return joined(f"dry run | {found.job} | {found.business_date} | nothing was written", sections)


def _planned(date: "PlannedDate") -> Section:
    lists = {"Repay": date.debt, "New": date.new, "Over the budget": date.queued, "Set aside": date.set_aside}
    facts = [f"{name} ({len(ids):,}): {id_list(ids)}" for name, ids in lists.items() if ids]
    return Section("The queue" if date.business_date == UNDATED else date.business_date, facts)
