"""Comparing the ledger with the target, and correcting the ledger. Nothing here writes to the target."""

import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from runbook_core.contract.items import Item
from runbook_core.contract.keys import UNDATED, unescape_id
from runbook_core.decide.progress import State, Trouble, describe
from runbook_core.decide.selection import BARE, Task
from runbook_core.decide.start import is_collected
from runbook_core.ledger import flags, items, periods, runs
from runbook_core.ledger.database import Transaction
from runbook_core.ledger.events import Event
from runbook_core.ledger.tables import IS_OPEN
from runbook_core.run.asking import ABSENT, ReadyStep
from runbook_core.run.calls import Scope
from runbook_core.run.context import Abort, Context
from runbook_core.run.dispatch import Dispatcher
from runbook_core.run.holder import MAX_BUFFERED
from runbook_core.run.incidents import Incident, record_incident
from runbook_core.run.judge import Judge
from runbook_core.run.listing import Listing, list_items, look_up
from runbook_core.run.planning import change_of, periods_of, tasks_of
from runbook_core.run.results import storable

_VANISHED = "It was verified in the target, and is no longer there."
_COLLECTED = (
    f"{_VANISHED} Something is collecting these outputs; if that is as it should be, give the output `keeps=0`."
)

Window = list[list[items.Condition]]
"""Sets of rows that don't overlap, each given by its conditions."""


class NotListed(Exception):
    """The target can't be asked about an item without data that is no longer to be had."""


class Gone(NamedTuple):
    task: Task
    tag: str


class Auditor(Dispatcher):
    """With `correct` off it only looks, and needs no lease."""

    asks_about_verified = True

    def __init__(self, ctx: Context, *, correct: bool) -> None:
        super().__init__(ctx, Judge(ctx, set()))
        self.steps = [step for step in self.steps if step.checked]
        self._correct = correct
        self._verified: Counter[tuple[str, str]] = Counter()
        self._gone: list[Gone] = []
        self._unanswered = 0
        self._done_at: dict[tuple[str, str], float] = {}
        self._listing: tuple[str, Listing] | None = None
        self._lock = threading.RLock()

    def inspect(self, rows: Sequence[items.Row]) -> None:
        if not self.steps or not rows:
            return
        dated = self.ctx.read(lambda tx: periods_of(self.ctx, tx, {row.label for row in rows}))
        kept = any(step.keeps is not None for step in self.steps)
        self._done_at = {row[:2]: row.done_at for row in rows if row.done_at} if kept else {}
        tasks = list(tasks_of(rows, dated))
        for task in tasks:
            task.listed = _LedgerItem(task.token)
        self.run(tasks, self.ctx.constants.workers)
        if self.judge.abort:
            raise self.judge.abort

    def advance(self, task: Task, scope: Scope) -> None:
        results, troubles = task.results or {}, task.troubles or {}
        incidents: list[Incident] = []
        found: dict[str, Any] = {}
        scope["item"], scope["period"] = task.item, task.due.period
        for step in self.steps:
            if not self._worth_asking(step, task):
                continue
            key = scope["key"] = task.token + step.suffixes[task.due.label]
            known = (task.doing.answers or {}).get(step.tag)
            try:
                location = self._ask(step, task, key, scope) if known is None else known.get(key, ABSENT)
            except NotListed:
                continue
            except Exception as error:
                self._unanswered += 1
                if self._correct:
                    incidents.append(self._incident(step, task, scope, error))
                continue
            self._unanswered = 0
            if self._correct:
                self.judge.worked(task, task.doing.failures_before)
            if step.tag in results:
                with self._lock:
                    self._verified[step.tag, task.due.label] += 1
                if location is ABSENT:
                    self._gone.append(Gone(task, step.tag))
            elif location is not ABSENT:
                found[step.tag] = location if location is None else storable(location, self.ctx.mask)
        if found and self._correct:
            before = describe(self.ctx.shape, results, troubles)
            task.results = results | found
            task.troubles = {tag: trouble for tag, trouble in (task.troubles or {}).items() if tag not in found}
            self._record_correction(task, before)
        if incidents:
            self.judge.failed(task, incidents, scope, item_is_done=False)

    def vanished(self) -> tuple[list[Gone], list[Gone]]:
        """Those to deliver again, and those that something is collecting, about which a person decides."""
        before = self.ctx.read(lambda tx: flags.of_kind(tx, self.ctx.record.id, "vanished")) if self._gone else {}
        gone = Counter((entry.tag, entry.task.due.label) for entry in self._gone)
        collected = {
            (tag, label)
            for (tag, label), count in gone.items()
            if is_collected(_of_step(self._verified, tag), _of_step(gone, tag))
            or (count >= self.ctx.constants.trial_size and is_collected(self._verified[tag, label], count))
        }
        split: tuple[list[Gone], list[Gone]] = [], []
        for entry in self._gone:
            split[entry.task.token in before or (entry.tag, entry.task.due.label) in collected].append(entry)
        return split

    def settle_vanished(self) -> None:
        lost, collected = self.vanished()
        marks = {task: describe(self.ctx.shape, task.results or {}, task.troubles or {}) for task, _ in self._gone}
        owed = Trouble(reason="unresolved prior run", errors=[_VANISHED])
        held = Trouble(reason="needs human", hold="vanished", errors=[_COLLECTED])
        for entries, trouble in ((lost, owed), (collected, held)):
            for task, tag in entries:
                task.results = {done: place for done, place in (task.results or {}).items() if done != tag}
                task.troubles = {**(task.troubles or {}), tag: trouble}
        again = {task.token: {tag: _VANISHED} for task, tag in lost}
        for task, before in marks.items():
            self._record_correction(task, before)
        self.ctx.held.commit(lambda tx: flags.add(tx, self.ctx.record.id, self.ctx.run.run_id, "vanished", again))

    def _ask(self, step: ReadyStep, task: Task, key: str, scope: Scope) -> Any:
        """Only an `exists` that reads an item's data costs a listing."""
        try:
            return step.ask(task, key, scope)
        except* _DataWanted:
            pass
        if not self._fetch_data(task, scope):
            raise NotListed
        return step.ask(task, key, scope)

    def _incident(self, step: ReadyStep, task: Task, scope: Scope, error: Exception) -> Incident:
        """A classifier may read the item's data too."""
        if self.ctx.job.classifiers and isinstance(task.listed, _LedgerItem):
            task.listed = BARE
            with suppress(Exception):
                self._fetch_data(task, scope)
        return record_incident(self.ctx, scope, task, step.tag, error, attempts=1)

    def _fetch_data(self, task: Task, scope: Scope) -> bool:
        label, period = task.due.label, task.due.period
        with self._lock:
            if self._listing is None or self._listing[0] != label:
                try:
                    self._listing = label, list_items(self.ctx, scope, label, period)
                except Abort:
                    self._listing = label, {}
            item = self._listing[1].get(task.token)
        if (item := item or look_up(self.ctx, scope, task.token, period)) is None:
            return False
        task.listed = item
        scope["item"] = task.item
        return True

    def _worth_asking(self, step: ReadyStep, task: Task) -> bool:
        trouble = task.troubles.get(step.tag) if task.troubles else None
        if trouble and (trouble.collected or trouble.hold == "written off"):
            return False
        if not self._correct and self._unanswered >= self.ctx.constants.trial_after:
            return False  # The work itself will find out whose fault that is.
        if step.keeps is None or step.tag not in (task.results or {}):
            return True
        now = self.ctx.now()
        written_at = (trouble and trouble.written_at) or self._done_at.get((task.due.label, task.token), now)
        return now - written_at < step.keeps.total_seconds()

    def _record_correction(self, task: Task, before: str) -> None:
        holder, memory = self.ctx.held, self.ctx.run.memory
        after = describe(self.ctx.shape, task.results or {}, task.troubles or {})
        holder.changes.append(change_of(self.ctx, task))
        holder.events.append(Event("repair", task.due.label, task.token, {"before": before, "after": after}))
        if task.due.label not in memory.labels:
            memory.labels = sorted({*memory.labels, task.due.label})
        if len(holder.changes) > MAX_BUFFERED:
            holder.flush()


def _of_step(counts: Counter[tuple[str, str]], tag: str) -> int:
    return sum(count for (counted, _), count in counts.items() if counted == tag)


class _DataWanted(BaseException):
    """It is no `Exception`, so that the check's own catch-all can't turn it into "absent"."""


class _LedgerItem(Item):
    """An item of which only the id is known."""

    __slots__ = ()

    def __init__(self, token: str) -> None:
        self.id = unescape_id(token)

    def __getattr__(self, name: str) -> Any:
        raise _DataWanted if name in ("data", "priority") else AttributeError(name)


def sample_disagrees(ctx: Context) -> tuple[str | None, bool]:
    """Look up a sample of what the last run delivered. Returns the doubt, and whether outputs are being collected."""
    auditor = Auditor(ctx, correct=False)
    if not auditor.steps or not ctx.constants.sample:
        return None, False

    def draw(tx: Transaction) -> list[items.Row]:
        rows: list[items.Row] = []
        for conditions in _delivered_by(ctx, tx, [ctx.run.memory.previous_run]):
            rows += items.sample(
                tx, ctx.record.id, ctx.constants.sample - len(rows), *conditions, items.in_state(State.DONE)
            )
        return rows

    auditor.inspect(ctx.read(draw))
    lost, collected = auditor.vanished()
    if not lost:
        return None, bool(collected)
    first = lost[0].task
    return f"the ledger says that item {first.item.id} of {first.due.label} is done, and the target doesn't", bool(
        collected
    )


def reconcile(ctx: Context, doubtful_runs: Sequence[str | None]) -> None:
    """Ask the target about all that these runs planned, and all that is due now."""
    window = [
        [*conditions, items.IS_CLOSED, items.in_state(State.DONE)]
        for conditions in ctx.read(lambda tx: _delivered_by(ctx, tx, doubtful_runs))
    ]
    _audit(ctx, [*window, [IS_OPEN]])


def maintain(ctx: Context) -> None:
    """Check the outputs that have gone unchecked longest."""
    job_id, limit, state = ctx.record.id, ctx.constants.maintenance_items, ctx.record.state
    if ctx.job.queue:
        where = (items.on_date(UNDATED), items.in_state(State.DONE), items.after_token(state.maintained_through))
        rows = ctx.read(lambda tx: items.matching(tx, job_id, *where, limit=limit))
        _audit(ctx, [], rows)
        ctx.held.commit(partial(_go_on_after, ctx, rows[-1].item if len(rows) == limit else ""))
        return
    labels = []
    for period in ctx.read(lambda tx: periods.unchecked_longest(tx, job_id)):
        labels.append(period.label)
        if (limit := limit - sum((period.counts or {}).values())) <= 0:
            break
    _audit(ctx, [[items.on_date(label), ~items.in_state(State.WRITTEN_OFF)] for label in labels])
    ctx.held.commit(lambda tx: periods.update(tx, job_id, labels, checked_at=ctx.now()))


def _go_on_after(ctx: Context, token: str, tx: Transaction) -> None:
    with ctx.editing_job(tx) as job:
        job.state.maintained_through = token


def _audit(ctx: Context, window: Window, rows: Sequence[items.Row] = ()) -> None:
    auditor = Auditor(ctx, correct=True)
    auditor.inspect(rows)
    for conditions in window if auditor.steps else []:
        for page in ctx.pages(*conditions):
            auditor.inspect(page)
    auditor.settle_vanished()


def _delivered_by(ctx: Context, tx: Transaction, run_ids: Iterable[str | None]) -> Window:
    """These runs' own dates and the present one's, then what they wrote on other dates."""
    earlier = [run for run_id in run_ids if (run := runs.find(tx, run_id))]
    theirs = items.written_by(*(run.run_id for run in earlier))
    if ctx.job.queue:
        return [[items.on_date(UNDATED), theirs]]
    whole = {ctx.period.label, *(run.label for run in earlier)}
    touched = {label for run in earlier for label in run.memory.labels} - whole
    return [
        *([items.on_date(label)] for label in sorted(whole)),
        *([items.on_date(label), theirs] for label in sorted(touched)),
    ]
