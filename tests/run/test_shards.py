"""One run as plan, shards and finish, with the test in the engine's place."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from runbook_core import AbortRun, Attempt, LedgerError, Report, Retry, Sharded
from tests.support.world import Killed


class Engine:
    def __init__(self, world, **constants):
        world.count_items(40)
        self.world, self.book = world, world.job(shards=4, **constants)

    def attempt(self, **more):
        return Attempt(key=self.world.clock.now().date().isoformat(), clock=self.world.clock, **more)

    def plan(self):
        self.world.next_night()
        self.world.calls.clear()
        self.planned = self.book.plan_shards(self.attempt(), self.world.ledger)
        return self.planned

    def shard(self, shard, ledger=None, **more):
        try:
            return self.book.run_shard(self.attempt(**more), self.planned.run_id, shard, ledger or self.world.ledger)
        except Killed:
            return "killed"

    def finish(self):
        return self.book.finish_shards(self.attempt(), self.planned.run_id, self.world.ledger)

    def night(self):
        if isinstance(planned := self.plan(), Report):
            return planned
        for number in range(planned.shards):
            self.shard(number)
        return self.finish()


def test_shards_share_the_plan_evenly_and_give_one_report(any_world):
    engine = Engine(any_world, follow_up=True)
    assert engine.plan() == Sharded(engine.planned.run_id, 4)
    assert (engine.shard(1), len(any_world.tried())) == (None, 10)
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(engine.shard, [0, 2, 3])) == [None] * 3
    report = engine.finish()
    assert (report.status, report.counts.done, report.run_id) == ("success", 40, engine.planned.run_id)
    assert (engine.finish().finished_at, engine.shard(0), len(any_world.calls)) == (report.finished_at, None, 80)


def test_a_shard_retries_its_broken_item_alone_and_strikes_add_up_over_nights(world):
    engine = Engine(world)
    world.break_items(2)
    engine.plan()
    assert [type(engine.shard(number, last=False)) for number in range(4)] == [
        type(None),
        Retry,
        type(None),
        type(None),
    ]
    world.calls.clear()
    assert (engine.shard(1, number=2), world.tried()) == (None, ["2"])
    assert engine.finish().status == "partial"
    assert [engine.night().counts.quarantined for _ in range(2)] == [0, 1]


def test_an_abort_in_one_shard_stops_those_that_run_and_those_that_start_later(any_world):
    world, engine, begun = any_world, Engine(any_world), threading.Event()
    world.count_items(4000)

    def fault(step, item, date):
        if item == "2":
            return AbortRun("half a migration")
        begun.set()
        time.sleep(0.02)  # Work that waits, so that shard 0 is still busy when the news comes.
        return None

    world.fault = fault
    engine.plan()
    with ThreadPoolExecutor() as pool:
        busy = pool.submit(engine.shard, 0, last=False)
        assert begun.wait(30)
        assert (engine.shard(1, last=False), busy.result()) == (None, None)
    assert (engine.shard(2), "3" in world.tried()) == (None, False)
    report = engine.finish()
    assert (report.status, "half a migration" in report.cause, report.counts.listed) == ("aborted", True, 4000)
    assert report.counts.done == len(world.store) < 1000


def test_an_outage_that_ends_during_the_retry_delay_costs_nothing(world):
    engine, source = Engine(world), []
    engine.book.dependency(lambda: not source, name="source")
    engine.plan()
    source.append("down")
    assert all(isinstance(engine.shard(number, last=False), Retry) for number in range(4))
    source.clear()
    assert [engine.shard(shard, number=2) for shard in range(4)] == [None] * 4
    assert engine.finish().status == "success"


def test_a_killed_shard_is_resumed_with_nothing_written_twice(any_world):
    engine = Engine(any_world)
    any_world.break_items(21, error=Killed())
    engine.plan()
    assert [engine.shard(number) for number in range(4)] == [None, "killed", None, None]
    any_world.heal()
    assert engine.shard(1) is None
    assert (engine.finish().status, any_world.doubled(), len(any_world.store)) == ("success", [], 40)


def test_a_shard_that_never_ends_is_debt_and_its_open_call_is_unknown(world):
    engine = Engine(world, output={})
    world.break_items(21, error=Killed())
    report = engine.night()
    assert (report.status, "shard 1" in report.cause, report.counts.done) == ("aborted", True, 35)
    assert [(blocker.kind, blocker.item) for blocker in report.blockers] == [("outcome unknown", "21")]
    world.heal()
    assert (engine.night().status, len(world.store), world.doubled()) == ("partial", 79, [])


def test_a_shard_that_waits_in_the_engines_queue_is_not_taken_for_a_crash(world):
    engine = Engine(world)
    engine.plan()
    for number in range(4):
        world.clock.advance(timedelta(hours=4))
        assert world.run(engine.book).status == "overlap"
        engine.shard(number)
    assert engine.finish().status == "success"


def test_a_run_whose_tasks_never_come_is_reconciled(world):
    engine = Engine(world)
    abandoned = engine.plan()
    assert engine.night().status == "reconcile_only"
    engine.planned = abandoned
    assert (engine.shard(0), world.calls, engine.finish().status) == (None, [], "aborted")


def test_a_shard_that_cannot_see_the_runs_ledger_says_so(world, tmp_path):
    engine = Engine(world)
    engine.plan()
    with pytest.raises(LedgerError, match=r"Shard 2 can't see the ledger of run .* PostgreSQL"):
        engine.shard(2, ledger=tmp_path / "another-machine.db")
    assert not (tmp_path / "another-machine.db").exists()


@pytest.mark.parametrize("every", [2, 4, 8])
def test_broken_items_that_recur_with_the_number_of_shards_are_no_outage(world, every):
    engine = Engine(world)
    world.count_items(200)
    world.break_items(*world.ids[::every])
    report = engine.night()
    assert (report.status, report.counts.done) == ("partial", 200 - 200 // every)


@pytest.mark.parametrize(("each", "shards", "status"), [(8, 1, "partial"), (2, 4, "partial"), (3, 3, "aborted")])
def test_minor_failures_are_counted_over_the_whole_run(world, each, shards, status):
    engine = Engine(world, follow_up=True)
    engine.plan()
    for number in range(4):
        failures = iter([ValueError("no channel")] * each * (number < shards))
        world.fault = lambda step, *_, failures=failures: next(failures, None) if step == "write_back" else None
        engine.shard(number)
    assert (report := engine.finish()).status == status
    assert status == "partial" or "9 of 40 planned items" in report.cause
