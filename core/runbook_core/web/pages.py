"""What each page reads from the ledger. None reads more than it shows."""

from collections import Counter
from typing import NamedTuple

from runbook_core.contract.keys import escape_id
from runbook_core.ledger import grid, leases
from runbook_core.ledger.database import Transaction
from runbook_core.ledger.jobs import JobRecord
from runbook_core.report.build import stored_report
from runbook_core.report.story import ItemDate, item_story
from runbook_core.web import marks, plots
from runbook_core.web.grid import COLUMNS, LONGEST_SEARCH, last_label, read_grid
from runbook_core.web.marks import Mark
from runbook_core.web.reports import report_values
from runbook_core.web.standing import WORST_FIRST, JobStanding, answer
from runbook_core.web.visit import Refused, Visit

STRIP_LENGTH = 14
PLOT_BARS = 45
RUNS_LISTED = 10
DATES_TOLD = 30


class Recent(NamedTuple):
    name: str
    mark: Mark
    run_id: str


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
    until = None if job.queue else last_label(visit, job)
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
        return visit.page("report.html", **report_values(report))
    live = any(lease.run_id == run.run_id for lease in leases.live(visit.tx, job.id))
    return visit.page("unreported.html", job=job, run=run, live=live)


def item(visit: Visit) -> str:
    job, token = visit.job(), visit.query.get("item", "")
    # A link carries the token. Anything else that is typed there is taken for the id itself.
    token = "%".join(map(escape_id, token.split("%")))
    if not (cells := grid.cells_of(visit.tx, job.id, token, DATES_TOLD)):
        raise Refused(f"The job {job.name!r} has no item {token!r}.")
    story = item_story(visit.tx, job, token, DATES_TOLD)
    by_label = {cell.label: marks.of_cell(job.shape, cell) for cell in cells}
    dates: list[tuple[ItemDate, Mark]] = [
        (date, by_label[date.business_date]) for date in story.dates if date.business_date in by_label
    ]
    mark = by_label[min(cells, key=lambda cell: cell.rank).label]
    return visit.page("item.html", job=job, story=story, dates=dates, mark=mark)


def _recent(tx: Transaction, standing: JobStanding) -> list[Recent]:
    """The last dates, or for a queue the last runs. Newest first, as in the grid."""
    job: JobRecord = standing.job
    if job.queue:
        return [
            Recent(f"Run {run.run_id}", marks.of_run(run, standing.status.live_run), run.run_id)
            for run in grid.runs_through(tx, job.id, None, STRIP_LENGTH)
        ]
    dates = grid.dates_through(tx, job.id, None, STRIP_LENGTH)
    lacking = grid.open_among(tx, job.id, [date.label for date in dates])
    return [Recent(d.label, marks.of_date(d, is_open=d.label in lacking), d.run_id) for d in reversed(dates)]
