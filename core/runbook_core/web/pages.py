"""What each page reads from the ledger. None reads more than it shows."""

from collections import Counter
from typing import Any, NamedTuple

from runbook_core.contract.keys import escape_id
from runbook_core.contract.shape import name_of
from runbook_core.decide.progress import decode, owed_tags
from runbook_core.ledger import grid, items, leases
from runbook_core.ledger.database import Transaction
from runbook_core.ledger.grid import Cell
from runbook_core.ledger.history import of_item
from runbook_core.ledger.jobs import JobRecord
from runbook_core.ledger.tables import IS_OPEN
from runbook_core.report.build import stored_report
from runbook_core.report.outstanding import Outstanding
from runbook_core.report.story import item_history
from runbook_core.web import marks, plots
from runbook_core.web.grid import COLUMNS, LONGEST_SEARCH, last_label, read_grid
from runbook_core.web.marks import Mark
from runbook_core.web.reports import report_values, shortened
from runbook_core.web.standing import WORST_FIRST, JobStanding, answer
from runbook_core.web.visit import Refused, Visit

STRIP_LENGTH = 14
PLOT_BARS = 45
RUNS_LISTED = 10
EVENTS_TOLD = 60


class Recent(NamedTuple):
    name: str
    mark: Mark
    run_id: str


class DateLine(NamedTuple):
    cell: Cell
    mark: Mark
    locations: dict[str, Any]
    owed: list[str]


def overview(visit: Visit) -> str:
    standings = [JobStanding.read(visit.tx, job) for job in visit.jobs()]
    standings.sort(key=lambda standing: WORST_FIRST.index(standing.mark))
    mark, headline = answer(standings)
    return visit.page(
        "overview.html",
        mark=mark,
        headline=headline,
        tally=Counter(standing.mark for standing in standings),
        jobs=[(standing, _recent(visit.tx, standing)) for standing in standings],
    )


def job(visit: Visit) -> str:
    tx, job = visit.tx, visit.job()
    until = last_label(visit, job)
    plotted = [] if job.queue else grid.dates_through(tx, job.id, until, PLOT_BARS)
    dates = plotted[-COLUMNS:]
    runs = grid.runs_through(tx, job.id, visit.run(job, "runs") if "runs" in visit.query else None, PLOT_BARS)
    standing = JobStanding.read(tx, job)
    return visit.page(
        "job.html",
        job=job,
        status=standing.status,
        mark=standing.mark,
        delivered=plots.delivered_by_run(job, runs) if job.queue else plots.delivered_by_date(job, plotted),
        debt=plots.debt_by_run(job, runs),
        grid=read_grid(visit, job, dates),
        longest_search=LONGEST_SEARCH,
        dates=dates,
        until=until,
        earlier=plotted[-COLUMNS - 1].label if len(plotted) > COLUMNS else None,
        later=max(grid.labels_after(tx, job.id, until, COLUMNS), default=None) if until else None,
        older_open=grid.last_open(tx, job.id, before=dates[0].label) if dates else None,
        runs=runs[:RUNS_LISTED],
        older_run=runs[RUNS_LISTED].run_id if len(runs) > RUNS_LISTED else None,
    )


def run(visit: Visit) -> str:
    job = visit.job()
    run = visit.run(job, "run")
    # Unlike `load_report`, this doesn't read every id of the date.
    if report := stored_report(visit.tx, run.run_id):
        return visit.page("report.html", **report_values(shortened(report)))
    live = any(lease.run_id == run.run_id for lease in leases.live(visit.tx, job.id))
    return visit.page("unreported.html", job=job, run=run, live=live)


def item(visit: Visit) -> str:
    tx, job = visit.tx, visit.job()
    # A link carries the token. Anything else that is typed there is taken for the id itself.
    token = "%".join(map(escape_id, visit.query.get("item", "").split("%")))
    if (worst := grid.worst_cell(tx, job.id, token)) is None:
        raise Refused(f"The job {job.name!r} has no item {token!r}.")
    cells = grid.cells_through(tx, job.id, token, last_label(visit, job), COLUMNS + 1)
    open_dates = items.count(tx, job.id, IS_OPEN, *of_item(job.id, token))
    # Past a page of them, one date stands for the rest: the one on this page that needs most attention.
    told_date = min([*cells[:COLUMNS], worst], key=lambda cell: cell.rank).label if open_dates > COLUMNS else None
    history, untold = item_history(tx, job, token, EVENTS_TOLD)
    return visit.page(
        "item.html",
        job=job,
        token=token,
        mark=marks.of_cell(job.shape, worst),
        problems=Outstanding(tx, job, told_date, token).sections(),
        open_dates=open_dates,
        told_date=told_date,
        history=history,
        untold=untold,
        dates=[_date_line(job, cell) for cell in cells[:COLUMNS]],
        earlier=cells[COLUMNS].label if len(cells) > COLUMNS else None,
    )


def _date_line(job: JobRecord, cell: Cell) -> DateLine:
    results, troubles = decode(cell.detail)
    owed = owed_tags(job.shape, results, troubles) if cell.pending else []
    locations = {name_of(tag): place for tag, place in results.items()}
    return DateLine(cell, marks.of_cell(job.shape, cell), locations, [name_of(tag) for tag in owed])


def _recent(tx: Transaction, standing: JobStanding) -> list[Recent]:
    """The last dates, or for a queue the last runs. Oldest first."""
    job = standing.job
    if job.queue:
        return [
            Recent(f"Run {run.run_id}", marks.of_run(run, standing.status.live_run), run.run_id)
            for run in reversed(grid.runs_through(tx, job.id, None, STRIP_LENGTH))
        ]
    dates = grid.dates_through(tx, job.id, None, STRIP_LENGTH)
    lacking = grid.open_among(tx, job.id, [date.label for date in dates])
    return [Recent(d.label, marks.of_date(d, is_open=d.label in lacking), d.run_id) for d in dates]
