from datetime import timedelta

import pytest

from runbook_core import job_status, watch_job
from tests.support.world import Killed


def kill_at(world, item):
    world.fault = lambda step, called, date: Killed() if called == item else None


def sense(world, book, ticks=8):
    """A sensor that launches whatever it is asked to."""
    launched = []

    def recover(recovery):
        launched.append(recovery.action)
        world.run(book, mode="recover" if recovery.action == "reconcile" else "work")

    for _ in range(ticks):
        world.clock.advance(timedelta(minutes=20))
        watch_job("usage", world.ledger, recover=recover)
    return launched


@pytest.fixture
def book(world):
    """Its last run was killed."""
    book = world.job()
    kill_at(world, "5")
    world.night(book)
    return book


def test_a_crash_gets_one_reconcile_and_one_repayment(world, book):
    world.heal()
    assert job_status("usage", world.ledger).recovery is None, "its lease is still live"
    assert sense(world, book) == ["reconcile", "repay"]
    assert (len(world.store), world.doubled(), job_status("usage", world.ledger).problems) == (10, [], [])


def test_a_step_is_asked_for_once_even_if_nothing_comes_of_it(world, book):
    asked = []
    for _ in range(3):
        world.clock.advance(timedelta(minutes=5))
        watch_job("usage", world.ledger, recover=asked.append)
    assert asked == [job_status("usage", world.ledger).recovery]


def test_a_watcher_that_cannot_recover_leaves_it_to_one_that_can(world, book):
    world.heal()
    world.clock.advance(timedelta(minutes=5))
    watch_job("usage", world.ledger)
    assert sense(world, book) == ["reconcile", "repay"]


def test_a_repayment_that_crashes_waits_for_the_schedule_and_then_gets_one_more(world, book):
    assert sense(world, book) == ["reconcile", "repay"]
    assert world.night(book).status == "reconcile_only"
    world.heal()
    assert sense(world, book) == ["repay"]
    assert len(world.store) == 20


def test_a_reconcile_that_crashes_is_not_launched_again(world, book):
    def ask(key):
        world.call("exists", *dying)

    class Named:
        id = label = "5"

    dying = Named, Named
    assert sense(world, world.job(output={"exists": ask})) == ["reconcile"]


def test_a_reconcile_that_aborts_is_not_launched_again_and_the_crash_is_repaid_later(world, book):
    def unreachable(key):
        raise ConnectionError("the target is down")

    world.heal()
    assert sense(world, world.job(output={"exists": unreachable})) == ["reconcile"]
    assert world.night(book).status == "reconcile_only"
    assert sense(world, book) == ["repay"]


def test_a_reconcile_that_a_person_asked_for_is_no_crash(world):
    world.break_items(*world.ids)
    world.night(book := world.job())
    world.run(book, mode="reconcile")
    assert sense(world, book) == []


def test_a_launch_that_fails_is_tried_up_to_the_cap(world, book):
    calls = []

    def refuse(recovery):
        calls.append(recovery)
        raise ConnectionError("the engine is down")

    world.clock.advance(timedelta(minutes=5))
    states = [watch_job("usage", world.ledger, recover=refuse).state for _ in range(4)]
    assert (states, len(calls)) == (["retryable", "retryable", "blocked", "blocked"], 3)
