"""Drawing up the plan from the ledger and the listings, and storing it before the first write."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cache, partial
from itertools import groupby, repeat
from operator import attrgetter
from zoneinfo import ZoneInfo

from runbook_core.contract.clock import utc
from runbook_core.contract.keys import UNDATED, escape_id
from runbook_core.contract.periods import Period
from runbook_core.contract.shape import LISTING
from runbook_core.decide.progress import PLANNED, QUEUED, Standing, State, Trouble, can_advance, decode
from runbook_core.decide.quarantine import hold_steps
from runbook_core.decide.selection import BARE, Due, Task, catch_up, deal, in_order, within_budget
from runbook_core.ledger import flags, items, periods, runs
from runbook_core.ledger.database import Transaction
from runbook_core.ledger.tables import IS_OPEN
from runbook_core.run.context import Abort, Context
from runbook_core.run.listing import Listing, can_list, list_items, look_up
from runbook_core.run.preflight import failed_dependency


@dataclass
class Plan:
    tasks: list[Task] = field(default_factory=list)
    """What the pass works on, in order."""
    over_budget: list[Task] = field(default_factory=list)
    set_aside: list[Task] = field(default_factory=list)
    """Due, but nothing can be tried: held with the item's other dates, or not listed."""
    listed: list[Period] = field(default_factory=list)
    """Dates that get their rows now."""
    unlistable: dict[Period, str] = field(default_factory=dict)
    too_old: Sequence[Period] = ()
    is_news: bool = False
    """Whether it does anything that no earlier run has."""


def draft_plan(ctx: Context, *, keep_listing: bool = False) -> Plan:
    """What a new run would do. It writes nothing. `keep_listing` spares the next draft listing the run's date again."""
    plan = Plan()
    unplanned, shadowed = ctx.read(partial(_unplanned, ctx))
    too_old, missed = catch_up(unplanned, ctx.constants.catch_up if _catches_up(ctx) else 0)
    plan.too_old = [*too_old, *shadowed]
    tasks = _own_tasks(ctx, plan, keep_listing) if can_list(ctx, ctx.own_label) or ctx.run.kind == "work" else []
    for period in missed:
        listing, problem = _other_listing(ctx, period.label, period)
        if problem:
            plan.unlistable[period] = problem
        else:
            plan.listed.append(period)
            tasks += _new_tasks(ctx, period.label, period, listing)
    if ctx.run.kind != "work":
        plan.tasks = _workable(ctx, plan, tasks)
        return plan
    for period in ctx.read(partial(_indebted, ctx)):
        tasks += _load(ctx, period.label, period, [IS_OPEN, items.IS_DUE])
    plan.is_news = bool(tasks or plan.listed or plan.unlistable or plan.too_old or ctx.run.memory.bad_entries)
    tasks = _ordered(ctx, _workable(ctx, plan, tasks))
    plan.tasks, plan.over_budget = within_budget(tasks, ctx.constants.budget, ctx.record.state.fruitless_runs)
    return plan


def rest_of_plan(ctx: Context) -> Plan:
    """What is left for a later pass of a run whose plan is stored."""
    memory, plan = ctx.run.memory, Plan()
    mine = [items.IS_DUE, *items.left_of_plan(ctx.run.run_id)]
    mine += [] if ctx.shard is None else [items.of_shard(ctx.shard)]
    labels = ctx.read(lambda tx: items.open_labels(tx, ctx.record.id, *mine))
    tasks: list[Task] = []
    for label, period in ctx.read(lambda tx: periods_of(ctx, tx, labels)).items():
        tasks += _load(ctx, label, period, [IS_OPEN, *mine], only=partial(_can_advance, ctx))
    for task in _ordered(ctx, _workable(ctx, plan, tasks)):
        repeats = sum(t.run_id == ctx.run.run_id and t.retry and t.attempts > 0 for t in (task.troubles or {}).values())
        if not repeats or ctx.repeats_left:
            memory.repeats += repeats
            plan.tasks.append(task)
    ctx.held.changes += (change_of(ctx, task) for task in plan.set_aside)
    return plan


def store_plan(ctx: Context, plan: Plan) -> None:
    run, job_id, memory = ctx.run, ctx.record.id, ctx.run.memory
    queued = [task for task in plan.over_budget if task.due.state is None or (ctx.job.queue and not task.is_debt)]
    labels = {task.due.label for tasks in (plan.tasks, plan.set_aside, queued) for task in tasks}
    memory.labels = sorted({*memory.labels, *labels, *(period.label for period in plan.listed)})
    memory.planned, memory.over_budget = len(plan.tasks), bool(plan.over_budget)

    def write(tx: Transaction) -> None:
        if (stored := runs.find(tx, run.run_id)) and stored.memory.planned is not None:
            return  # An earlier call was committed, and only the ledger's answer was lost.
        stamp = ctx.stamp()
        for shard, tasks in enumerate(deal(plan.tasks, ctx.shards)):
            dealt = replace(stamp, shard=shard if ctx.shards else None)
            _save_untouched(tx, dealt, (task for task in tasks if not task.results and not task.troubles), PLANNED)
            _save_begun(ctx, tx, dealt, (task for task in tasks if task.results or task.troubles))
        _save_untouched(tx, stamp, (task for task in queued if not task.troubles), QUEUED)
        items.save(tx, stamp, [change_of(ctx, task).unplanned(State.QUEUED) for task in queued if task.troubles])
        _save_begun(ctx, tx, stamp, plan.set_aside)
        periods.add(tx, job_id, run.run_id, [*plan.listed, *plan.unlistable, *plan.too_old])
        listed = {"state": "listed", "problem": None, "shape": ctx.shape.signature, "checked_at": stamp.now}
        periods.update(tx, job_id, [period.label for period in plan.listed], run_id=run.run_id, **listed)
        for period, problem in plan.unlistable.items():
            periods.update(tx, job_id, [period.label], problem=problem)
        for label in memory.bad_entries.keys() & {ctx.own_label, *(period.label for period in plan.listed)}:
            # It stays due, so that later runs list it again and pick up the mended entries.
            periods.update(tx, job_id, [label], state="due", problem="\n".join(memory.bad_entries[label][:5]))
        too_old = {"state": "closed", "problem": "superseded"} if ctx.constants.supersede else {"state": "missed"}
        periods.update(tx, job_id, [period.label for period in plan.too_old], **too_old)
        if not run.backfill and can_list(ctx, ctx.own_label):
            with ctx.editing_job(tx) as job:
                job.state.planned_through = max(job.state.planned_through or 0, run.period_end)
        runs.save(tx, run)

    ctx.held.commit(write)


def change_of(ctx: Context, task: Task) -> items.Change:
    return items.Change.of(ctx.shape, task.due.label, task.token, task.results or {}, task.troubles or {})


def tasks_of(rows: Iterable[items.Row], dated: Mapping[str, Period]) -> Iterator[Task]:
    """They have no item yet."""
    due_of = cache(lambda label, state, failed_period: Due.of(label, dated[label], state, failed_period))
    for row in rows:
        task = Task(row.item, BARE, due_of(row.label, row.state, row.failed_period))
        if row.detail:
            task.results, task.troubles = decode(row.detail)
        yield task


def periods_of(ctx: Context, tx: Transaction, labels: Iterable[str]) -> dict[str, Period]:
    labels = set(labels)
    stored = periods.labelled(tx, ctx.record.id, labels)
    found = {p.label: ctx.period_of(p.label, p.period_start, p.period_end) for p in stored}
    return found | {UNDATED: ctx.period} if UNDATED in labels else found


def _catches_up(ctx: Context) -> bool:
    return ctx.job.listing is not None and not ctx.constants.supersede


def _unplanned(ctx: Context, tx: Transaction) -> tuple[list[Period], list[Period]]:
    """Other dates that no run has listed. Then the days that a longer period would hide under a label already used."""
    if ctx.job.queue or ctx.run.backfill:
        return [], []
    job_id, own = ctx.record.id, ctx.period
    unplanned = periods_of(ctx, tx, (period.label for period in periods.in_state(tx, job_id, "due")))
    shadowed = []
    if (since := ctx.record.state.planned_through or runs.first_period_start(tx, job_id)) and ctx.job.schedule.cron:
        passed = {period.label: period for period in ctx.job.schedule.periods_between(utc(since), own.end)}
        for known in periods.labelled(tx, job_id, passed):
            covered, end = utc(max(since, known.period_end)), passed.pop(known.label).end
            if end - covered >= timedelta(days=1):
                day = covered.astimezone(ZoneInfo(ctx.constants.timezone)).date()
                shadowed.append(Period(covered, end, day, day.isoformat()))
        unplanned |= passed
    return _others(ctx, unplanned), shadowed


def _indebted(ctx: Context, tx: Transaction) -> list[Period]:
    """Other dates with work due."""
    if ctx.job.queue or ctx.run.backfill or ctx.constants.supersede:
        return []
    return _others(ctx, periods_of(ctx, tx, items.open_labels(tx, ctx.record.id, items.IS_DUE)))


def _others(ctx: Context, dated: Mapping[str, Period]) -> list[Period]:
    return [dated[label] for label in sorted(dated) if label != ctx.period.label]


def _own_tasks(ctx: Context, plan: Plan, keep_listing: bool) -> list[Task]:
    """The run's own date is listed every time, so that items which came late are picked up."""
    label, period = ctx.own_label, ctx.period
    listing = list_items(ctx, ctx.scope, label, period)
    if keep_listing:
        ctx.listings[label] = dict(listing)
    known = ctx.read(lambda tx: periods.find(tx, ctx.record.id, label))
    reshaped = known is not None and known.shape != ctx.shape.signature and ctx.run.kind == "work"
    if not ctx.job.queue and (known is None or known.state != "listed" or reshaped):
        plan.listed.append(period)
    tasks = []
    if ctx.run.kind == "work":
        tasks = _load(ctx, label, period, [IS_OPEN, items.IS_DUE], listing)
        if reshaped:
            done = [items.IS_CLOSED, items.in_state(State.DONE)]
            tasks += _load(ctx, label, period, done, listing, lambda t: t.token in listing and _can_advance(ctx, t))
    for task in tasks:
        listing.pop(task.token, None)
    return tasks + _new_tasks(ctx, label, period, listing)


def _new_tasks(ctx: Context, label: str, period: Period, listing: Listing) -> list[Task]:
    """For the listed items that the ledger doesn't have. Uses the listing up."""

    def forget_known(tx: Transaction) -> None:
        # A date has about as many rows as its listing. A queue has all that it ever listed.
        scopes = ([items.among(tx, batch)] for batch in items.batches(list(listing))) if ctx.job.queue else [[]]
        for scope in scopes:
            for token in re.finditer("[^|]+", items.tokens(tx, ctx.record.id, items.on_date(label), *scope)):
                listing.pop(token[0], None)

    if listing:
        ctx.read(forget_known)
    return list(map(Task, listing, listing.values(), repeat(Due.of(label, period))))


def _load(
    ctx: Context,
    label: str,
    period: Period,
    conditions: Sequence[items.Condition],
    listing: Listing | None = None,
    only: Callable[[Task], bool] | None = None,
) -> list[Task]:
    """Tasks for these rows, each with its item. The date is listed only if there are any."""
    tasks, problem = [], None
    for rows in ctx.pages(items.on_date(label), *conditions):
        page = list(filter(only, tasks_of(rows, {label: period})))
        if page and listing is None and label == ctx.own_label:
            listing = list_items(ctx, ctx.scope, label, period)
        elif page and listing is None:
            listing, problem = _other_listing(ctx, label, period)
        tasks += _matched(ctx, page, listing or {}, problem)
    return tasks


def _other_listing(ctx: Context, label: str, period: Period) -> tuple[Listing, str | None]:
    """One date that can't be listed must not stop the others, unless a dependency shows that all would fail."""
    try:
        return list_items(ctx, ctx.scope, label, period), None
    except Abort as problem:
        if problem.curable and (shared := failed_dependency(ctx, ctx.scope)):
            raise shared from None
        return {}, problem.cause


def _matched(ctx: Context, tasks: list[Task], listing: Listing, problem: str | None) -> list[Task]:
    """Give each task from the ledger its item. One that can't be found waits for a person."""
    for task in tasks:
        item, why = listing.get(task.token), problem or "It is owed, but no longer listed."
        if item is None:
            try:
                item = look_up(ctx, ctx.scope, task.token, task.due.period)
            except Exception as error:
                why = f"{why} Its lookup failed: {ctx.error_text(error)}"
        if item is None:
            unlisted = Trouble(reason="needs human", run_id=ctx.run.run_id, errors=[why])
            task.troubles = {LISTING: unlisted} | {tag: t for tag, t in (task.troubles or {}).items() if tag != LISTING}
            continue
        if item is not BARE:
            # The token is mostly the id itself, which spares a copy for each item.
            task.listed, task.token = item, escape_id(item.id)
        if task.troubles:
            task.troubles.pop(LISTING, None)
    return tasks


def _workable(ctx: Context, plan: Plan, tasks: list[Task]) -> list[Task]:
    """Apply what is held for all of an item's dates, and set aside the tasks that leaves with nothing to try."""
    held = ctx.read(lambda tx: flags.of_kind(tx, ctx.record.id, "quarantined"))
    workable = []
    for task in tasks:
        if task.token in held:
            task.troubles = task.troubles or {}
            hold_steps(held[task.token], task.results or {}, task.troubles)
        if (task.troubles or task.results) and not _can_advance(ctx, task):
            plan.set_aside.append(task)
        else:
            workable.append(task)
    return workable


def _can_advance(ctx: Context, task: Task) -> bool:
    return can_advance(ctx.shape, task.results or {}, task.troubles or {}, ctx.run.run_id)


def _ordered(ctx: Context, tasks: list[Task]) -> list[Task]:
    if ctx.constants.supersede and (ctx.constants.budget or ctx.constants.time_budget) and not ctx.job.queue:
        _inherit_waits(ctx, tasks)
    try:
        return in_order(tasks)
    except TypeError as error:
        raise Abort(f"The items' priorities can't be compared: {error}.", "listing", curable=False) from None


def _inherit_waits(ctx: Context, tasks: list[Task]) -> None:
    """Older dates are never tried again, so the wait passes to the newest. Else a budget would starve some items."""

    def read(tx: Transaction) -> dict[str, float]:
        older = items.before_date(ctx.period.label)
        dated = periods_of(ctx, tx, items.open_labels(tx, ctx.record.id, older))
        waits: dict[str, float] = {}
        for row in items.stream(tx, ctx.record.id, IS_OPEN, older):
            if row.state == State.DONE:
                waits.pop(row.item, None)  # It had its turn, and owes only a piece.
            else:
                waits[row.item] = max(waits.get(row.item, dated[row.label].end.timestamp()), row.failed_period or 0)
        return waits

    waits, waiting = ctx.read(read), cache(lambda due, wait: due._replace(wait=wait))
    for task in tasks:
        if task.token in waits and not task.is_debt:
            task.due = waiting(task.due, waits[task.token])


def _save_begun(ctx: Context, tx: Transaction, stamp: items.Stamp, tasks: Iterable[Task]) -> None:
    for batch in items.batches(tasks):
        items.save(tx, stamp, [change_of(ctx, task) for task in batch])


def _save_untouched(tx: Transaction, stamp: items.Stamp, tasks: Iterable[Task], stands: Standing) -> None:
    alike: defaultdict[tuple[str, bool], list[str]] = defaultdict(list)
    for due, run in groupby(tasks, attrgetter("due")):
        alike[due.label, due.state is None] += map(attrgetter("token"), run)
    for (label, new), tokens in alike.items():
        items.save_blank(tx, stamp, label, stands, tokens, new)
