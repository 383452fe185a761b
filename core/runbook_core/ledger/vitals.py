"""What status and the watch ask of a job. None of it reads an item that is closed."""

from typing import Any

import sqlalchemy as sa

from runbook_core.decide.verdict import GOOD, Status
from runbook_core.ledger import items, periods, runs, tables
from runbook_core.ledger.database import Transaction
from runbook_core.ledger.periods import PeriodRecord
from runbook_core.ledger.runs import RunRecord
from runbook_core.ledger.tables import IS_OPEN_AND_TROUBLED, IS_OPEN_DEBT

BAD: tuple[Status, ...] = ("failed", "aborted")

_run = tables.runs.c
IS_FINISHED = _run.status.is_not(None)
IS_SCHEDULED = ~_run.backfill & (_run.kind != "maintenance")
IS_GOOD = _run.status.in_(GOOD)
IS_MAINTENANCE = _run.kind == "maintenance"
DID_WORK = _run.held_lease & (_run.kind == "work") & IS_FINISHED
HAS_DONE_ITEMS = DID_WORK & ~_run.counts.contains('"done": 0')


def newest_run(tx: Transaction, job_id: int, *conditions: sa.ColumnElement[bool]) -> RunRecord | None:
    return next(iter(runs.matching(tx, _run.job_id == job_id, *conditions, limit=1)), None)


def good_run_due_last(tx: Transaction, job_id: int) -> RunRecord | None:
    """By its scheduled time: running an old time again covers nothing new."""
    good = (_run.job_id == job_id, IS_SCHEDULED, IS_GOOD)
    run_id = tx.execute(sa.select(_run.run_id).where(*good).order_by(_run.at.desc(), _run.id.desc()).limit(1)).scalar()
    return runs.find(tx, run_id)


def verdicts_after(tx: Transaction, job_id: int, serial: int) -> list[RunRecord]:
    """The good and bad runs that were stored after this one, oldest first."""
    return runs.matching(tx, _run.job_id == job_id, _run.id > serial, _run.status.in_((*GOOD, *BAD)))[::-1]


def done_by_runs(tx: Transaction, job_id: int, label: str) -> int:
    """A queue's items have no date, so a date's count is that of its runs."""
    return sum(
        (run.counts or {})["done"] for run in runs.matching(tx, _run.job_id == job_id, _run.label == label, DID_WORK)
    )


def listed_between(tx: Transaction, job_id: int, after: str, before: str) -> list[PeriodRecord]:
    period = tables.periods.c
    return periods.matching(tx, job_id, period.label > after, period.label < before, period.state == "listed")


def rows_with_a_hold(tx: Transaction, job_id: int) -> list[items.Row]:
    """By date. Of an item's dates that are alike and merely in quarantine, only the first."""
    item = tables.items.c
    in_doubt = item.detail.contains('"hold": "unknown"') | item.detail.contains('"hold": "vanished"')
    held = (item.job_id == job_id, IS_OPEN_AND_TROUBLED, item.detail.contains('"hold"'))
    firsts = sa.select(*(sa.func.min(item[name]) for name in items.Row._fields)).where(*held)
    rows = tx.execute(firsts.group_by(item.item, item.detail, sa.case((in_doubt, item.label))))
    return sorted(map(items.Row._make, rows), key=lambda row: row[:2])


def oldest_debt_tick(tx: Transaction, job_id: int) -> int | None:
    oldest = sa.select(sa.func.min(tables.items.c.incurred_tick)).where(tables.items.c.job_id == job_id, IS_OPEN_DEBT)
    return tx.execute(oldest).scalar()


def oldest_debts(tx: Transaction, job_id: int, limit: int, *conditions: items.Condition) -> list[items.Row]:
    item = tables.items.c
    query = sa.select(*(item[name] for name in items.Row._fields)).where(item.job_id == job_id, *conditions)
    return list(map(items.Row._make, tx.execute(query.order_by(item.incurred_tick).limit(limit))))


def incurred_before(tick: int) -> tuple[items.Condition, ...]:
    return IS_OPEN_DEBT, tables.items.c.incurred_tick < tick


def definition_changes(tx: Transaction, job_id: int) -> list[Any]:
    """Rows of `at` and `data`, newest first."""
    event = tables.events.c
    query = sa.select(event.at, event.data).where(event.job_id == job_id, event.item == "", event.kind == "change")
    return list(tx.execute(query.order_by(event.id.desc())))


def started_by(moment: float) -> sa.ColumnElement[bool]:
    return _run.started_at <= moment


def wrote_to(label: str) -> sa.ColumnElement[bool]:
    return _run.memory.contains(f'"{label}"')


def stored_before(run: RunRecord) -> sa.ColumnElement[bool]:
    return _run.id < run.id
