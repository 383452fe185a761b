"""One run as several engine tasks: plan, a task for each shard, finish. The engine does the fan-out."""

from dataclasses import replace
from functools import partial

from runbook_core.contract.errors import LedgerError
from runbook_core.contract.job import Job
from runbook_core.ledger import items, jobs, leases, runs, shards
from runbook_core.ledger.database import Ledger, Transaction
from runbook_core.ledger.runs import Memory, RunRecord
from runbook_core.ledger.shards import ShardState, Stop
from runbook_core.ledger.tables import IS_OPEN
from runbook_core.report.build import find_report
from runbook_core.report.model import Report
from runbook_core.run.admission import outwait_predecessor
from runbook_core.run.attempt import Attempt, Retry, Sharded
from runbook_core.run.conduct import conduct
from runbook_core.run.context import Abort, Context
from runbook_core.run.entry import enter
from runbook_core.run.finish import Ending, finish, wish_for_retry
from runbook_core.run.passes import maintain_if_due, prepare, start
from runbook_core.run.planning import Plan, rest_of_plan
from runbook_core.run.preflight import preflight
from runbook_core.run.settling import Settler
from runbook_core.run.work import Worker


def plan_shards(job: Job, ledger: Ledger, attempt: Attempt) -> Report | Retry | Sharded:
    ctx = start(job, ledger, attempt)
    ctx.shards = job.constants.shards
    planned = False

    def work(ctx: Context) -> Ending:
        nonlocal planned
        plan = prepare(ctx)
        planned = isinstance(plan, Plan) and (plan.is_news or ctx.run.memory.passes > 1)
        return Ending(idle=isinstance(plan, Plan))

    def end(ctx: Context, ending: Ending) -> Report | Retry | Sharded:
        return ctx.held.leave(partial(_hand_over, ctx)) if planned and not ending.cancelled else finish(ctx, ending)

    return conduct(ctx, enter, work, end)


def run_shard(job: Job, ledger: Ledger, attempt: Attempt, run_id: str, number: int) -> Retry | None:
    ctx = Context(job, ledger, replace(attempt, key=_run_in(ledger, run_id, f"Shard {number}").engine_key))
    shard = _Shard(ctx, run_id, number)
    outcome = conduct(ctx, shard.begin, shard.work, shard.end)
    return outcome if isinstance(outcome, Retry) else None


def finish_shards(job: Job, ledger: Ledger, attempt: Attempt, run_id: str) -> Report:
    run = _run_in(ledger, run_id, "The last task")
    if run.status is not None:
        with ledger.read() as tx:
            return find_report(tx, jobs.named(tx, job.name), run_id)
    ctx = Context(job, ledger, replace(attempt, key=run.engine_key, last=True))
    report = conduct(ctx, enter, _gather, finish)
    assert isinstance(report, Report), "the last try always ends in a report"
    maintain_if_due(ctx)
    return report


def _hand_over(ctx: Context, tx: Transaction) -> Sharded:
    run, count = ctx.run, ctx.constants.shards
    run.memory.in_pass = False
    known = shards.of_run(tx, run.run_id)
    for number in set(range(count)) - known.keys():
        planned = items.count(tx, run.job_id, IS_OPEN, items.written_by(run.run_id), items.of_shard(number))
        memory = Memory(planned=planned, broken_steps=run.memory.broken_steps, probes=run.memory.probes)
        shards.save(tx, run.run_id, number, ShardState(memory))
    runs.save(tx, run)
    leases.leave(tx, ctx.held.lease, waiting_for=ctx.constants.shard_wait.total_seconds())
    return Sharded(run.run_id, len(known) or count)


def _run_in(ledger: Ledger, run_id: str, task: str) -> RunRecord:
    try:
        with ledger.open().read() as tx:
            if run := runs.find(tx, run_id):
                return run
        problem = f"The ledger at {ledger} has no such run."
    except LedgerError as error:
        problem = str(error)
    raise LedgerError(
        f"{task} can't see the ledger of run {run_id}. {problem} Every task of a sharded run needs the same ledger: "
        "on more than one machine, that means PostgreSQL."
    )


def _lease_name(run: RunRecord, number: int) -> str:
    return f"shard:{run.job_id}:{number}"


class _Shard:
    """One try of one shard. It has a lease of its own, so that each try is fenced."""

    def __init__(self, ctx: Context, run_id: str, number: int) -> None:
        self._ctx, self._run_id, self._number = ctx, run_id, number
        self._state = ShardState(Memory())
        self._stops_seen: set[str] = set()
        self._heard: Stop | None = None
        self._minor_failures_told: dict[str, int] = {}
        ctx.shard, ctx.save_run = number, self._save

    def begin(self, ctx: Context) -> bool | None:
        """True if the run has gone on without this shard."""
        ttl, run = ctx.constants.lease_ttl.total_seconds(), ctx.run
        with ctx.ledger.write() as tx:
            before = leases.lock(tx, _lease_name(run, self._number), ttl)
            if run.run_id != self._run_id or not self._keep_run_waiting(tx):
                ctx.say(f"shard {self._number} has nothing to do: run {self._run_id} no longer waits for it")
                return True
            states = shards.of_run(tx, run.run_id)
            if self._number not in states:
                raise LedgerError(f"Run {run.run_id} has {len(states)} shards, from 0 up, and no shard {self._number}.")
            self._stops_seen = {state.stop.name for state in states.values() if state.stop and not state.stop.final}
            self._state = ShardState(states[self._number].memory)
            self._state.memory.passes += 1
            run.memory = self._state.memory
            began = ctx.clock.monotonic()
            lease = leases.take(tx, before, run.job_id, run.run_id, ttl)
            self._heard = self._news(states)
        ctx.hold(lease, began)
        return None

    def work(self, ctx: Context) -> Ending:
        if self._heard:
            raise _abort_of(self._heard)
        preflight(ctx)
        tasks, worker = rest_of_plan(ctx).tasks, Worker(ctx)
        self._exchange_news(worker)
        ctx.held.on_beat.append(partial(self._exchange_news, worker))
        return worker.work_through(tasks)

    def end(self, ctx: Context, ending: Ending) -> Retry | bool:
        ctx.held.on_beat.clear()

        def write(tx: Transaction) -> Retry | bool:
            self._keep_run_waiting(tx)
            settler = Settler(tx, ctx.record, ctx.run, ctx.now(), self._number)
            settler.settle_calls(died=False)
            retry = wish_for_retry(ctx, ending, settler)
            self._state.memory.in_pass, self._state.ended = False, not ending.cancelled
            self._state.stop = self._stop_of(ending.abort) if ending.abort else None
            self._save(tx)
            leases.leave(tx, ctx.held.lease)
            return retry or True

        return ctx.held.leave(write)

    def _keep_run_waiting(self, tx: Transaction) -> bool:
        wait = self._ctx.constants.shard_wait.total_seconds() + self._ctx.attempt.engine_delay
        return leases.keep_waiting(tx, self._ctx.lease_name, self._run_id, wait)

    def _exchange_news(self, worker: Worker) -> None:
        holder, judge = self._ctx.held, worker.judge
        if judge.abort and not self._state.stop:
            self._state.stop = self._stop_of(judge.abort)
            holder.commit(self._save)
        elif not judge.abort:
            if (minor_failures := self._state.memory.minor_failures.copy()) != self._minor_failures_told:
                holder.commit(self._save)
                self._minor_failures_told = minor_failures
            states = holder.read(lambda tx: shards.of_run(tx, self._run_id))
            judge.siblings = [state.memory for number, state in states.items() if number != self._number]
            if heard := self._news(states):
                self._heard = heard
                judge.abort = judge.abort or _abort_of(heard)

    def _news(self, states: dict[int, ShardState]) -> Stop | None:
        stops = (state.stop for number, state in states.items() if state.stop and number != self._number)
        return next((stop for stop in stops if stop.name not in self._stops_seen), None)

    def _stop_of(self, abort: Abort) -> Stop:
        if self._heard and self._heard.cause == abort.cause:
            return self._heard
        final = wish_for_retry(self._ctx, Ending(abort=abort), None) is None
        name = f"{self._number}/{self._state.memory.passes}"
        return Stop(abort.cause, abort.operation, abort.question, abort.curable, abort.retry_after, final, name)

    def _save(self, tx: Transaction) -> None:
        shards.save(tx, self._run_id, self._number, self._state)


def _abort_of(stop: Stop) -> Abort:
    curable = stop.curable and not stop.final
    return Abort(stop.cause, stop.operation, question=stop.question, curable=curable, retry_after=stop.retry_after)


def _gather(ctx: Context) -> Ending:
    """Fence every shard, and add up what they found."""
    memory, run_id = ctx.run.memory, ctx.run.run_id
    for number in ctx.read(lambda tx: shards.of_run(tx, run_id)):
        _fence(ctx, number)
    states = ctx.read(lambda tx: shards.of_run(tx, run_id))
    memories = [state.memory for state in states.values()]
    memory.worked_steps = sorted({tag for each in memories for tag in each.worked_steps})
    mended = {tag for tag in memory.broken_steps for each in memories if tag not in each.broken_steps}
    memory.broken_steps = {tag: e for each in memories for tag, e in each.broken_steps.items() if tag not in mended}
    memory.probes = {tag: sum(each.probes[tag] for each in memories) for tag in memory.probes}
    memory.worked_items = sum(each.worked_items for each in memories)
    memory.passes = max(each.passes for each in memories)
    if any(each.in_pass for each in memories):
        ctx.held.commit(partial(ctx.settle_interrupted_calls, died=True))
    if stop := next((state.stop for state in states.values() if state.stop), None):
        raise _abort_of(stop)
    if unfinished := [str(number) for number, state in states.items() if not state.ended]:
        raise Abort(f"The task of shard {', '.join(unfinished)} ended before its work did.", "shards", curable=False)
    return Ending()


def _fence(ctx: Context, number: int) -> None:
    """An engine may give up on a task whose process lives on."""
    name = _lease_name(ctx.run, number)
    with ctx.ledger.write() as tx:
        lease = leases.take(tx, leases.lock(tx, name, ttl=0), ctx.run.job_id, ctx.run.run_id, ttl=0)
    outwait_predecessor(ctx, lease)
