"""Runs, what each carries from pass to pass, and their reports."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import sqlalchemy as sa

from runbook_core.decide.verdict import Status
from runbook_core.ledger.database import Transaction
from runbook_core.ledger.tables import reports, runs

RunKind = Literal["work", "reconcile", "maintenance"]


@dataclass
class Memory:
    """What a run's next pass, in another process, must know."""

    passes: int = 0
    in_pass: bool = False
    """Still set when the next pass begins only if this one never ended."""
    crashed: bool = False
    """A later run had to close it."""
    previous_run: str | None = None
    forced: bool = False
    """A reconcile-only run that doubt forced, rather than a person."""
    planned: int | None = None
    """The size of the plan, once it is stored."""
    labels: list[str] = field(default_factory=list)
    """The dates that it writes to."""
    bad_entries: dict[str, list[str]] = field(default_factory=dict)
    """For each date, the errors of the entries that its listing could not turn into items."""
    over_budget: bool = False
    worked_steps: list[str] = field(default_factory=list)
    worked_items: int = 0
    broken_items: int = 0
    trials: int = 0
    repeats: int = 0
    minor_failures: dict[str, int] = field(default_factory=dict)
    probes: dict[str, int] = field(default_factory=dict)
    """For each step that was broken at the start, the items that it has been tried on."""
    broken_steps: dict[str, str] = field(default_factory=dict)


@dataclass
class RunRecord:
    run_id: str
    job_id: int
    engine_key: str
    kind: RunKind
    backfill: bool
    label: str
    period_start: float
    period_end: float
    at: float
    started_at: float
    held_lease: bool = False
    finished_at: float | None = None
    status: Status | None = None
    counts: dict[str, int] | None = None
    debt: int | None = None
    """The job's open debts, of all dates, when the run ended."""
    cause: str | None = None
    """Why it has that status, where the status needs a reason."""
    evidence: str | None = None
    """For the debt that it incurred without trying the item."""
    memory: Memory = field(default_factory=Memory)
    id: int | None = None


def save(tx: Transaction, run: RunRecord) -> None:
    values = asdict(run)
    del values["id"]
    values.update(memory=json.dumps(values["memory"]), counts=run.counts and json.dumps(run.counts))
    tx.execute(tx.insert(runs).values(values).on_conflict_do_update(index_elements=["run_id"], set_=values))


def find(tx: Transaction, run_id: str | None) -> RunRecord | None:
    return next(iter(matching(tx, runs.c.run_id == run_id)), None) if run_id else None


def of_engine_run(tx: Transaction, job_id: int, engine_key: str) -> list[RunRecord]:
    return matching(tx, runs.c.job_id == job_id, runs.c.engine_key == engine_key)


def latest(tx: Transaction, job_id: int, limit: int | None = 1) -> list[RunRecord]:
    return matching(tx, runs.c.job_id == job_id, limit=limit)


def last_finished(tx: Transaction, job_id: int) -> RunRecord | None:
    return next(iter(matching(tx, runs.c.job_id == job_id, runs.c.status.is_not(None), limit=1)), None)


def matching(tx: Transaction, *conditions: sa.ColumnElement[bool], limit: int | None = None) -> list[RunRecord]:
    """Newest first."""
    query = runs.select().where(*conditions).order_by(runs.c.id.desc()).limit(limit)
    return [_record(dict(row)) for row in tx.execute(query).mappings()]


def first_period_start(tx: Transaction, job_id: int) -> float | None:
    """Periods are owed from the first one for which a run was started, however that run ended."""
    scheduled = (runs.c.job_id == job_id) & ~runs.c.backfill
    return tx.execute(sa.select(sa.func.min(runs.c.period_start)).where(scheduled)).scalar()


def has_run_since(tx: Transaction, job_id: int, at: float, statuses: Collection[Status]) -> bool:
    scheduled = (runs.c.job_id == job_id) & ~runs.c.backfill
    return bool(matching(tx, scheduled, runs.c.at >= at, runs.c.status.in_(statuses), limit=1))


def save_report(tx: Transaction, run_id: str, report: str) -> None:
    statement = tx.insert(reports).values(run_id=run_id, report=report)
    tx.execute(statement.on_conflict_do_update(index_elements=["run_id"], set_={"report": statement.excluded.report}))


def stored_report(tx: Transaction, run_id: str) -> str | None:
    return tx.execute(sa.select(reports.c.report).where(reports.c.run_id == run_id)).scalar()


def _record(row: dict[str, Any]) -> RunRecord:
    row.update(memory=Memory(**json.loads(row["memory"])), counts=row["counts"] and json.loads(row["counts"]))
    return RunRecord(**row)
