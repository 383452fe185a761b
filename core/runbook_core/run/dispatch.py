"""Handing tasks to workers, in plan order, and stopping them when the run must."""

import math
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from functools import partial
from typing import Any

from runbook_core.decide.selection import Task
from runbook_core.run.asking import Answers, ReadyStep, ask_ahead, by_date
from runbook_core.run.calls import Scope
from runbook_core.run.context import Context
from runbook_core.run.incidents import Incident
from runbook_core.run.judge import Judge
from runbook_core.run.threads import start_thread

LOOK_AHEAD = 1000
"""Items that the target is asked about at once."""
STOP_GRACE_SECONDS = 2.0
"""How long a cancelled pass waits for the calls that are under way."""


class Halt(BaseException):
    """The pass is stopping, so this item gets no further call."""


class Doing:
    """What is known of a task only while the pass works on it."""

    failures_before = 0
    gated = False
    worked = False
    in_call: ReadyStep | None = None
    incidents: Sequence[Incident] = ()
    tried: Sequence[str] = ()
    returned: dict[str, Any] | None = None
    """Results as the steps returned them, where the ledger keeps something else."""

    def __init__(self, answers: Answers | None) -> None:
        self.answers = answers


class Dispatcher(ABC):
    """Runs `advance` for each task. Between rounds no worker is busy, which is when trials are held."""

    asks_about_verified = False

    def __init__(self, ctx: Context, judge: Judge) -> None:
        self.ctx, self.judge = ctx, judge
        self.steps = [ReadyStep(ctx, shape) for shape in ctx.shape.steps]
        self.ready: deque[Task] = deque()
        """Tasks that were begun, and can go on."""
        self.taken = 0
        self.deadline = math.inf
        self.monotonic = ctx.clock.monotonic
        self._cancellation = ctx.attempt.cancellation
        self._holder = ctx.holder
        self._halted = False
        self._tasks: list[Task | None] = []
        self._next = self._asked_until = 0
        self._answers: dict[str, Answers] = {}
        """By label, for the tasks before `_asked_until`."""
        self._taking = threading.Lock()

    @abstractmethod
    def advance(self, task: Task, scope: Scope) -> None:
        """Take one task as far as it goes."""

    def settle(self, scope: Scope) -> None:  # noqa: B027
        """Finish whatever `advance` put off. It may add to `ready`."""

    def run(self, tasks: list[Any], workers: int) -> None:
        """Empties `tasks` as it goes, so that a finished task takes no memory."""
        self._tasks, self._next, self._asked_until = tasks, 0, 0
        judge, scope = self.judge, self.ctx.scope
        while not judge.abort:
            self._round(min(workers, len(tasks) - self._next + len(self.ready)))
            self.settle(scope)
            if judge.wants_trial and not judge.abort:
                self._hold_trial(scope)
            elif not self.ready and (self._next == len(tasks) or self.monotonic() > self.deadline):
                break
        if not judge.abort:
            judge.check_dependencies(scope)

    def guard(self) -> None:
        """Called before each call that may write."""
        if self._cancellation.error:
            raise self._cancellation.error
        if self._halted or self.judge.abort:
            raise Halt
        if self._holder and self.monotonic() >= self._holder.safe_until:
            self._holder.confirm()

    def _round(self, workers: int) -> None:
        if workers <= 1:
            self._work(self.ctx.scope)
            return
        errors: list[BaseException] = []
        threads = []
        try:
            for _ in range(workers):
                threads.append(start_thread(partial(self._work_in_thread, errors), "runbook-worker"))
            for thread in threads:
                while thread.is_alive():
                    thread.join(0.1)
                    if error := self._cancellation.error or next(iter(errors), None):
                        raise error
            if errors:
                raise errors[0]
        except BaseException:
            self._halted = True
            give_up = time.monotonic() + STOP_GRACE_SECONDS
            for thread in threads:
                thread.join(max(give_up - time.monotonic(), 0))
            raise

    def _work_in_thread(self, errors: list[BaseException]) -> None:
        scope = self.ctx.new_scope()
        try:
            self._work(scope)
        except BaseException as error:
            errors.append(error)
        finally:
            scope.close()

    def _work(self, scope: Scope) -> None:
        judge, advance = self.judge, self.advance
        try:
            while not judge.wants_trial and (task := self._take(scope)):
                advance(task, scope)
                if judge.check_due is not None and self.monotonic() >= judge.check_due:
                    judge.check_dependencies(scope)
        except Halt:
            return

    def _take(self, scope: Scope) -> Task | None:
        with self._taking:
            self.guard()
            if self.ready:
                return self.ready.popleft()
            tasks = self._tasks
            while self._next < len(tasks) and (self.deadline == math.inf or self.monotonic() <= self.deadline):
                position = self._next
                if position >= self._asked_until:
                    self._look_ahead(position, scope)
                self._next += 1
                if (task := tasks[position]) is not None:
                    return self._begin(position, task)
            return None

    def _begin(self, position: int, task: Task) -> Task:
        self._tasks[position] = None
        self.taken += 1
        if task.doing is None:
            task.doing = Doing(self._answers.get(task.due.label) if position < self._asked_until else None)
        task.doing.failures_before = self.judge.failures
        return task

    def _look_ahead(self, first: int, scope: Scope) -> None:
        if any(step.in_bulk for step in self.steps):
            upcoming = (task for task in self._tasks[first : first + LOOK_AHEAD] if task and task.doing is None)
            self._answers = {
                tasks[0].due.label: ask_ahead(self.steps, tasks, scope, verified_too=self.asks_about_verified)
                for tasks in by_date(upcoming)
            }
        self._asked_until = first + LOOK_AHEAD

    def _hold_trial(self, scope: Scope) -> None:
        try:
            for position in self.judge.trial_items(self._tasks, self._next):
                task = self._tasks[position]
                assert task
                self.ready.append(self._begin(position, task))
                while self.ready:
                    self.advance(self.ready.popleft(), scope)
                    self.settle(scope)
        except Halt:
            return
