"""The rounds of a fire drill: each plays one night on a fresh stage."""

import datetime as dt
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from inspect import isgenerator
from pathlib import Path
from typing import Any, NamedTuple

from runbook_core.contract.errors import DefinitionError
from runbook_core.contract.job import Job
from runbook_core.contract.keys import UNDATED, escape_id, key_suffix
from runbook_core.contract.signals import NeedsHuman
from runbook_core.contract.target import Piece, Target
from runbook_core.report.model import Report
from runbook_core.targets.files import Files
from runbook_core.targets.table import Table
from runbook_core.testing.bench import Bench
from runbook_core.testing.effects import Effects, effects_in
from runbook_core.testing.fate import Crash, Life
from runbook_core.testing.faults import Fault
from runbook_core.testing.few import Few
from runbook_core.testing.scratch import Scratch
from runbook_core.testing.stand_ins import with_constants
from runbook_core.testing.visits import Visit

MAX_RUNS = 5
"""A reconcile-only run, the repayment, and a few more for a step that works in parts."""


@dataclass(frozen=True, kw_only=True)
class Stage:
    """The fresh world of one round. `resources`, `targets` and `items` are as for `Rehearsal`."""

    outcome: Callable[[], Any] | None = None
    """Reads what the job has done there: a list with one member for each effect, or a dict of such lists."""
    resources: Mapping[str, Any] = field(default_factory=dict)
    targets: Mapping[str, Target] = field(default_factory=dict)
    items: Iterable[Any] | None = None


SetStage = Callable[[Path], Stage | Iterator[Stage] | AbstractContextManager[Stage]]


class Round(NamedTuple):
    effects: Effects
    report: Report
    calls: list[Visit]
    """Those of the runs that were not forked."""
    life: Life


class Rounds:
    def __init__(
        self, job: Job, set_stage: SetStage, scratch: Scratch, items: int, date: dt.date | dt.datetime | str | None
    ) -> None:
        self.few = Few(items)
        # One worker passes the same points in each round. With no budget, a few runs end the night's work.
        self._job = with_constants(self.few.of_job(job), workers=1, budget=None, time_budget=None)
        self._set_stage, self._scratch, self._date = set_stage, scratch, date
        self._log = logging.Logger("runbook.drill", logging.CRITICAL)

    def plain(self, withheld: Sequence[tuple[str, str | None]] = ()) -> Round:
        """With no crash. `withheld` has steps, each with an item or None for all, that are not to be done."""
        with self._staged() as (bench, observe):
            held = NeedsHuman("a decision", owner="the drill", where="the drill")
            bench.faults.single += [Fault(held, step, item) for step, item in withheld]
            report, calls = _run_to_rest(bench)
            return Round(observe(), report, calls, Life(False, {}))

    def forked(self, crash: Crash | None) -> Round:
        """The night's run in a process of its own, and then the recovery."""
        with self._staged() as (bench, observe):
            life = bench.run_forked(crash, by_line=True)
            report, calls = _run_to_rest(bench)
            return Round(observe(), report, calls, life)

    @contextmanager
    def _staged(self) -> Iterator[tuple[Bench, Callable[[], Effects]]]:
        self._scratch.wipe()
        (theirs := self._scratch.folder / "stage").mkdir()
        with _entered(self._set_stage(theirs)) as stage:
            if not isinstance(stage, Stage):
                raise DefinitionError(f"The stage function must return or yield a Stage, not {type(stage).__name__}.")
            bench = Bench(
                self._job,
                self._scratch,
                resources=stage.resources,
                targets=stage.targets,
                items=None if stage.items is None else self.few.of(stage.items),
                date=self._date,
                log=self._log,
            )
            _require_outcome(bench.job, stage)
            bench.next_night()
            yield bench, lambda: _observe(bench, stage, self.few.ids)


def _entered(made: Any) -> AbstractContextManager[Any]:
    if isgenerator(made):
        return contextmanager(lambda: made)()
    return made if isinstance(made, AbstractContextManager) else nullcontext(made)


def _require_outcome(job: Job, stage: Stage) -> None:
    for step in job.steps.values():
        if stage.outcome is None and type(step.target) not in (Files, Table):
            raise DefinitionError(
                f"The drill can't see what the {step.call} does. Give the Stage an outcome: a function that reads it."
            )


def _run_to_rest(bench: Bench) -> tuple[Report, list[Visit]]:
    calls: list[Visit] = []
    for _ in range(MAX_RUNS):
        report = bench.run()
        calls += bench.calls
        waits = {blocker.item for blocker in report.blockers}
        if report.status != "reconcile_only" and all(debt.item in waits for debt in report.debts):
            break
    return report, calls


def _observe(bench: Bench, stage: Stage, ids: Sequence[str]) -> Effects:
    """`Files` and `Table` hold a piece once or not at all, so it is enough to ask them which pieces they have."""
    job, effects = bench.job, effects_in(stage.outcome()) if stage.outcome else Effects()
    label = UNDATED if job.queue else job.schedule.period_at(bench.at).label
    for step in job.steps.values():
        if isinstance(step.target, Files | Table) and ids:
            suffix = key_suffix(label, step.name, step.version)
            pieces = [Piece(job.name, id, label, step.name, step.version, escape_id(id) + suffix) for id in ids]
            effects += effects_in({"in its target": list(step.target.existing(pieces))})
    return effects
