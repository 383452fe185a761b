"""What the parts of one pass share."""

import hashlib
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from runbook_core.contract.clock import utc
from runbook_core.contract.errors import DefinitionError
from runbook_core.contract.items import Item
from runbook_core.contract.job import Job
from runbook_core.contract.keys import UNDATED
from runbook_core.contract.periods import Period
from runbook_core.contract.text import plain
from runbook_core.decide.classes import SHARED_INPUT
from runbook_core.decide.masking import Masker, secret_values
from runbook_core.decide.symptoms import read_error
from runbook_core.ledger import items, jobs, runs
from runbook_core.ledger.database import Ledger, Transaction
from runbook_core.ledger.jobs import JobRecord, JobState
from runbook_core.ledger.leases import LeaseRecord
from runbook_core.ledger.runs import RunKind, RunRecord
from runbook_core.report.model import Check
from runbook_core.run.attempt import Attempt
from runbook_core.run.calls import Caller, Scope
from runbook_core.run.holder import Holder
from runbook_core.run.settling import Settler

T = TypeVar("T")


class Abort(Exception):
    """Class A: the pass stops. `curable` asks the engine for another."""

    def __init__(
        self,
        cause: str,
        operation: str,
        *,
        question: str = SHARED_INPUT,
        curable: bool,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(cause)
        self.cause, self.operation, self.question = cause, operation, question
        self.curable, self.retry_after = curable, retry_after or 0


class Context:
    def __init__(self, job: Job, ledger: Ledger, attempt: Attempt) -> None:
        """Checks the arguments, and does no I/O."""
        job.check(attempt.resources)
        self.job, self.ledger, self.attempt = job, ledger, attempt
        self.constants, self.shape, self.clock = job.constants, job.shape, attempt.clock
        routes = (route for route in (*job.constants.alerts, job.constants.heartbeat) if isinstance(route, str))
        secrets = (
            *attempt.secrets,
            *routes,
            *secret_values(os.environ),
            *secret_values({"password": ledger.url.password}),
        )
        self.mask = Masker(secrets, attempt.redact)
        self.caller = Caller(job, attempt.resources)
        self.checks: list[Check] = []
        self.warnings: list[str] = []
        self.listings: dict[str, dict[str, Item]] = {}
        """Listings that were made ahead of the plan, by label."""
        self.at = attempt.at or self.clock.now()
        self.period = self._period_asked_for()
        # Until `identify` has read the ledger, these stand for a job and a run that it doesn't know.
        definition = job.definition()
        self.record = JobRecord(0, job.name, 0, definition, definition, JobState())
        self.run = self._new_run("")
        self.scope = self.new_scope()
        self.holder: Holder | None = None
        self.shards = 0
        """Into how many shards this pass deals its plan, if any."""
        self.shard: int | None = None
        """The one shard that this pass works on, if any."""
        self.save_run: Callable[[Transaction], None] = lambda tx: runs.save(tx, self.run)

    def identify(self, tx: Transaction) -> None:
        """Find the job, and the run that this pass resumes if there is one. That run's period is pinned."""
        self.record = jobs.find(tx, self.job.name) or self.record
        earlier = runs.of_engine_run(tx, self.record.id, self.attempt.key)
        if earlier and earlier[0].status is None:
            self.run = earlier[0]
            self.at, self.period = (
                utc(self.run.at),
                self.period_of(self.run.label, self.run.period_start, self.run.period_end),
            )
        else:
            self.run = self._new_run(earlier[0].run_id if earlier else "")
        self.scope.update(run_id=self.run.run_id, period=self.period)

    @property
    def own_label(self) -> str:
        return UNDATED if self.job.queue else self.period.label

    @property
    def lease_name(self) -> str:
        return f"shared:{self.constants.lease}" if self.constants.lease else f"job:{self.job.name}"

    def hold(self, lease: LeaseRecord, taken_at: float) -> None:
        """Once the transaction that took the lease has committed. `taken_at` is by the monotonic clock."""
        ttl = self.constants.lease_ttl.total_seconds()
        self.holder = Holder(self.ledger, lease, ttl, self.clock, taken_at, self.stamp)

    @property
    def held(self) -> Holder:
        assert self.holder, "this needs the lease"
        return self.holder

    @property
    def attempts(self) -> int:
        return self.attempt.attempts or self.constants.attempts

    @property
    def is_irreplaceable(self) -> bool:
        return self.run.held_lease or self.attempt.is_irreplaceable(queue=self.job.queue)

    @contextmanager
    def editing_job(self, tx: Transaction) -> Iterator[JobRecord]:
        """People's actions write the job's row too, so it is read afresh under its lock."""
        self.record = jobs.find(tx, self.job.name, lock=True) or self.record
        yield self.record
        jobs.save(tx, self.record)

    @property
    def share(self) -> float:
        """This pass's part of what the whole run may spend."""
        return 1 if self.shard is None else 1 / self.constants.shards

    @property
    def repeats_left(self) -> bool:
        return self.run.memory.repeats < self.constants.retry_budget * self.share

    def raise_if_cancelled(self) -> None:
        if error := self.attempt.cancellation.error:
            raise error

    def settle_interrupted_calls(self, tx: Transaction, *, died: bool) -> None:
        """Account for the calls that an earlier pass of this run left open."""
        with self.editing_job(tx) as job:
            Settler(tx, job, self.run, self.now(), self.shard).settle_calls(died=died)
            job.state.careful |= died

    def read(self, read: Callable[[Transaction], T]) -> T:
        if self.holder:
            return self.holder.read(read)
        with self.ledger.read() as tx:
            return read(tx)

    def pages(self, *conditions: items.Condition) -> Iterator[list[items.Row]]:
        """The job's rows, in a short transaction for each page, so that users' code may run between them."""
        after = None
        while rows := self.read(partial(self._page, conditions, after)):
            yield rows
            if len(rows) < items.BATCH:
                return
            after = rows[-1]

    def now(self) -> float:
        """The pre-flight has shown that the worker's clock will do where a server keeps the ledger's."""
        return self.ledger.local_time() or self.clock.now().timestamp()

    def stamp(self) -> items.Stamp:
        now = max(self.now(), self.run.started_at)
        return items.Stamp(self.record.id, self.run.run_id, now, self.record.state.tick, self.run.period_end)

    def period_of(self, label: str, start: float, end: float) -> Period:
        """A period as the ledger has it, whatever the schedule has become since."""
        return Period.stored(label, utc(start), utc(end), self.constants.timezone)

    def new_scope(self) -> Scope:
        return Scope(self.caller, self.run.run_id, self.period)

    def error_text(self, error: BaseException) -> str:
        return read_error(error, self.mask).text

    def say(self, message: str, level: int = logging.INFO) -> None:
        """`message` must be masked already. It stays on one line, so that no error can pass for a line of the log."""
        self.attempt.log.log(level, "%s", plain(f"run {self.run.run_id}: {message}".replace("\n", " | ")))

    def close_resources(self) -> None:
        for name, error in self.caller.close(self.scope):
            self.warnings.append(f"The resource {name} failed to close: {self.error_text(error)}")
            self.say(self.warnings[-1], logging.WARNING)

    def _page(self, conditions: Sequence[items.Condition], after: items.Row | None, tx: Transaction) -> list[items.Row]:
        return items.page(tx, self.record.id, *conditions, after=after)

    def _period_asked_for(self) -> Period:
        current = self.job.schedule.period_at(self.at)
        if self.attempt.date is None:
            return current
        if self.job.queue:
            raise DefinitionError(f"The job {self.job.name!r} is a queue: its items have no date to backfill.")
        period = self.job.schedule.period_for(self.attempt.date)
        if period.end > max(self.at, self.clock.now()):
            raise DefinitionError(
                f"The period {period.label} doesn't end until {period.end:%Y-%m-%d %H:%M} UTC, and an output made now "
                f"would stay incomplete. The latest that has ended is {current.label}."
            )
        return period

    def _new_run(self, earlier_run: str) -> RunRecord:
        """Its id follows from the engine's key, so that tries which stored nothing still share it."""
        attempt, period = self.attempt, self.period
        digest = hashlib.sha256(ascii((self.job.name, attempt.key, earlier_run)).encode()).hexdigest()
        kind: RunKind = "reconcile" if attempt.mode in ("reconcile", "recover") else "work"
        return RunRecord(
            run_id=f"{period.date:%Y%m%d}-{digest[:12]}",
            job_id=self.record.id,
            engine_key=attempt.key,
            kind="maintenance" if attempt.mode == "maintenance" else kind,
            backfill=attempt.date is not None,
            label=period.label,
            period_start=period.start.timestamp(),
            period_end=period.end.timestamp(),
            at=self.at.timestamp(),
            started_at=self.now(),
        )
