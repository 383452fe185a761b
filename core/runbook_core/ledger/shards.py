"""What each shard of a run has done, for its own next try, its siblings and the run's last task."""

import json
from dataclasses import dataclass
from typing import Any

from runbook_core.ledger.database import Transaction
from runbook_core.ledger.runs import Memory
from runbook_core.ledger.tables import shards


@dataclass(frozen=True)
class Stop:
    """The class A failure that ended a shard's pass."""

    cause: str
    operation: str
    question: str
    curable: bool
    retry_after: float
    final: bool
    """No try will follow, so shards that start later stop too."""
    name: str
    """The shard and pass that met it. Those that only heard of it keep that name."""


@dataclass
class ShardState:
    memory: Memory
    ended: bool = False
    stop: Stop | None = None


def save(tx: Transaction, run_id: str, number: int, state: ShardState) -> None:
    # Unlike `asdict`, this runs no Python code while it walks a mapping that a worker may be adding to.
    text = json.dumps(state, default=vars)
    statement = tx.insert(shards).values(run_id=run_id, number=number, state=text)
    tx.execute(statement.on_conflict_do_update(index_elements=["run_id", "number"], set_={"state": text}))


def of_run(tx: Transaction, run_id: str) -> dict[int, ShardState]:
    rows = tx.execute(shards.select().where(shards.c.run_id == run_id).order_by(shards.c.number))
    return {row.number: _state(json.loads(row.state)) for row in rows}


def _state(data: dict[str, Any]) -> ShardState:
    return ShardState(Memory(**data["memory"]), data["ended"], data["stop"] and Stop(**data["stop"]))
