"""Who may write, by the database's clock. Each holder gets a new fencing number."""

from dataclasses import asdict, dataclass
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from runbook_core.ledger.database import SERVER_TIME, Transaction
from runbook_core.ledger.tables import leases

_IS_OURS = "name = :name AND fence = :fence AND NOT waiting"
MIN_IDLE_SECONDS = 5
# A holder that freezes, or is cut off, inside a transaction would else keep the lease's row locked for good.
_END_IF_IDLE = "set_config('idle_in_transaction_session_timeout', :idle, true)"


@dataclass(frozen=True)
class LeaseRecord:
    name: str
    fence: int
    stopped_fence: int
    """The last holder to say that it has stopped writing."""
    job_id: int
    run_id: str
    started_at: float
    expires_at: float
    quiet_at: float
    """When the earlier holders' time ends, if they never say that they have stopped."""
    waiting: bool
    """Between two passes: the run is live, but nothing is writing."""

    def is_live(self, now: float) -> bool:
        return self.expires_at > now

    def is_writing(self, now: float) -> bool:
        return self.is_live(now) and not self.waiting

    def has_the_floor(self, now: float) -> bool:
        """Whether the holders before this one have stopped, or run out of time."""
        return self.predecessor_stopped or now >= self.quiet_at

    @property
    def predecessor_stopped(self) -> bool:
        return self.stopped_fence >= self.fence - 1


def find(tx: Transaction, name: str) -> LeaseRecord | None:
    row = tx.execute(leases.select().where(leases.c.name == name)).mappings().first()
    return LeaseRecord(**row) if row else None


def live(tx: Transaction, job_id: int, name: str | None = None) -> list[LeaseRecord]:
    """The job's own live leases, and the one of this name whoever holds it."""
    query = leases.select().where((leases.c.job_id == job_id) | (leases.c.name == name), leases.c.expires_at > tx.now())
    return [LeaseRecord(**row) for row in tx.execute(query.order_by(leases.c.name)).mappings()]


def lock(tx: Transaction, name: str, ttl: float) -> LeaseRecord:
    """The lease of this name, which others can't change until the transaction ends."""
    if not tx.ledger.is_sqlite:
        tx.execute(sa.text(f"SELECT {_END_IF_IDLE}"), {"idle": _idle_limit(ttl)})
    unheld = LeaseRecord(name, 0, 0, 0, "", 0, 0, 0, waiting=False)
    tx.execute(tx.insert(leases).values(asdict(unheld)).on_conflict_do_nothing())
    return LeaseRecord(**tx.execute(leases.select().where(leases.c.name == name).with_for_update()).mappings().one())


def take(tx: Transaction, before: LeaseRecord, job_id: int, run_id: str, ttl: float) -> LeaseRecord:
    """Become the holder of a locked lease, which fences the one before."""
    now = tx.now()
    # A holder that was still waiting for its own predecessor has written nothing, so that one's time counts.
    quiet_at = before.quiet_at
    if before.has_the_floor(now):
        quiet_at = before.expires_at if before.is_writing(now) else 0
    started_at = before.started_at if before.run_id == run_id else now
    lease = LeaseRecord(
        before.name, before.fence + 1, before.stopped_fence, job_id, run_id, started_at, now + ttl, quiet_at, False
    )
    tx.execute(leases.update().where(leases.c.name == lease.name).values(asdict(lease)))
    return lease


def renew(tx: Transaction, lease: LeaseRecord, ttl: float, *, even_if_lapsed: bool = False) -> bool:
    """False if the holder was replaced or its time ran out. On success the row stays locked, which fences the rest."""
    now = tx.ledger.local_time()
    statement = _renewal(tx.ledger.is_sqlite, server_time=now is None, even_if_lapsed=even_if_lapsed)
    values = {"name": lease.name, "fence": lease.fence, "ttl": ttl, "now": now, "idle": _idle_limit(ttl)}
    return tx.execute(statement, values).rowcount == 1


class Fence(NamedTuple):
    """Lets one statement, outside any transaction, write only while the lease is held."""

    condition: str
    values: dict[str, Any]


def fence_of(tx: Transaction, lease: LeaseRecord) -> Fence:
    now = tx.ledger.local_time()
    held = f"{_IS_OURS} AND expires_at > {SERVER_TIME if now is None else ':now'}"
    # The lock makes a takeover wait for the statement, or the statement see the takeover.
    condition = f"EXISTS (SELECT 1 FROM {leases.name} WHERE {held}{'' if tx.ledger.is_sqlite else ' FOR SHARE'})"
    return Fence(condition, {"name": lease.name, "fence": lease.fence, "now": now})


def _idle_limit(ttl: float) -> str:
    return f"{max(round(ttl), MIN_IDLE_SECONDS)}s"


@cache
def _renewal(is_sqlite: bool, *, server_time: bool, even_if_lapsed: bool) -> sa.TextClause:
    now = SERVER_TIME if server_time else ":now"
    in_time = "" if even_if_lapsed else f" AND expires_at > {now}"
    bounded = "" if is_sqlite else f" AND {_END_IF_IDLE} IS NOT NULL"
    return sa.text(f"UPDATE {leases.name} SET expires_at = {now} + :ttl WHERE {_IS_OURS}{in_time}{bounded}")


def leave(tx: Transaction, lease: LeaseRecord, *, waiting_for: float | None = None) -> None:
    """Release the lease, or keep it that many seconds for the run's next pass."""
    values = {"waiting": waiting_for is not None, "expires_at": 0 if waiting_for is None else tx.now() + waiting_for}
    tx.execute(leases.update().where(leases.c.name == lease.name, leases.c.fence == lease.fence).values(values))


def keep_waiting(tx: Transaction, name: str, run_id: str, seconds: float) -> bool:
    """Extend the wait of a run whose shards are at work. False if the lease is no longer waiting for that run."""
    waits = leases.update().where(leases.c.name == name, leases.c.run_id == run_id, leases.c.waiting)
    return tx.execute(waits.values(expires_at=tx.now() + seconds)).rowcount == 1


def confirm_stopped(tx: Transaction, lease: LeaseRecord) -> None:
    """Tell the successor that it needn't wait out this holder's time."""
    behind = leases.c.stopped_fence < lease.fence
    tx.execute(leases.update().where(leases.c.name == lease.name, behind).values(stopped_fence=lease.fence))
