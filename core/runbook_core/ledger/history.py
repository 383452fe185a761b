"""Looking back: an item's dates and events, newest first, and the runs of a date."""

import json

import sqlalchemy as sa

from runbook_core.ledger import items, runs, tables
from runbook_core.ledger.database import Transaction
from runbook_core.ledger.events import Event

_EVENTS = tables.events.c


def of_item(job_id: int, token: str) -> list[items.Condition]:
    """One item's rows, found with a probe of the key for each date."""
    return [items.on_any_date(job_id), tables.items.c.item == token]


def closed_dates(tx: Transaction, job_id: int, token: str, limit: int | None) -> list[items.Row]:
    """The dates for which the item owes nothing."""
    query = sa.select(*(tables.items.c[name] for name in items.Row._fields)).where(
        tables.items.c.job_id == job_id, *of_item(job_id, token), items.IS_CLOSED
    )
    return list(map(items.Row._make, tx.execute(query.order_by(tables.items.c.label.desc()).limit(limit))))


def events_of(tx: Transaction, job_id: int, token: str, limit: int | None) -> tuple[list[Event], int]:
    """Oldest first, and how many are left out. Attempts have a `limit` of their own, so they crowd out nothing."""
    own = (_EVENTS.job_id == job_id) & (_EVENTS.item == token)
    newest = tables.events.select().where(own).order_by(_EVENTS.id.desc()).limit(limit)
    rows = [*tx.execute(newest.where(_EVENTS.kind == "attempt")), *tx.execute(newest.where(_EVENTS.kind != "attempt"))]
    rows.sort(key=lambda row: row.id)
    total = tx.execute(sa.select(sa.func.count()).where(own)).scalar_one()
    return [Event(r.kind, r.label, r.item, json.loads(r.data), r.run_id, r.at) for r in rows], total - len(rows)


def last_run_of(tx: Transaction, job_id: int, label: str) -> runs.RunRecord | None:
    """The latest finished run with this business date."""
    own = tables.runs.c
    return next(
        iter(runs.matching(tx, own.job_id == job_id, own.label == label, own.status.is_not(None), limit=1)), None
    )
