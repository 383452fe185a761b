"""Finding out, by experiment, whose fault each failure is."""

import logging
import threading
from collections.abc import Collection, Iterator, Sequence

from runbook_core.contract.shape import name_of
from runbook_core.decide import classes
from runbook_core.decide.progress import FailureClass, State
from runbook_core.decide.selection import Task
from runbook_core.decide.smells import LOST_LOCK
from runbook_core.ledger import items, periods
from runbook_core.ledger.runs import Memory
from runbook_core.run.calls import Scope
from runbook_core.run.context import Abort, Context
from runbook_core.run.incidents import Incident
from runbook_core.run.planning import change_of
from runbook_core.run.preflight import failed_dependency

PROMPT_CHECKS = 10
"""This many failures each get a dependency check at once. After that, those within a second share one."""
MAX_LOGGED = 100
SHORTLIST = 100


class Judge:
    """Keeps the evidence of one pass. Workers call it from any thread."""

    def __init__(self, ctx: Context, suspects: set[str], ailing: Collection[tuple[str, str]] = ()) -> None:
        """A suspect is an item known to be broken, whose failure says nothing about the others.

        `ailing` has the token and tag of each step that already failed for an item in an earlier run.
        """
        self.abort: Abort | None = None
        self.wants_trial = False
        self.failures = 0
        """Numbers the incidents. An item's success speaks only for those that came before it began."""
        self.retry_after = 0.0
        self.unproved: list[Incident] = []
        """Failures that no success has followed yet."""
        self.check_due: float | None = None
        self.contested: dict[str, list[Incident]] = {}
        """For each step, the class C failures since it last worked that say its lock is lost."""
        self.siblings: Sequence[Memory] = ()
        """What is known of the run's other shards."""
        self._ctx, self._memory, self._constants = ctx, ctx.run.memory, ctx.constants
        self._suspects, self._ailing = suspects, ailing
        self._streak: dict[str, Incident] = {}
        self._checks_left, self._checked_at = PROMPT_CHECKS, 0.0
        self._lock = threading.RLock()

    def worked(self, task: Task, failures_before: int) -> None:
        """Something that needs the shared inputs has worked for this item."""
        self._memory.worked_items += 1
        if self._suspects:
            self._suspects.discard(task.token)
        if self.unproved:
            with self._lock:
                for token, incident in list(self._streak.items()):
                    if incident.number < failures_before:
                        del self._streak[token]
                        self._memory.broken_items += 1
                        if not incident.trouble.strikes and token != task.token:
                            self._suspects.add(token)
                self.unproved = [incident for incident in self.unproved if incident.number >= failures_before]
                self.wants_trial = self.wants_trial and bool(self._streak)

    def failed(self, task: Task, incidents: Sequence[Incident], scope: Scope, *, item_is_done: bool) -> None:
        """Give each of an item's failures its class so far, commit them, and look for a shared cause."""
        with self._lock:
            for incident in incidents:
                incident.number, self.failures = self.failures, self.failures + 1
                if incident.trouble.retry:
                    self.retry_after = max(self.retry_after, incident.symptom.retry_after or 0)
                if not incident.is_skip:
                    self._classify(incident, "C" if item_is_done else "B")
                self._log(incident)
            self._save(task)
            if self.check_due is not None and (self._checks_left or self._ctx.clock.monotonic() >= self.check_due):
                self.check_dependencies(scope)
        self._ctx.held.flush()

    def check_dependencies(self, scope: Scope) -> None:
        with self._lock:
            if self.check_due is None:
                return
            self.check_due, self._checks_left = None, max(self._checks_left - 1, 0)
            if shared := failed_dependency(self._ctx, scope):
                guilty = [incident for incident in self.unproved if not incident.checked]
                if guilty:
                    shared.cause = f"{self._what_failed(guilty[0])}\n{shared.cause}"
                self._convict(shared, guilty, f"the dependency {shared.operation} failed after it")
            self._checked_at = self._ctx.clock.monotonic()
            for incident in self.unproved:
                incident.checked = True

    def trial_items(self, rest: Sequence[Task | None], first: int) -> Iterator[int]:
        """Positions from `first` on at which to try an item, until one works or the trial has convicted."""
        memory, accused = self._memory, len(self._streak)
        size = classes.trial_size(memory.broken_items, memory.worked_items, self._constants)
        memory.trials += 1
        for position in self._witnesses(rest, first):
            yield position
            if self.abort or not self.wants_trial:
                return
            if len(self._streak) - accused >= size:
                break
        self.wants_trial = False
        tried, streak = len(self._streak) - accused, list(self._streak.values())
        self._streak.clear()
        evidence = {"proved_broken": memory.broken_items, "worked": memory.worked_items}
        if classes.trial_convicts(tried=tried, size=size, failed_in_a_row=len(streak), **evidence):
            self._convict_by_trial(streak, tried)

    def _classify(self, incident: Incident, confined: FailureClass) -> None:
        trouble = incident.trouble
        if incident.ruled:
            trouble.failure_class, trouble.question = incident.ruled, classes.USER_RULE
            if incident.ruled == "A":
                abort = Abort(
                    self._what_failed(incident), name_of(incident.tag), question=classes.USER_RULE, curable=False
                )
                self._convict(abort, [incident], None)
            elif confined == "C":
                self._count_minor(incident)
            return
        trouble.failure_class, trouble.question = confined, classes.MINOR if confined == "C" else classes.CONFINED
        self.unproved.append(incident)
        if self._ctx.job.dependencies and self.check_due is None:
            self.check_due = self._checked_at + 1
        if confined == "C":
            self._count_minor(incident)
            if incident.symptom.shared == LOST_LOCK:
                self._count_lost_lock(incident)
        elif trouble.attempts == 1 and not self._is_suspect(incident.task):
            self._streak.setdefault(incident.task.token, incident)
            smells_shared = incident.symptom.shared is not None and not incident.symptom.throttled
            self.wants_trial |= smells_shared or len(self._streak) >= self._constants.trial_after

    def _count_lost_lock(self, incident: Incident) -> None:
        """One may be the item's own lock. If the next items lose theirs too, another instance is live."""
        lost = self.contested.setdefault(incident.tag, [])
        lost.append(incident)
        if len(lost) > self._constants.trial_size:
            abort = Abort(
                self._what_failed(lost[0]), name_of(incident.tag), question=classes.WRONG_WRITE, curable=False
            )
            self._convict(abort, lost, f"{len(lost)} items in a row found a lock lost, so there is a second writer")

    def _count_minor(self, incident: Incident) -> None:
        tag, memory = incident.tag, self._memory
        if incident.trouble.attempts > 1 or (incident.task.token, tag) in self._ailing or tag in memory.broken_steps:
            return
        kind = f"{tag} {incident.symptom.signature}"
        memory.minor_failures[kind] = memory.minor_failures.get(kind, 0) + 1
        whole_run = (memory, *self.siblings)
        alike, planned = sum(m.minor_failures.get(kind, 0) for m in whole_run), sum(m.planned or 0 for m in whole_run)
        if not classes.minor_is_major(alike, planned, self._constants):
            return
        cause = f"{name_of(tag)} failed alike for {alike:,} of {planned:,} planned items: {incident.symptom.text}"
        memory.broken_steps[tag] = cause
        if tag in memory.probes:
            memory.probes[tag] = self._constants.trial_size  # It has cost a night already.
        else:
            self._convict(Abort(cause, name_of(tag), curable=False), [incident], "it fails alike for too many items")

    def _convict_by_trial(self, streak: list[Incident], tried: int) -> None:
        first, alike = streak[0], {incident.symptom.signature for incident in streak}
        smell = f" (it looks shared: {first.symptom.shared})" if first.symptom.shared else ""
        finding = (
            f"{len(streak) - tried} in a row failed{smell}, and so did a trial of {tried} from the rest of the plan"
        )
        wait = max(incident.symptom.retry_after or 0 for incident in streak)
        abort = Abort(f"{self._what_failed(first)}\n{finding}.", name_of(first.tag), curable=True, retry_after=wait)
        guilty = [i for i in self.unproved if i.trouble.failure_class == "B" or i.symptom.signature in alike]
        self._convict(abort, guilty, finding)

    def _convict(self, abort: Abort, guilty: Sequence[Incident], finding: str | None) -> None:
        """These failures were not their items' own: they use up no attempt and earn no strike."""
        self.abort = self.abort or abort
        for incident in guilty:
            trouble = incident.trouble
            if trouble.failure_class == "A" and trouble.reason == "aborted":
                continue
            trouble.failure_class, trouble.question = "A", f"{abort.question}: {finding}" if finding else abort.question
            trouble.attempts -= 1
            trouble.failed_runs -= trouble.attempts == 0
            if trouble.hold is None:
                trouble.reason, trouble.skip, trouble.retry = "aborted", None, not incident.timed_out
            self._save(incident.task)

    def _witnesses(self, rest: Sequence[Task | None], first: int) -> Iterator[int]:
        """Spread over the rest of the plan, those that worked last time first."""
        turn = self._memory.trials - 1
        positions = (first + offset for offset in classes.spread(len(rest) - first, turn))
        fit = ((position, task) for position in positions if (task := rest[position]) and self._can_testify(task))
        for shortlist in items.batches(fit, SHORTLIST):
            sound = self._worked_last_time([task.token for _, task in shortlist])
            shortlist.sort(key=lambda entry: (bool(entry[1].troubles), entry[1].token not in sound))
            yield from (position for position, task in shortlist if self._can_testify(task))

    def _can_testify(self, task: Task) -> bool:
        run_id = self._ctx.run.run_id
        retried = any(t.run_id == run_id and t.attempts for t in (task.troubles or {}).values())
        only_owes = task.due.state == State.DONE and self._ctx.run.kind == "work"
        return not (retried or only_owes or task.token in self._streak or self._is_suspect(task))

    def _is_suspect(self, task: Task) -> bool:
        return task.token in self._suspects or any(trouble.strikes for trouble in (task.troubles or {}).values())

    def _worked_last_time(self, tokens: list[str]) -> set[str]:
        ctx = self._ctx
        label = ctx.read(lambda tx: periods.listed_before(tx, ctx.record.id, ctx.period.label))
        if label is None:
            return set()
        done = (items.on_date(label), items.in_state(State.DONE))
        return set(ctx.read(lambda tx: items.tokens(tx, ctx.record.id, *done, items.among(tx, tokens))).split("|"))

    def _save(self, task: Task) -> None:
        own_fault = any(t.run_id == self._ctx.run.run_id and t.attempts for t in (task.troubles or {}).values())
        self._ctx.held.changes.append(change_of(self._ctx, task)._replace(failed_now=own_fault))

    def _what_failed(self, incident: Incident) -> str:
        return f"{name_of(incident.tag)} failed for item {incident.task.item.id}: {incident.symptom.text}"

    def _log(self, incident: Incident) -> None:
        if self.failures <= MAX_LOGGED:
            verb = "was skipped" if incident.is_skip else "failed"
            task, last = incident.task, " (further failures are in the report only)" * (self.failures == MAX_LOGGED)
            date = "" if self._ctx.job.queue else f" of {task.due.label}"
            told = f"{name_of(incident.tag)} {verb} for item {task.item.id}{date}: {incident.symptom.text}{last}"
            self._ctx.say(told, logging.WARNING)
