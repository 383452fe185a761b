"""The grid of items by date: which dates and items a request asks for, and how each cell reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from runbook_core.contract.errors import RunbookError
from runbook_core.contract.keys import UNDATED, escape_id
from runbook_core.contract.shape import name_of
from runbook_core.contract.text import plain
from runbook_core.decide.progress import decode, live_troubles, owed_tags
from runbook_core.ledger import actions, grid
from runbook_core.ledger.grid import Cell, Line, Rank
from runbook_core.ledger.jobs import JobRecord
from runbook_core.ledger.periods import PeriodRecord
from runbook_core.web import marks
from runbook_core.web.marks import Mark
from runbook_core.web.visit import Refused, Visit

COLUMNS = 24
ROWS = 25
LONGEST_SEARCH = 1000

_HEADINGS = {
    Rank.HELD: "Held until a person acts",
    Rank.FAILED: "Failed, and due again",
    Rank.OPEN: "Not reached yet",
    Rank.CLOSED: "Nothing owed",
}


@dataclass(frozen=True)
class Row:
    marks: list[tuple[str, Mark | None]]
    """One for each date. None where the item wasn't listed."""
    cell: Cell
    """The one that needs most attention. The rest describes it."""
    mark: Mark
    heading: str
    note: str


@dataclass(frozen=True)
class Grid:
    labels: list[str]
    rows: list[Row]
    next_page: str | None
    search: str
    anywhere: bool
    """The search looked inside ids, not just at their start."""

    @property
    def spans(self) -> list[tuple[str, int]]:
        """The months of the columns, or the days where periods are shorter, each with its number of columns."""
        wholes = (f"{label[:10]} UTC" if "T" in label else label[:7] for label in self.labels)
        return [(whole, len(list(columns))) for whole, columns in groupby(wholes)]

    def heading(self, label: str) -> str:
        """The day of the month, or the time of day."""
        if "T" not in label:
            return label[8:]
        return label[11:13] if all(other.endswith(":00Z") for other in self.labels) else label[11:16]

    @property
    def legend(self) -> list[Mark]:
        shown = {mark for row in self.rows for _, mark in row.marks}
        return [mark for mark in marks.OF_ITEMS if mark in shown]


def last_label(visit: Visit, job: JobRecord) -> str | None:
    """The last date to show, if the request names one."""
    if job.queue or not (typed := visit.query.get("until", "").strip()):
        return None
    try:
        return actions.date_label(visit.tx, job, plain(typed))
    except RunbookError as error:
        raise Refused(str(error), 400) from None


def read_grid(visit: Visit, job: JobRecord, dates: Sequence[PeriodRecord]) -> Grid:
    labels = [UNDATED] if job.queue else [date.label for date in dates]
    search, anywhere, after = visit.query.get("q", "").strip(), "anywhere" in visit.query, _cursor(visit)
    if len(search) > LONGEST_SEARCH:
        raise Refused(f"A search has at most {LONGEST_SEARCH:,} characters.", 400)

    def read() -> list[Line]:
        matching = [(grid.containing if anywhere else grid.starting_with)(escape_id(search))] if search else []
        return grid.lines(visit.tx, job.id, labels, *matching, after=after, limit=ROWS + 1)

    lines = read()
    if search and not (lines or anywhere or after):
        anywhere = True
        lines = read()
    last = lines[ROWS - 1] if len(lines) > ROWS else None
    next_page = f"{last.worst.rank:d}{last.token}" if last else None
    return Grid(labels, [_row(job, labels, line) for line in lines[:ROWS]], next_page, search, anywhere)


def _cursor(visit: Visit) -> tuple[Rank, str] | None:
    """The rank's digit and the token of the last item on the page before."""
    if not (after := visit.query.get("after")):
        return None
    try:
        return Rank(int(after[0])), after[1:].replace("\0", "")
    except ValueError:
        raise Refused("That is no page of the grid.", 400) from None


def _row(job: JobRecord, labels: list[str], line: Line) -> Row:
    cells = [(label, marks.of_cell(job.shape, line.cells[label]) if label in line.cells else None) for label in labels]
    worst = line.worst
    return Row(cells, worst, marks.of_cell(job.shape, worst), _HEADINGS[worst.rank], _note(job, worst))


def _note(job: JobRecord, cell: Cell) -> str:
    if not cell.pending:
        return ""
    results, troubles = decode(cell.detail)
    for tag, trouble in live_troubles(job.shape, troubles).items():
        if trouble.errors and tag not in results:
            return f"{name_of(tag)}: {trouble.errors[-1]}"
    owed = ", ".join(map(name_of, owed_tags(job.shape, results, troubles)))
    return f"{owed} ({cell.reason})" if cell.reason else owed
