"""The `Runbook` that users hold: it collects a job's steps, and starts its runs."""

import datetime as dt
import re
import sys
import uuid
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, Unpack, overload

from runbook_core.contract.constants import Constants
from runbook_core.contract.errors import DefinitionError, LedgerError
from runbook_core.contract.job import Dependency, Job
from runbook_core.contract.schedule import Schedule
from runbook_core.contract.steps import (
    ITEM_NAMES,
    RUN_NAMES,
    Call,
    Function,
    Step,
    StepOptions,
    declare_step,
    named_call,
)
from runbook_core.run.attempt import Attempt, Retry, Sharded

if TYPE_CHECKING:
    from runbook_core.ledger.database import Ledger, LedgerLocation
    from runbook_core.report.model import Report
    from runbook_core.watch.around_run import Herald

F = TypeVar("F", bound=Function)
T = TypeVar("T")

MAX_STEPS = 100
_JOB_NAME = re.compile(r"\w[\w.:/ -]{0,499}(?<! )")


class Runbook:
    """One job over many items, defined once and free of any engine.

    `schedule` is a cron expression, or None for a triggered job. Any constant is a keyword. Each decorator works bare
    or called, and returns the function unchanged.
    """

    def __init__(
        self,
        name: str,
        *,
        schedule: str | None = None,
        owner: str = "the job's owner",
        version: int = 1,
        **constants: Any,
    ) -> None:
        if not isinstance(name, str) or not _JOB_NAME.fullmatch(name):
            raise DefinitionError(f"A job's name has letters, digits, spaces and '_.:/-', up to 500, unlike {name!r}.")
        if type(version) is not int or version < 1:
            raise DefinitionError(f"The version of {name!r} must be a whole number from 1 up.")
        self.name, self.owner, self.version = name, str(owner), version
        self._constants = Constants.of(constants)
        self._schedule = Schedule(schedule, self._constants.timezone, self._constants.period)
        file = _defining_file()
        self.source = file and f"{file}:{name}"
        """How `runbook run` is told to find this job, for the commands in its reports. None if only an engine can."""
        self._resources: dict[str, Call] = {}
        self._dependencies: list[Dependency] = []
        self._listing: Call | None = None
        self._items_declared, self._queue = False, False
        self._lookup: Call | None = None
        self._classifiers: list[Call] = []
        self._gates: list[Call] = []
        self._steps: dict[str, Step] = {}

    def __repr__(self) -> str:
        return f"Runbook({self.name!r})"

    @property
    def constants(self) -> Constants:
        return self._constants

    @property
    def schedule(self) -> Schedule:
        return self._schedule

    @overload
    def resource(self, function: F, /, *, name: str | None = None) -> F: ...
    @overload
    def resource(self, /, *, name: str | None = None) -> Callable[[F], F]: ...
    def resource(self, function: Function | None = None, /, *, name: str | None = None) -> Function:
        """Something that steps ask for by name. It is opened once a pass, when first needed, and may yield."""

        def add(function: Function) -> None:
            call = Call(function, "resource", ("run_id",), name)
            if self._resources.setdefault(call.name, call) is not call:
                raise DefinitionError(f"The job {self.name!r} has two resources named {call.name!r}.")

        return _decorate(add, function)

    @overload
    def dependency(self, function: F, /, *, required: bool = True, name: str | None = None) -> F: ...
    @overload
    def dependency(self, /, *, required: bool = True, name: str | None = None) -> Callable[[F], F]: ...
    def dependency(
        self, function: Function | None = None, /, *, required: bool = True, name: str | None = None
    ) -> Function:
        """Checks something that all items share, before the work and after a failure. It fails by raising or False."""
        return _decorate(
            lambda f: self._dependencies.append(Dependency(Call(f, "dependency", RUN_NAMES, name), required)), function
        )

    @overload
    def items(self, function: F, /) -> F: ...
    @overload
    def items(self, /) -> Callable[[F], F]: ...
    def items(self, function: Function | None = None, /) -> Function:
        """Lists the items that are due for a period, as `Item`s or plain ids."""
        return _decorate(partial(self._declare_items, queue=False), function)

    @overload
    def queue(self, function: F, /) -> F: ...
    @overload
    def queue(self, /) -> Callable[[F], F]: ...
    def queue(self, function: Function | None = None, /) -> Function:
        """Lists items that are each due once ever."""
        return _decorate(partial(self._declare_items, queue=True), function)

    def items_from_upstream(self, *, queue: bool = False) -> None:
        """Declare that each run is handed its items, which then serve that run's period only."""
        self._declare_items(None, queue=queue)

    @overload
    def lookup(self, function: F, /) -> F: ...
    @overload
    def lookup(self, /) -> Callable[[F], F]: ...
    def lookup(self, function: Function | None = None, /) -> Function:
        """Given an id first, returns the owed item that is no longer listed, or None."""

        def add(function: Function) -> None:
            if self._lookup:
                raise DefinitionError(f"The job {self.name!r} has two lookups.")
            self._lookup = Call(function, "lookup", (*RUN_NAMES, "item_id"), subject="item_id")

        return _decorate(add, function)

    @overload
    def classify(self, function: F, /) -> F: ...
    @overload
    def classify(self, /) -> Callable[[F], F]: ...
    def classify(self, function: Function | None = None, /) -> Function:
        """Given an error first, returns its class ("A", "B" or "C"), or None to let the run find out."""
        return _decorate(
            lambda f: self._classifiers.append(Call(f, "classifier", (*ITEM_NAMES, "error"), subject="error")), function
        )

    @overload
    def gate(self, function: F, /, *, name: str | None = None) -> F: ...
    @overload
    def gate(self, /, *, name: str | None = None) -> Callable[[F], F]: ...
    def gate(self, function: Function | None = None, /, *, name: str | None = None) -> Function:
        """Runs before anything is written for an item. It fails by raising or by returning False."""
        return _decorate(lambda f: self._gates.append(self._unique(named_call(f, "gate", ITEM_NAMES, name))), function)

    @overload
    def output(self, function: F, /, **options: Unpack[StepOptions]) -> F: ...
    @overload
    def output(self, /, **options: Unpack[StepOptions]) -> Callable[[F], F]: ...
    def output(self, function: Function | None = None, /, **options: Unpack[StepOptions]) -> Function:
        """Something that each item must produce. With a `target`, it returns the content; else it writes by itself."""
        return _decorate(lambda f: self._add_step(declare_step(f, False, **options)), function)

    @overload
    def follow_up(self, function: F, /, **options: Unpack[StepOptions]) -> F: ...
    @overload
    def follow_up(self, /, **options: Unpack[StepOptions]) -> Callable[[F], F]: ...
    def follow_up(self, function: Function | None = None, /, **options: Unpack[StepOptions]) -> Function:
        """Runs once an item's outputs, or those named in `after`, are verified."""
        return _decorate(lambda f: self._add_step(declare_step(f, True, **options)), function)

    def job(self) -> Job:
        """The definition as it stands, frozen."""
        if not self._items_declared:
            raise DefinitionError(
                f"The job {self.name!r} has no items. Decorate a function with its `items` or `queue`."
            )
        return Job(
            name=self.name,
            owner=self.owner,
            version=self.version,
            source=self.source,
            schedule=self._schedule,
            constants=self._constants,
            resources=dict(self._resources),
            dependencies=tuple(self._dependencies),
            listing=self._listing,
            queue=self._queue,
            lookup=self._lookup,
            classifiers=tuple(self._classifiers),
            gates=tuple(self._gates),
            steps=dict(self._steps),
        )

    def run(
        self,
        at: dt.datetime | None = None,
        date: dt.date | dt.datetime | str | None = None,
        ledger: "LedgerLocation" = None,
        resources: Mapping[str, Any] | None = None,
        **attempt: Any,
    ) -> "Report":
        """Run the job without an engine, and return its report whatever the outcome.

        `at` is the scheduled time, now by default. `date` backfills one business date. Other keywords are `Attempt`'s.
        """
        from runbook_core.ledger.database import ledger_at
        from runbook_core.run.loop import run_to_report

        first = Attempt(key=uuid.uuid4().hex, at=at, date=date, resources=resources or {}, **attempt)
        with ledger_at(ledger) as opened:
            try:
                return run_to_report(partial(self.run_pass, ledger=opened), first.pinned(), self._constants.attempts)
            except LedgerError as error:
                if herald := self._herald(self.job(), opened, first):
                    herald.give_up(error)
                raise

    def run_pass(self, attempt: Attempt, ledger: "LedgerLocation" = None) -> "Report | Retry":
        """One try of a run, for an engine's adapter: it ends with the report, or asks for another try."""
        from runbook_core.run.passes import run_pass

        return self._announced(run_pass, attempt, ledger)

    def plan_shards(self, attempt: Attempt, ledger: "LedgerLocation" = None) -> "Report | Retry | Sharded":
        """The first engine task of a sharded run. A report means that there is nothing to share out."""
        from runbook_core.run.shards import plan_shards

        return self._announced(plan_shards, attempt, ledger)

    def run_shard(self, attempt: Attempt, run_id: str, shard: int, ledger: "LedgerLocation" = None) -> Retry | None:
        """One try of one shard, from 0 up. Whatever it met is in the report, which `finish_shards` writes."""
        from runbook_core.ledger.database import ledger_at
        from runbook_core.run.shards import run_shard

        with ledger_at(ledger) as opened:
            return run_shard(self.job(), opened, attempt, run_id, shard)

    def finish_shards(self, attempt: Attempt, run_id: str, ledger: "LedgerLocation" = None) -> "Report":
        """The last engine task of a sharded run. It must run however the shards' tasks ended."""
        from runbook_core.run.shards import finish_shards

        return self._announced(partial(finish_shards, run_id=run_id), attempt, ledger, opens_run=False)

    def register(self, ledger: "LedgerLocation" = None) -> None:
        """Tell the ledger of the job as it is now defined, so that it is watched even if it never runs."""
        from runbook_core.ledger.database import ledger_at
        from runbook_core.run.registration import register

        with ledger_at(ledger) as opened:
            register(self.job(), opened)

    def _announced(
        self,
        operation: "Callable[[Job, Ledger, Attempt], T]",
        attempt: Attempt,
        ledger: "LedgerLocation",
        *,
        opens_run: bool = True,
    ) -> T:
        from runbook_core.ledger.database import ledger_at

        job = self.job()
        with ledger_at(ledger) as opened:
            if herald := self._herald(job, opened, attempt):
                return herald.around(partial(operation, job, opened, attempt), opens_run=opens_run)
            return operation(job, opened, attempt)

    def _herald(self, job: Job, ledger: "Ledger", attempt: Attempt) -> "Herald | None":
        if not (self._constants.alerts or self._constants.heartbeat):
            return None
        from runbook_core.watch.around_run import Herald

        return Herald(job, ledger, attempt)

    def _declare_items(self, function: Function | None, *, queue: bool) -> None:
        if self._items_declared:
            raise DefinitionError(f"The job {self.name!r} lists its items twice. It has one `items` or one `queue`.")
        self._listing = None if function is None else Call(function, "listing", RUN_NAMES)
        self._items_declared, self._queue = True, queue

    def _add_step(self, step: Step) -> None:
        self._steps[self._unique(step.call).name] = step

    def _unique(self, call: Call) -> Call:
        taken = [*self._steps, *(gate.name for gate in self._gates)]
        if call.name in taken:
            raise DefinitionError(f"The job {self.name!r} has two steps named {call.name!r}. Rename one, or use name=.")
        if len(taken) >= MAX_STEPS:
            raise DefinitionError(f"The job {self.name!r} has more than {MAX_STEPS} gates, outputs and follow-ups.")
        return call


def _decorate(add: Callable[[Function], None], function: Function | None) -> Function:
    def decorator(function: Function) -> Function:
        add(function)
        return function

    return decorator if function is None else decorator(function)


def _defining_file() -> str | None:
    file = sys._getframe(2).f_globals.get("__file__")
    return str(Path(file).absolute()) if file else None
