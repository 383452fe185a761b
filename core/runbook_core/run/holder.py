"""Holding the lease: renewing it, and committing under its fence."""

import math
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from runbook_core.contract.clock import Clock
from runbook_core.contract.errors import LedgerError, LedgerUnavailable
from runbook_core.ledger import events, items, leases
from runbook_core.ledger.database import Ledger, Transaction
from runbook_core.ledger.leases import LeaseRecord
from runbook_core.run.threads import start_thread
from runbook_core.targets.durability import unsynced

T = TypeVar("T")

GROUP_SECONDS = 0.1
"""Successes are committed this often."""
RENEW_SECONDS = 1.0
"""Often enough that a holder soon learns that it was replaced."""
MAX_BUFFERED = 50_000


class LeaseLost(BaseException):
    """This pass may write nothing more. It is no `Exception`, so no catch-all takes it for an item's failure."""

    def __init__(self, cause: str, *, replaced: bool) -> None:
        super().__init__(cause)
        self.replaced = replaced


class Holder:
    """One pass's hold on a lease. `changes` and `events` may be appended to from any thread."""

    def __init__(
        self,
        ledger: Ledger,
        lease: LeaseRecord,
        ttl: float,
        clock: Clock,
        taken_at: float,
        stamp: Callable[[], items.Stamp],
    ) -> None:
        self.lease = lease
        self.changes: list[items.Change | items.Completion] = []
        self.events: list[events.Event] = []
        self.on_beat: list[Callable[[], None]] = []
        self.safe_until = -math.inf
        """Until this monotonic time a call may start without `confirm`."""
        self._ledger, self._ttl, self._clock, self._stamp = ledger, ttl, clock, stamp
        self._sync_files = unsynced.barrier()
        self._lost: LeaseLost | None = None
        self._outage = ""
        self._committing = threading.Lock()
        self._ended = threading.Event()
        self._renewed(taken_at)
        self._keeper = start_thread(self._keep, "runbook-lease")

    def confirm(self) -> None:
        """Raise unless the lease is still ours. An outage of the ledger shorter than the lease stops nothing."""
        self._require_time()
        if self._committing.acquire(blocking=False):
            try:
                with suppress(LedgerUnavailable):
                    self._commit_once(_nothing)
            finally:
                self._committing.release()
        self._require_time()
        now = self._clock.monotonic()
        self.safe_until = max(self.safe_until, min(now + RENEW_SECONDS, self._renewed_at + self._ttl))

    def commit(self, write: Callable[[Transaction], T]) -> T:
        """Commit what is buffered, then `write`, in one fenced transaction. `write` may be called more than once."""
        with self._committing:
            return self._through_outage(lambda: self._commit_once(write))

    def flush(self) -> None:
        """Commit what is buffered. Rows alone need no transaction, and a piece that can't be checked waits for this."""
        with self._committing:
            if self.events or not self._through_outage(self._save_rows):
                self._through_outage(lambda: self._commit_once(_nothing))

    def read(self, read: Callable[[Transaction], T]) -> T:
        def once() -> T:
            with self._ledger.read() as tx:
                return read(tx)

        return self._through_outage(once)

    def leave(self, write: Callable[[Transaction], T]) -> T:
        """The last commit, in which `write` releases the lease or leaves it waiting."""
        with self._committing:
            result = self._through_outage(lambda: self._commit_once(write, leaving=True))
            self._lose("the pass has ended", replaced=True)
        return result

    def close(self) -> None:
        self._lose("the pass has ended", replaced=True)
        self._ended.set()
        self._keeper.join(RENEW_SECONDS)

    def confirm_stopped(self) -> None:
        """Spare a successor its wait. If the ledger can't be told, the successor waits the time out."""
        with suppress(LedgerError), self._ledger.write() as tx:
            leases.confirm_stopped(tx, self.lease)

    def _keep(self) -> None:
        while not self._ended.wait(min(GROUP_SECONDS, self._ttl / 5)) and not self._lost:
            stale = self._clock.monotonic() - self._renewed_at >= min(RENEW_SECONDS, self._ttl / 5)
            # Whatever is wrong here, the pass meets it at its own next commit.
            with suppress(LedgerError, LeaseLost):
                if stale or self.changes or self.events:
                    with self._committing:
                        self._commit_once(_nothing)
                for listener in self.on_beat[:]:
                    listener()

    def _through_outage(self, action: Callable[[], T]) -> T:
        while True:
            self._require_time()
            try:
                return action()
            except LedgerUnavailable as error:
                self._outage = str(error)
                self._clock.sleep(min(GROUP_SECONDS, self._ttl / 5))

    def _durable_changes(self) -> list[items.Change | items.Completion]:
        """The ledger must not outlast the outputs that it calls delivered."""
        if changes := self.changes[:]:
            try:
                self._sync_files()
            except OSError as error:
                raise self._lose(f"its files could not be synced to disk ({error})", replaced=False) from None
        return changes

    def _save_rows(self) -> bool:
        changes = self._durable_changes()
        with self._ledger.write_each() as tx:
            if held := items.save(tx, self._stamp(), changes, leases.fence_of(tx, self.lease)):
                del self.changes[: len(changes)]
        return held

    def _commit_once(self, write: Callable[[Transaction], T], leaving: bool = False) -> T:
        self._require_time()
        changes, told = self._durable_changes(), self.events[:]
        began = self._clock.monotonic()
        with self._ledger.write() as tx:
            if not leases.renew(tx, self.lease, self._ttl):
                current = leases.find(tx, self.lease.name)
                if current is None or current.fence == self.lease.fence:
                    raise self._lose("its lease lapsed", replaced=False)
                raise self._lose(f"run {current.run_id} has taken over its lease", replaced=True)
            if changes or told:
                stamp = self._stamp()
                items.save(tx, stamp, changes)
                events.add(tx, stamp, told)
            result = write(tx)
            if not leaving and (now := self._clock.monotonic()) - began > self._ttl / 5:
                # The lease was locked all along, so nobody can have taken it.
                leases.renew(tx, self.lease, self._ttl, even_if_lapsed=True)
                began = now
        del self.changes[: len(changes)], self.events[: len(told)]
        self._renewed(began)
        return result

    def _renewed(self, at: float) -> None:
        self._renewed_at, self._outage = at, ""
        if not self._lost:
            self.safe_until = at + self._ttl / 2

    def _require_time(self) -> None:
        if self._lost:
            raise self._lost
        if self._clock.monotonic() >= self._renewed_at + self._ttl:
            raise self._lose(f"its lease lapsed. {self._outage}".removesuffix(". "), replaced=False)

    def _lose(self, cause: str, *, replaced: bool) -> LeaseLost:
        self._lost = self._lost or LeaseLost(cause, replaced=replaced)
        self.safe_until = -math.inf
        return self._lost


def _nothing(tx: Transaction) -> None:
    pass
