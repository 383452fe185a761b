"""Whatever happens night after night, the promise holds, and the debt drains once the faults stop."""

import os
import random
import tempfile

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from runbook_core.ledger import actions, jobs
from runbook_core.report.entries import Entries
from tests.support.world import Killed, World

BREAKAGES = {
    "one": lambda ids, rng: [rng.choice(ids)],
    "five adjacent": lambda ids, rng: ids[(start := rng.randrange(len(ids))) : start + 5],
    "the tail": lambda ids, rng: ids[-rng.randint(1, max(1, len(ids) // 3)) :],
    "nearly half": lambda ids, rng: rng.sample(ids, len(ids) * 45 // 100),
}


class ManyNights(RuleBasedStateMachine):
    @initialize(
        size=st.sampled_from([1, 2, 3, 7, 20, 40]),
        queue=st.booleans(),
        tight=st.booleans(),
        declared=st.booleans(),
        bulk=st.booleans(),
        attempts=st.sampled_from([1, 3]),
    )
    def define(self, size, queue, tight, declared, bulk, attempts):
        self.folder = tempfile.TemporaryDirectory()
        self.world = world = World(f"sqlite:///{self.folder.name}/ledger.db")
        self.size, self.queue, self.budget = size, queue, size + 1 + size // 4 if tight else None
        world.count_items(0 if queue else size)
        check = {"existing": lambda keys: world.store} if bulk else None
        constants = {"budget": self.budget, "attempts": attempts, "catch_up": 100}
        self.book = world.job(follow_up=True, queue=queue, output=check, **constants)
        if declared:
            self.book.dependency(lambda: self.calls_left != 0, name="source")
        world.fault = self.fault
        self.broken, self.bad_dates, self.ever_broken = set(), set(), set()
        self.calls_left, self.kills = None, False
        self.dates, self.started = [], False

    def fault(self, step, item, date):
        if self.calls_left == 0:
            return Killed() if self.kills else ConnectionError("no route to the warehouse")
        if self.calls_left is not None:
            self.calls_left -= 1
        if step == "export" and (item in self.broken or date in self.bad_dates):
            return PermissionError(f"denied for {item}")
        return None

    def dusk(self):
        world = self.world
        world.next_night()
        if self.queue:
            world.count_items(len(world.ids) + self.size)
        self.dates.append(self.book.schedule.period_at(world.clock.now()).label)

    def run(self):
        world, before = self.world, len(self.world.store)
        self.started = True
        report = world.run(self.book)
        self.calls_left, self.kills = None, False
        assert not world.doubled(), "nothing is written twice"
        if report is None:
            return None
        date = "-" if self.queue else report.business_date
        delivered = {item for item in world.ids if f"{item}|{date}|export|v1" in world.store}
        assert set(report.done_ids()) <= delivered, "what is reported done is there"
        if report.counts.listed and not self.queue:
            assert set(report.done_ids()) | set(report.owed_ids()) == set(world.ids), "every item is accounted for"
            assert report.counts.listed == len(world.ids)
            named = {debt.item for debt in report.debts if debt.business_date == date and debt.evidence}
            assert report.omitted.get("debts") or len(set(report.owed_ids()) - named) == report.counts.queued
        for held in report.held:
            assert held.item in self.ever_broken or held.business_date in self.bad_dates, "no healthy item is held"
        if report.status in ("success", "partial") and world.calls:
            assert len(world.store) > before or delivered, "a run that delivers nothing isn't green"
        assert report.status != "suspended"
        return report

    @rule(nights=st.integers(1, 3))
    def nights_pass(self, nights):
        for _ in range(nights):
            self.dusk()
            self.run()

    @precondition(lambda self: self.started)
    @rule()
    def a_night_is_missed(self):
        self.dusk()

    @precondition(lambda self: self.started)
    @rule()
    def someone_runs_it_again(self):
        self.world.clock.sleep(120)
        self.run()

    @rule(after=st.integers(0, 60))
    def an_outage(self, after):
        self.dusk()
        self.calls_left = after
        self.run()

    @rule(after=st.integers(1, 60))
    def a_crash(self, after):
        self.dusk()
        self.calls_left, self.kills = after, True
        if self.run() is None:
            # Dying during a call is always that item's strike.
            self.ever_broken.add(self.world.calls[-1][1] if self.world.calls else None)

    @precondition(lambda self: self.world.ids)
    @rule(kind=st.sampled_from(sorted(BREAKAGES)), seed=st.integers(0, 99))
    def items_break(self, kind, seed):
        self.broken = set(BREAKAGES[kind](self.world.ids, random.Random(seed)))
        self.ever_broken |= self.broken

    @rule()
    def items_are_mended(self):
        self.broken = set()

    @precondition(lambda self: not self.queue and not self.bad_dates)
    @rule()
    def a_date_is_bad(self):
        self.dusk()
        self.bad_dates.add(self.dates[-1])
        self.run()

    def missing(self, dates):
        keys = ((item, date) for item in self.world.ids for date in (["-"] if self.queue else dates))
        return {(item, date) for item, date in keys if f"{item}|{date}|write_back|v1" not in self.world.store}

    def held(self):
        with self.world.ledger.read() as tx:
            return {(d.item, d.business_date) for d in Entries(tx, jobs.named(tx, "usage")).debts() if d.held}

    def catch_up(self, wanted):
        """Runs night after night until nothing of `wanted()` is missing."""
        for _ in range(12 + 3 * len(self.dates)):
            if not wanted():
                return
            self.dusk()
            self.run()
        assert not wanted()

    def teardown(self):
        if not hasattr(self, "world"):
            return
        try:
            if self.started:
                self.check_that_it_drains()
        finally:
            self.world.ledger.close()
            self.folder.cleanup()

    def check_that_it_drains(self):
        so_far, self.size = self.missing(self.dates), 0
        healthy = {(item, date) for item, date in so_far if item not in self.ever_broken and date not in self.bad_dates}
        self.catch_up(lambda: healthy & self.missing(self.dates))  # No healthy item is starved.

        self.broken, self.ever_broken, self.bad_dates = set(), self.ever_broken | {i for i, _ in self.held()}, set()
        self.catch_up(lambda: (so_far & self.missing(self.dates)) - self.held())  # The debt drains by itself.
        if self.held():
            actions.release(self.world.ledger, "usage", who="on-call", why="all is mended")
            self.catch_up(lambda: so_far & self.missing(self.dates))


TestManyNights = ManyNights.TestCase
TestManyNights.settings = settings(
    max_examples=int(os.environ.get("MANY_NIGHTS", "40")),
    stateful_step_count=10,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
