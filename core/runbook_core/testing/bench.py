"""A job on a scratch ledger and a manual clock, whose runs may be killed."""

import datetime as dt
import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

from runbook_core.contract.job import Job
from runbook_core.contract.target import Target
from runbook_core.report.model import Report
from runbook_core.testing.child import Child, in_child
from runbook_core.testing.fate import Crash, Fate, Life
from runbook_core.testing.faults import Faults
from runbook_core.testing.memory import Memory
from runbook_core.testing.own_code import OwnCode
from runbook_core.testing.points import Tracer
from runbook_core.testing.scratch import DEFAULT_START, Scratch
from runbook_core.testing.stand_ins import Understudy, package_names, with_constants, with_resources, with_targets
from runbook_core.testing.visits import STEP_ROLES, Around, Visit, visited


class Bench:
    def __init__(
        self,
        job: Job,
        scratch: Scratch,
        *,
        resources: Mapping[str, Any],
        targets: Mapping[str, Target],
        items: Iterable[Any] | None,
        date: dt.date | dt.datetime | str | None,
        log: logging.Logger,
        alerts: list[str] | None = None,
    ) -> None:
        """`alerts` collects what would have been sent."""
        self.calls: list[Visit] = []
        """The latest run's calls of outputs and follow-ups."""
        self.faults = Faults()
        self.files = scratch.folder / "files"
        job = with_constants(job, alerts=() if alerts is None else (alerts.append,), heartbeat=None)
        self._alerts = alerts
        self.job, self._resources = with_resources(with_targets(job, targets, self.files), resources)
        self._items, self._log = None if items is None else list(items), log
        start = job.schedule.period_for(date).end if date else DEFAULT_START
        self.at = start - dt.timedelta(seconds=1)
        """The latest scheduled time."""
        self.clock, self.ledger = scratch.clock, scratch.ledger
        self.clock.advance(self.at - self.clock.now())

    def next_fire(self) -> dt.datetime:
        """A triggered job is run as each of its periods ends."""
        if fire := next(self.job.schedule.fire_times(self.at), None):
            return fire
        return next(self.job.schedule.periods_between(self.at, self.at + dt.timedelta(days=62))).end

    def move_to(self, time: dt.datetime) -> None:
        self.clock.advance(max(time - self.clock.now(), dt.timedelta(0)))

    def next_night(self) -> None:
        self.at = self.next_fire()
        self.move_to(self.at)

    def run(self) -> Report:
        return self._run(self.job, nullcontext)

    def run_forked(self, crash: Crash | None, *, by_line: bool) -> Life:
        """Afterwards the fakes are as the run left them, and a killed run's lease has lapsed."""
        own = OwnCode(package_names(self.job))
        memory = Memory([*self._resources.values(), *(step.target for step in self.job.steps.values())], own)
        records = Memory([self.calls, self._alerts, self.faults.raised], own)

        def live(child: Child) -> Any:
            fate = Fate(child, crash, memory, lambda: (records.changes(), self.clock.now()))
            tracer = Tracer(own, fate.reached, fate.entered)
            if by_line:
                tracer.follow_lines()
            self._run(self.job, tracer.around)
            return fate.last_words(killed=False)

        self.ledger.close()  # SQLite's connections must not cross a fork.
        life, changes, (recorded, now) = in_child(live)
        memory.apply(changes)
        records.apply(recorded)
        self.move_to(now + life.killed * (self.job.constants.lease_ttl + dt.timedelta(seconds=1)))
        return life  # type: ignore[no-any-return]

    def _run(self, job: Job, inner: Around) -> Report:
        @contextmanager
        def around(visit: Visit) -> Iterator[None]:
            with inner(visit):
                if visit.role in STEP_ROLES:
                    self.calls.append(visit)
                self.faults.raise_for(visit)
                yield

        self.calls.clear()
        return Understudy(visited(job, around)).run(
            self.at, ledger=self.ledger, resources=self._resources, items=self._items, clock=self.clock, log=self._log
        )
