"""The business dates that a job knows of, and whether their items have been listed."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

from runbook_core.contract.periods import Period
from runbook_core.ledger.database import Transaction
from runbook_core.ledger.tables import periods

PeriodState = Literal["due", "missed", "listed", "closed", "pruned"]
"""`due` waits for a run to list it, `missed` for a person. `closed` was written off or superseded unlisted.

`pruned` has only its open rows left, so that nothing new may be planned for it.
"""


@dataclass(frozen=True)
class PeriodRecord:
    job_id: int
    label: str
    period_start: float
    period_end: float
    state: PeriodState
    run_id: str
    shape: str | None
    """The steps that the job had when the date was last planned."""
    problem: str | None
    """Why the last try to list it failed."""
    counts: dict[str, int] | None
    checked_at: float | None
    pruned_done: int
    pruned_written_off: int


def add(tx: Transaction, job_id: int, run_id: str, new: Iterable[Period]) -> None:
    """Record periods as due, unless they are known."""
    shared = {"job_id": job_id, "state": "due", "run_id": run_id}
    rows = [{"label": p.label, "period_start": p.start.timestamp(), "period_end": p.end.timestamp()} for p in new]
    if rows:
        tx.execute(tx.insert(periods).on_conflict_do_nothing(), [shared | row for row in rows])


def update(tx: Transaction, job_id: int, labels: Collection[str], **values: Any) -> None:
    if "counts" in values:
        values["counts"] = json.dumps(values["counts"])
    if labels:
        statement = periods.update().where(periods.c.job_id == job_id, periods.c.label == sa.bindparam("which"))
        tx.execute(statement.values(values), [{"which": label} for label in labels])


def find(tx: Transaction, job_id: int, label: str) -> PeriodRecord | None:
    return next(iter(matching(tx, job_id, periods.c.label == label)), None)


def in_state(tx: Transaction, job_id: int, *states: PeriodState) -> list[PeriodRecord]:
    return matching(tx, job_id, periods.c.state.in_(states))


def labelled(tx: Transaction, job_id: int, labels: Collection[str]) -> list[PeriodRecord]:
    if not labels:
        return []
    return [p for p in matching(tx, job_id, periods.c.label.between(min(labels), max(labels))) if p.label in labels]


def unchecked_longest(tx: Transaction, job_id: int) -> list[PeriodRecord]:
    return sorted(in_state(tx, job_id, "listed"), key=lambda period: period.checked_at or 0)


def matching(tx: Transaction, job_id: int, *conditions: sa.ColumnElement[bool]) -> list[PeriodRecord]:
    """Oldest first."""
    rows = tx.execute(periods.select().where(periods.c.job_id == job_id, *conditions).order_by(periods.c.label))
    return [PeriodRecord(**{**row, "counts": row["counts"] and json.loads(row["counts"])}) for row in rows.mappings()]


def listed_before(tx: Transaction, job_id: int, label: str) -> str | None:
    earlier = (periods.c.job_id == job_id) & (periods.c.state == "listed") & (periods.c.label < label)
    return tx.execute(sa.select(sa.func.max(periods.c.label)).where(earlier)).scalar()
