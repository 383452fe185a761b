"""A job's nights, one call each."""

import datetime as dt
import logging
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

from runbook_core.contract.errors import DefinitionError, RunbookError
from runbook_core.contract.items import Item
from runbook_core.contract.target import Target
from runbook_core.ledger import actions
from runbook_core.report.model import Report
from runbook_core.runbook import Runbook
from runbook_core.testing.bench import Bench
from runbook_core.testing.fate import Crash
from runbook_core.testing.faults import Fault
from runbook_core.testing.points import Point
from runbook_core.testing.scratch import Scratch
from runbook_core.testing.stand_ins import Understudy, refuse_unknown
from runbook_core.testing.visits import WRITE
from runbook_core.watch.job_watch import watch_job

When = dt.date | dt.datetime | str
ItemId = str | int

_SIGNED: dict[str, Any] = {"who": "rehearsal", "why": "rehearsed"}


class StepCall(NamedTuple):
    step: str
    item: str | None
    date: str


class Rehearsal:
    """Runs a job on a scratch ledger and a clock that never waits. A night is any one scheduled time.

    `resources` stand in for the job's, by name; one that is a generator function is opened by each pass. `targets`
    stand in for the outputs' targets, by output; a scratch folder does for `Files`. `items` is the list from upstream,
    for a job that takes one. `date` is the first night's business date.
    """

    def __init__(
        self,
        runbook: Runbook,
        *,
        resources: Mapping[str, Any] | None = None,
        targets: Mapping[str, Target] | None = None,
        items: Iterable[Any] | None = None,
        date: When | None = None,
    ) -> None:
        self.alerts: list[str] = []
        """The text of each alert that would have been sent."""
        self._scratch = Scratch()
        try:
            self._bench = Bench(
                runbook.job(),
                self._scratch,
                resources=resources or {},
                targets=targets or {},
                items=items,
                date=date,
                log=logging.getLogger("runbook"),
                alerts=self.alerts,
            )
        except BaseException:
            self._scratch.close()
            raise
        self._job, self._begun = self._bench.job, False
        self.ledger = self._bench.ledger
        self.files = self._bench.files
        """Holds a folder for each output whose `Files` it stands in for."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.close()

    @property
    def calls(self) -> list[StepCall]:
        """The latest run's calls of outputs and follow-ups."""
        return [StepCall(visit.name, visit.item, visit.date) for visit in self._bench.calls]

    def night(self) -> Report:
        """Move to the next scheduled time, and run the job with all its retries."""
        self._next_night()
        return self._bench.run()

    def nights(self, count: int) -> list[Report]:
        return [self.night() for _ in range(count)]

    def rerun(self) -> Report:
        """Run the latest night again, as a sensor or a person would."""
        if not self._begun:
            raise RunbookError("There is no night to run again yet. Call night() first.")
        return self._bench.run()

    def miss(self, count: int = 1) -> None:
        """Let scheduled times pass with no run. The watch looks after each, as a sensor would."""
        bench, overdue = self._bench, self._job.constants.grace + dt.timedelta(seconds=1)
        Understudy(self._job).register(self.ledger)
        for _ in range(count):
            self._next_night()
            bench.move_to(min(bench.at + overdue, bench.next_fire()))
            watch_job(self._job.name, self.ledger, alerts=self._job.constants.alerts)

    def crash(self, step: str, item: ItemId | None = None) -> None:
        """Run the next night, and kill it when this step has done its work and the ledger doesn't know yet."""
        refuse_unknown(self._job, "output or follow-up", [step], self._job.steps)
        declared, wanted = self._job.steps[step], _id(item)
        role = declared.call.role if declared.target is None else WRITE

        def is_the_moment(point: Point) -> bool:
            visit = point.visit
            return (point.when, visit.role, visit.name) == ("after", role, step) and wanted in (None, visit.item)

        self._next_night()
        if not self._bench.run_forked(Crash(is_the_moment), by_line=False).killed:
            about = "" if wanted is None else f" for item {wanted!r}"
            raise RunbookError(f"The night ended with no crash: {step!r} never completed{about}.")

    def fail(
        self,
        step: str,
        item: ItemId | None = None,
        *,
        date: When | None = None,
        times: int | None = None,
        error: BaseException | type[BaseException] | None = None,
    ) -> None:
        """From now on, raise `error` instead of calling this output, follow-up, gate, dependency or listing."""
        calls = {call.name: call for call in reversed(list(self._job.calls())) if call not in self._job.classifiers}
        refuse_unknown(self._job, "function", [step], calls)
        if item is not None and "item" not in calls[step].offered:
            raise DefinitionError(f"The {calls[step]} is not called for an item, so it can't fail for one.")
        if date is not None and self._job.queue:
            raise DefinitionError(f"The job {self._job.name!r} is a queue: its items have no date.")
        label = None if date is None else self._job.schedule.period_for(date).label
        error = _instance(error or RuntimeError(f"{step} was made to fail"))
        self._bench.faults.single.append(Fault(error, step, _id(item), label, times))

    def outage(
        self, from_item: ItemId | None = None, *, error: BaseException | type[BaseException] | None = None
    ) -> None:
        """Fail every call, of checks and targets too: from now on, or from the first work on this item."""
        error = _instance(error or ConnectionRefusedError("everything was made to fail"))
        self._bench.faults.outage = Fault(error, item=_id(from_item))

    def heal(self) -> None:
        """End all faults."""
        self._bench.faults.clear()

    def release(self, item: ItemId | None = None) -> None:
        """As `runbook release`."""
        actions.release(self.ledger, self._job.name, _id(item), **_SIGNED)

    def resolve(self, item: ItemId, *, delivered: bool, date: str | None = None, output: str | None = None) -> None:
        """As `runbook resolve`."""
        actions.resolve(
            self.ledger, self._job.name, _id(item), delivered=delivered, date=date, output=output, **_SIGNED
        )

    def write_off(self, item: ItemId | None = None, *, date: str | None = None, output: str | None = None) -> None:
        """As `runbook write-off`."""
        actions.write_off(self.ledger, self._job.name, _id(item), date=date, output=output, **_SIGNED)

    def resume(self) -> None:
        """As `runbook resume`."""
        actions.resume(self.ledger, self._job.name, **_SIGNED)

    def _next_night(self) -> None:
        self._bench.next_night()
        self._begun = True


def _id(item: ItemId | None) -> str | None:
    return None if item is None else Item(item).id


def _instance(error: BaseException | type[BaseException]) -> BaseException:
    made = error() if isinstance(error, type) else error
    if not isinstance(made, BaseException):
        raise DefinitionError(f"The error to inject must be an exception, not {made!r}.")
    return made
