"""How each standing is shown: with a sign and a word, so that colour is never the only cue."""

from dataclasses import dataclass
from typing import Literal

from runbook_core.contract.shape import Shape
from runbook_core.decide.progress import State, decode, live_troubles
from runbook_core.decide.verdict import Status
from runbook_core.ledger.grid import Cell
from runbook_core.ledger.periods import PeriodRecord
from runbook_core.ledger.runs import RunRecord
from runbook_core.report.model import Counts


@dataclass(frozen=True)
class Mark:
    sign: str
    word: str
    tone: Literal["good", "warn", "bad", "held", "ask", "busy", "idle"]
    """A class of the style sheet."""


DONE = Mark("✓", "done", "good")
PARTLY_DONE = Mark("◐", "done, a piece is owed", "warn")
OWED = Mark("!", "owed", "warn")
FAILED = Mark("✕", "failed", "bad")
QUARANTINED = Mark("Q", "quarantined", "held")
UNKNOWN = Mark("?", "outcome unknown", "ask")
VANISHED = Mark("V", "vanished", "ask")
NEEDS_HUMAN = Mark("P", "waits for a person", "bad")
PLANNED = Mark("○", "planned", "busy")
QUEUED = Mark("…", "queued", "busy")
WRITTEN_OFF = Mark("—", "written off", "idle")
RUNNING = Mark("○", "running", "busy")

OF_ITEMS = (DONE, PARTLY_DONE, OWED, FAILED, NEEDS_HUMAN, QUARANTINED, UNKNOWN, VANISHED, PLANNED, QUEUED, WRITTEN_OFF)

OF_STATUS: dict[Status | None, Mark] = {
    "success": Mark("✓", "success", "good"),
    "partial": Mark("!", "partial", "warn"),
    "failed": FAILED,
    "aborted": Mark("✕", "aborted", "bad"),
    "suspended": Mark("■", "suspended", "bad"),
    "reconcile_only": Mark("↻", "reconcile-only", "busy"),
    "maintenance": Mark("↻", "maintenance", "idle"),
    "overlap": Mark("=", "overlap, skipped", "idle"),
    "not_due": Mark("—", "not due", "idle"),
    None: Mark("✕", "no report", "bad"),
}

_OF_HOLD = {"quarantined": QUARANTINED, "unknown": UNKNOWN, "vanished": VANISHED}


def of_run(run: RunRecord, live_run: str | None) -> Mark:
    return RUNNING if run.run_id == live_run else OF_STATUS[run.status]


def of_cell(shape: Shape, cell: Cell) -> Mark:
    state, reason = cell.state, cell.reason
    if not cell.pending:
        return DONE if state == State.DONE else WRITTEN_OFF
    troubles = live_troubles(shape, decode(cell.detail)[1])
    holds = {trouble.hold for trouble in troubles.values()}
    if held := next((mark for hold, mark in _OF_HOLD.items() if hold in holds), None):
        return held
    if state == State.DONE:
        return PARTLY_DONE
    if state == State.SKIPPED:
        return NEEDS_HUMAN if reason == "needs human" else FAILED
    if state == State.QUEUED:
        return QUEUED
    return OWED if reason else PLANNED


def of_date(period: PeriodRecord, *, is_open: bool) -> Mark:
    """`is_open`: some piece of the date is still missing."""
    if period.state == "closed":
        return WRITTEN_OFF
    if period.state in ("due", "missed"):
        return Mark("✕", "not listed", "bad")
    if period.counts is None:
        return PLANNED
    counts = Counts(**period.counts)
    if not is_open:
        return DONE if counts.done == counts.listed else WRITTEN_OFF
    if counts.done == counts.listed:
        return PARTLY_DONE
    return Mark("!", "incomplete", "warn") if counts.done else Mark("✕", "nothing delivered", "bad")
