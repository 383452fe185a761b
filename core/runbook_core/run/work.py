"""An item's steps: gated, written, verified, followed up."""

import inspect
import math
import threading
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from runbook_core.contract.signals import AbandonItem, AbortRun, SkipClaim
from runbook_core.decide.progress import Results, Trouble, Troubles, decode, describe, encode, is_delivered
from runbook_core.decide.selection import Task, killers_last
from runbook_core.ledger import items, periods
from runbook_core.ledger.database import Transaction
from runbook_core.ledger.events import Event
from runbook_core.ledger.tables import IS_OPEN
from runbook_core.run.asking import ABSENT, ReadyStep, by_date
from runbook_core.run.calls import Bound, Scope, gathered, is_refusal
from runbook_core.run.context import Context
from runbook_core.run.dispatch import LOOK_AHEAD, Dispatcher, Doing, Halt
from runbook_core.run.finish import Ending
from runbook_core.run.holder import GROUP_SECONDS, MAX_BUFFERED, LeaseLost
from runbook_core.run.incidents import GateRefused, NotProduced, record_incident
from runbook_core.run.judge import Judge
from runbook_core.run.pacing import Pacer
from runbook_core.run.planning import change_of
from runbook_core.run.results import PartlyKnown, is_incomplete, storable
from runbook_core.run.threads import ItemTimeout

_NOT_PRODUCED = "The step returned, but the target doesn't have its output."


class Worker(Dispatcher):
    def __init__(self, ctx: Context) -> None:
        suspects, self._ailing = ctx.read(partial(_known_troubles, ctx))
        super().__init__(ctx, Judge(ctx, suspects, self._ailing))
        self._tags = {step.tag for step in self.steps}
        self._gates = [ctx.caller.bind(gate) for gate in ctx.job.gates]
        self._run_id, self._memory, self._careful = ctx.run.run_id, ctx.run.memory, ctx.record.state.careful
        self._changes = ctx.held.changes
        self._worked_steps = set(self._memory.worked_steps)
        self._pacer = Pacer(ctx.constants.rate and ctx.constants.rate * ctx.share, ctx.clock)
        self._put_off: dict[Task, None] = {}
        """Tasks that owe a broken step."""
        self._probing_anyone = False
        self._unverified: list[tuple[Task, ReadyStep, Any]] = []
        self._verify_size, self._verify_by = 1, 0.0
        self._lock = threading.Lock()

    def work_through(self, tasks: list[Task]) -> Ending:
        ctx, planned = self.ctx, len(tasks)
        if progress := ctx.attempt.progress:
            ctx.held.on_beat.append(lambda: progress(min(self.taken, planned), planned))
        if ctx.constants.time_budget:
            self.deadline = self.monotonic() + ctx.constants.time_budget.total_seconds()
        tasks, killers = killers_last(tasks)
        try:
            self.run(tasks, ctx.constants.workers)
            # A broken step may have worked since, or may have found no healthy item to be tried on.
            put_off, self._put_off, self._probing_anyone = self._put_off, {}, True
            self.run(sorted(put_off, key=_likeliest_to_work), ctx.constants.workers)
            # One at a time, so that a death is laid at the right door. Being last must not mean never.
            self.deadline = math.inf
            self.run(killers, 1)
        finally:
            ctx.held.on_beat.clear()
            self._memory.worked_steps = sorted(self._worked_steps)
            self._changes += (change_of(ctx, task) for task in (*self.ready, *(entry[0] for entry in self._unverified)))
        return Ending(self.judge.abort, retry_after=self.judge.retry_after)

    def advance(self, task: Task, scope: Scope) -> None:
        doing: Doing = task.doing
        if task.results is None:
            task.results = {}
        scope["item"], scope["period"] = task.item, task.due.period
        try:
            if doing.gated or self._pass_gates(task, scope):
                for step in self.steps:
                    if step.tag in task.results:
                        continue
                    if not (task.troubles or step.needs or self._memory.broken_steps) or self._may_try(step, task):
                        try:
                            if not self._deliver(step, task, scope):
                                self._verify_if_due(scope)
                                return
                        except Exception as error:
                            self._failed(step, task, scope, error)
                    if task.troubles and self._stops_at(step, task):
                        break
        except Halt:
            self._conclude(task, scope)
            raise
        except LeaseLost:
            raise
        except BaseException:
            self._interrupted(task)
            raise
        self._conclude(task, scope)

    def settle(self, scope: Scope) -> None:
        """Ask the target about the writes that wait for a bulk answer."""
        with self._lock:
            waiting, self._unverified = self._unverified, []
        returned = {task: value for task, _, value in waiting}
        by_step: defaultdict[ReadyStep, list[Task]] = defaultdict(list)
        for task, step, _ in waiting:
            by_step[step].append(task)
        self._verify_size = min(self._verify_size * 2, LOOK_AHEAD) if waiting else self._verify_size
        for step, written in by_step.items():
            for tasks in by_date(written):
                self._verify(step, tasks, returned, scope)
        self.ready.extend(returned)

    def _pass_gates(self, task: Task, scope: Scope) -> bool:
        for gate in self._gates:
            if not self._pass_gate(gate, task, scope):
                return False
        task.doing.gated = True
        return True

    def _pass_gate(self, gate: Bound, task: Task, scope: Scope) -> bool:
        try:
            if self._careful:
                self._mark(task, gate.name)
            if is_refusal(scope.call(gate)):
                raise GateRefused(f"The gate {gate.name} returned False.")
        except Exception as error:
            self._note(task, gate.name, scope, error, self.ctx.attempts)
            return False
        self._worked_steps.add(gate.name)
        if task.troubles:
            task.troubles.pop(gate.name, None)
        return True

    def _may_try(self, step: ReadyStep, task: Task) -> bool:
        results, trouble = task.results or {}, task.troubles and task.troubles.get(step.tag)
        if trouble and (step.tag in task.doing.tried or not trouble.may_try(self._run_id)):
            return False
        if not all(tag in results for tag in step.needs):
            return False
        if step.tag not in self._memory.broken_steps:
            return True
        with self._lock:
            probes = self._memory.probes.get(step.tag, self.ctx.constants.trial_size)
            if probes < self.ctx.constants.trial_size and (
                self._probing_anyone or self._is_fair_probe(step, task, probes)
            ):
                self._memory.probes[step.tag] = probes + 1
                return True
            self._put_off[task] = None
        return False

    def _is_fair_probe(self, step: ReadyStep, task: Task, made: int) -> bool:
        """Probes are spread over the plan. The last is kept for the run's own date, since an old one may be bad."""
        size = self.ctx.constants.trial_size
        spaced = len(self._put_off) >= made * (self._memory.planned or 0) // (size + 1)
        return (
            spaced
            and (task.token, step.tag) not in self._ailing
            and (made < size - 1 or task.due.label == self.ctx.own_label)
        )

    def _stops_at(self, step: ReadyStep, task: Task) -> bool:
        failed = step.tag not in (task.results or {})
        return (failed and step.required) or any(incident.ruled in ("A", "B") for incident in task.doing.incidents)

    def _deliver(self, step: ReadyStep, task: Task, scope: Scope) -> bool:
        """False if the write is made, and waits to be verified with others."""
        doing: Doing = task.doing
        key = scope["key"] = task.token + step.suffixes[task.due.label]
        if step.checked:
            if doing.answers and (known := doing.answers.get(step.tag)) is not None:
                found = known.get(key, ABSENT)
            else:
                if self._careful:
                    self._mark(task, step.tag)
                found = step.ask(task, key, scope)
            if found is not ABSENT:
                self._found(step, task, found)
                return True

        trouble = task.troubles.get(step.tag) if task.troubles else None
        scope["resume_from"] = trouble and trouble.resume_from
        if step.wants_results:
            scope["results"] = self._results_for(task)
        arguments = scope.arguments(step.call)
        if self._pacer.interval:
            self._pacer.wait(self.guard)
        if step.unchecked or self._careful:
            self._mark(task, step.tag)
        self.guard()
        try:
            doing.in_call = step
            returned = scope.invoke(step.call.function, arguments)
            if step.target is not None:
                returned = self._write(step, task, key, returned, scope)
        except Exception as error:
            # The target says what exists, whatever the call said. But one that timed out may be halfway through.
            if not step.checked or isinstance(error, ItemTimeout | AbortRun | AbandonItem | SkipClaim):
                raise
            returned = ABSENT
            with suppress(Exception):
                returned = step.ask(task, key, scope)
            if returned is ABSENT:
                raise
        else:
            if step.in_bulk and not step.confirms_itself:
                self._await_verification(step, task, returned)
                return False
            if step.exists:
                if (found := step.ask(task, key, scope)) is ABSENT:
                    raise NotProduced(_NOT_PRODUCED)
                returned = found if returned is None else returned
        self._succeeded(step, task, returned)
        return True

    def _write(self, step: ReadyStep, task: Task, key: str, content: Any, scope: Scope) -> Any:
        assert step.target is not None
        if inspect.isasyncgen(content):
            content = scope.invoke(partial(gathered, content))
        self.guard()
        return scope.invoke(partial(step.target.write, step.piece(task, key), content))

    def _mark(self, task: Task, tag: str) -> None:
        """Commit that a call is about to begin."""
        task.troubles = task.troubles if task.troubles is not None else {}
        trouble = task.troubles.setdefault(tag, Trouble())
        if not trouble.calling:
            self.guard()
            trouble.calling = True
            self._changes.append(change_of(self.ctx, task))
            self.ctx.held.flush()

    def _await_verification(self, step: ReadyStep, task: Task, returned: Any) -> None:
        task.doing.in_call = None
        if task.troubles and _unmark(task):
            self._changes.append(change_of(self.ctx, task))
        with self._lock:
            if not self._unverified:
                self._verify_by = self.monotonic() + GROUP_SECONDS
            self._unverified.append((task, step, returned))

    def _verify_if_due(self, scope: Scope) -> None:
        """Groups start small and grow, so that a step which never produces is found out at once."""
        if len(self._unverified) >= self._verify_size or self.monotonic() >= self._verify_by:
            self.settle(scope)

    def _verify(self, step: ReadyStep, tasks: list[Task], returned: Mapping[Task, Any], scope: Scope) -> None:
        suffix = step.suffixes[tasks[0].due.label]
        failure: Exception = NotProduced(_NOT_PRODUCED)
        try:
            found = step.ask_many(tasks, scope)
        except Exception as error:
            if len(tasks) > 1:
                for task in tasks:
                    self._verify(step, [task], returned, scope)
                return
            found, failure = {}, error
        for task in tasks:
            if (location := found.get(task.token + suffix, ABSENT)) is ABSENT:
                self._verify_size = 1
                self._note(task, step.tag, scope, failure, step.attempts)
            else:
                self._succeeded(step, task, location if returned[task] is None else returned[task])

    def _succeeded(self, step: ReadyStep, task: Task, returned: Any) -> None:
        doing: Doing = task.doing
        self._keep(step, task, returned)
        doing.in_call = None  # Only now: a cancellation between these lines must not lose track of a send.
        self._worked_steps.add(step.tag)
        if not step.follow_up and not doing.worked:
            doing.worked = True
            self.judge.worked(task, doing.failures_before)
        if self._memory.broken_steps and not self.judge.abort:
            self._memory.broken_steps.pop(step.tag, None)
        if self.judge.contested:
            self.judge.contested.pop(step.tag, None)
        if self._pacer.interval:
            self._pacer.succeeded()
        if step is not self.steps[-1] and (step.unchecked or self._careful):
            self._changes.append(change_of(self.ctx, task))  # The next step may be slow, and the marker is stale.

    def _found(self, step: ReadyStep, task: Task, location: Any) -> None:
        """The target has it already, so the ledger was wrong."""
        shape, results, troubles = self.ctx.shape, task.results or {}, task.troubles or {}
        before = "not in the ledger" if task.due.state is None else describe(shape, results, troubles)
        self._keep(step, task, location)
        if step.tag in self._memory.broken_steps and step.tag in self._memory.probes:
            with self._lock:
                self._memory.probes[step.tag] -= 1  # It was let through as a probe, and tested nothing.
        correction = {"before": before, "after": describe(shape, task.results or {}, task.troubles or {})}
        self.ctx.held.events.append(Event("repair", task.due.label, task.token, correction))

    def _keep(self, step: ReadyStep, task: Task, returned: Any) -> None:
        assert task.results is not None
        stored = returned if returned is None or step.confirms_itself else storable(returned, self.ctx.mask)
        task.results[step.tag] = stored
        if stored is not returned:
            task.doing.returned = {**(task.doing.returned or {}), step.tag: returned}
        if task.troubles:
            task.troubles.pop(step.tag, None)

    def _results_for(self, task: Task) -> Mapping[str, Any]:
        """A step that gave no location is known by its key."""
        known = {**(task.results or {}), **(task.doing.returned or {})}
        results = {
            step.name: task.token + step.suffixes[task.due.label] if known[step.tag] is None else known[step.tag]
            for step in self.steps
            if step.tag in known
        }
        return PartlyKnown(results, self.ctx.job.owner) if any(map(is_incomplete, results.values())) else results

    def _failed(self, step: ReadyStep, task: Task, scope: Scope, error: Exception) -> None:
        self._note(
            task, step.tag, scope, error, step.attempts, maybe_sent=step.unchecked and task.doing.in_call is step
        )
        task.doing.in_call = None

    def _note(
        self, task: Task, tag: str, scope: Scope, error: Exception, attempts: int, *, maybe_sent: bool = False
    ) -> None:
        incident = record_incident(self.ctx, scope, task, tag, error, attempts=attempts, maybe_sent=maybe_sent)
        task.doing.incidents, task.doing.tried = [*task.doing.incidents, incident], [*task.doing.tried, tag]
        if incident.symptom.throttled:
            self._pacer.throttled()

    def _conclude(self, task: Task, scope: Scope) -> None:
        results = task.results or {}
        if task.troubles:
            _unmark(task)  # A halt came between the marker and the call.
            self._date_early_outputs(results, task.troubles)
        if incidents := task.doing.incidents:
            task.doing.incidents = ()
            if self._unverified:
                self.settle(scope)  # What was written before this failure must be counted before it.
            self.judge.failed(task, incidents, scope, item_is_done=is_delivered(self.ctx.shape, results))
        elif not task.troubles and results.keys() >= self._tags:
            self._changes.append((task.due.label, task.token, encode(results, None)))
            if len(self._changes) > MAX_BUFFERED:
                self.ctx.held.flush()
        else:
            self._changes.append(change_of(self.ctx, task))

    def _date_early_outputs(self, results: Results, troubles: Troubles) -> None:
        for step in self.steps:
            if step.keeps is not None and step.tag in results and not is_delivered(self.ctx.shape, results):
                troubles.setdefault(step.tag, Trouble(written_at=self.ctx.now()))

    def _interrupted(self, task: Task) -> None:
        """A cancellation is never the item's failure. But if it hangs every night, it must not hold up the others."""
        step, task.troubles = task.doing.in_call, task.troubles or {}
        _unmark(task)
        if step and step.tag not in (task.results or {}):
            trouble = task.troubles.setdefault(step.tag, Trouble())
            trouble.calling, trouble.runs_last = step.unchecked, True
        self._changes.append(change_of(self.ctx, task))


def _unmark(task: Task) -> bool:
    marked = {tag: trouble for tag, trouble in (task.troubles or {}).items() if trouble.calling}
    for tag, trouble in marked.items():
        trouble.calling = False
        if task.troubles and trouble == Trouble():
            del task.troubles[tag]
    return bool(marked)


def _likeliest_to_work(task: Task) -> tuple[int, float]:
    return sum(trouble.failed_runs for trouble in (task.troubles or {}).values()), -task.due.period.end.timestamp()


def _known_troubles(ctx: Context, tx: Transaction) -> tuple[set[str], set[tuple[str, str]]]:
    """The items that were broken on their latest date, and each item and step that failed in an earlier run."""
    latest = periods.listed_before(tx, ctx.record.id, ctx.period.label)
    suspects, ailing = set(), set()
    for row in items.stream(tx, ctx.record.id, IS_OPEN, items.IS_TROUBLED):
        for tag, trouble in decode(row.detail)[1].items():
            if trouble.failed_runs > (trouble.run_id == ctx.run.run_id):
                ailing.add((row.item, tag))
            if row.label == latest and trouble.strikes and trouble.failure_class == "B":
                suspects.add(row.item)
    return suspects, ailing
