"""Where each route of each watch stands. A write names the version that it read, so of two watchers one wins."""

import json
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from runbook_core.ledger.database import Transaction
from runbook_core.ledger.tables import cursors


@dataclass(frozen=True)
class Cursor:
    subject: str
    route: str
    version: int = 0
    """Zero until it is stored."""
    memory: dict[str, Any] = field(default_factory=dict)
    held_until: float = 0
    """Until then, a watcher is sending this route's news."""
    watched_at: float | None = None
    failures: int = 0
    """The ticks in a row that failed."""
    failing_since: float | None = None
    blocked: bool = False
    problem: str | None = None

    def failed(self, problem: str, now: float, cap: int) -> "Cursor":
        failures, since = self.failures + 1, self.failing_since or now
        return replace(
            self, failures=failures, failing_since=since, blocked=self.blocked or failures >= cap, problem=problem
        )

    def is_on_first_try(self, now: float) -> bool:
        """A send counts as failed while it is under way."""
        return self.held_until > now and self.failures == 1

    def mended(self) -> "Cursor":
        return replace(self, failures=0, failing_since=None, blocked=False, problem=None)


def of_subject(tx: Transaction, subject: str) -> dict[str, Cursor]:
    rows = tx.execute(cursors.select().where(cursors.c.subject == subject).order_by(cursors.c.route)).mappings()
    return {row["route"]: Cursor(**{**row, "memory": json.loads(row["memory"])}) for row in rows}


def swap(tx: Transaction, cursor: Cursor) -> Cursor | None:
    """Store it as the next version. None if someone else has done so first."""
    stored = replace(cursor, version=cursor.version + 1)
    values = asdict(replace(stored, memory={})) | {"memory": json.dumps(cursor.memory)}
    statement = (
        tx.insert(cursors)
        .values(values)
        .on_conflict_do_update(
            index_elements=["subject", "route"], set_=values, where=cursors.c.version == cursor.version
        )
    )
    return stored if tx.execute(statement.returning(cursors.c.version)).first() else None
