"""Bar plots, laid out in percent so that they stretch to any width while their text keeps its size."""

from collections.abc import Sequence
from dataclasses import dataclass

from runbook_core.ledger.jobs import JobRecord
from runbook_core.ledger.periods import PeriodRecord
from runbook_core.ledger.runs import RunRecord
from runbook_core.report.model import Counts
from runbook_core.web.rendering import moment

FEWEST_SLOTS = 14
"""Keeps a young job's few bars from filling the plot."""


@dataclass(frozen=True)
class Bar:
    name: str
    text: str
    value: int
    expected: int = 0
    short: bool = False
    """Flagged, since one missing item in thousands is too thin to see."""
    run_id: str | None = None


@dataclass(frozen=True)
class Plot:
    bars: Sequence[Bar]
    floor: int | None = None

    @property
    def top(self) -> int:
        """A round number that no bar exceeds, and whose half is whole."""
        highest = max([2, self.floor or 0, *(max(bar.value, bar.expected) for bar in self.bars)])
        step = max(2, 2 * 10 ** (len(str(highest)) - 1) // 10)
        return int(-(-highest // step) * step)

    @property
    def slots(self) -> int:
        return max(len(self.bars), FEWEST_SLOTS)


def delivered_by_date(job: JobRecord, dates: Sequence[PeriodRecord]) -> Plot:
    return Plot([_date_bar(date) for date in dates], job.constants.expect)


def delivered_by_run(job: JobRecord, runs: Sequence[RunRecord]) -> Plot:
    """For a queue, whose items have no date."""
    worked = (run for run in reversed(runs) if run.counts and run.kind == "work" and run.held_lease)
    bars = [_counted_bar(_name(job, run), Counts(**run.counts or {}), run.run_id) for run in worked]
    return Plot(bars, job.constants.expect)


def debt_by_run(job: JobRecord, runs: Sequence[RunRecord]) -> Plot:
    finished = ((run, run.debt) for run in reversed(runs) if run.debt is not None)
    return Plot([Bar(_name(job, run), f"{debt:,} owed", debt, run_id=run.run_id) for run, debt in finished])


def _date_bar(date: PeriodRecord) -> Bar:
    if date.counts is not None:
        return _counted_bar(date.label, Counts(**date.counts), date.run_id)
    text = {"listed": "its run has not reported", "closed": "closed without a listing"}.get(date.state, "not listed")
    return Bar(date.label, text, 0, short=date.state != "closed")


def _counted_bar(name: str, counts: Counts, run_id: str) -> Bar:
    text = f"{counts.done:,} of {counts.listed:,} delivered"
    return Bar(name, text, counts.done, counts.listed, counts.done < counts.listed, run_id)


def _name(job: JobRecord, run: RunRecord) -> str:
    return moment(run.started_at, job.constants.display_timezone)
