"""What happened, for reports and an item's story. Nothing is decided from these."""

import json
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from runbook_core.ledger.database import Transaction
from runbook_core.ledger.items import Stamp, pairs_of
from runbook_core.ledger.tables import events

EventKind = Literal["attempt", "repair", "violation", "quarantine", "superseded", "change", "action"]


class Event(NamedTuple):
    kind: EventKind
    label: str
    item: str
    """A token, or nothing for an event of the whole job."""
    data: dict[str, Any]
    run_id: str = ""
    at: float = 0


def add(tx: Transaction, stamp: Stamp, new: Iterable[Event]) -> None:
    groups: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for event in new:
        # Members are joined by hand because an item may have several events.
        groups[event.kind, event.label].append(f"{json.dumps(event.item)}:{json.dumps(json.dumps(event.data))}")
    shared = {"job_id": stamp.job_id, "run_id": stamp.run_id or "", "at": stamp.now}
    for (kind, label), members in groups.items():
        tx.execute(
            _insert(tx.ledger.is_sqlite), {**shared, "kind": kind, "label": label, "data": f"{{{','.join(members)}}}"}
        )


@cache
def _insert(is_sqlite: bool) -> sa.TextClause:
    return sa.text(
        f"INSERT INTO {events.name} (job_id, run_id, at, kind, label, item, data) "
        f"SELECT :job_id, :run_id, :at, :kind, :label, key, value FROM {pairs_of('data', is_sqlite)}"
    )


def of_run(tx: Transaction, run_id: str, kind: EventKind, limit: int | None = None) -> list[Event]:
    return _matching(tx, events.c.run_id == run_id, events.c.kind == kind, limit=limit)


def count_of_run(tx: Transaction, run_id: str, kind: EventKind) -> int:
    query = sa.select(sa.func.count()).where(events.c.run_id == run_id, events.c.kind == kind)
    return int(tx.execute(query).scalar_one())


def of_item(tx: Transaction, job_id: int, token: str) -> list[Event]:
    return _matching(tx, events.c.job_id == job_id, events.c.item == token)


def _matching(tx: Transaction, *conditions: sa.ColumnElement[bool], limit: int | None = None) -> list[Event]:
    rows = tx.execute(events.select().where(*conditions).order_by(events.c.id).limit(limit))
    return [Event(row.kind, row.label, row.item, json.loads(row.data), row.run_id, row.at) for row in rows]
