"""Whose fault a failure is, found out by experiment."""

import errno
import random
from datetime import timedelta
from types import SimpleNamespace

import pytest

from runbook_core import AbandonItem, AbortRun, Report, Retry
from runbook_core.ledger import actions
from tests.support.world import Killed


def classes(report):
    return {(failure.item, failure.output): failure.failure_class for failure in report.failures}


def dies_at(world, first, error=None):
    """A shared system that goes away when `first` is reached, and stays away."""
    state = {"up": True}

    def fault(step, item, date):
        state["up"] &= item != str(first)
        return None if state["up"] else error or ConnectionError("no route")

    world.fault = fault
    return state


def http_error(status, **headers):
    error = RuntimeError(f"HTTP {status}")
    error.response = SimpleNamespace(status_code=status, headers={k.replace("_", "-"): v for k, v in headers.items()})
    return error


def test_one_broken_item_is_retried_alone_with_backoff_and_every_error_kept(world):
    book, tries = world.job(), iter(range(1, 9))
    world.fault = lambda step, item, _: OSError(f"try {next(tries)}") if item == "4" else None
    first = world.one_pass(book, last=False)
    second = world.one_pass(book, number=2, last=False)
    assert world.tried() == ["4"]
    assert 30 <= first.delay <= 37.5
    assert 60 <= second.delay <= 75
    report = world.one_pass(book, number=3, last=False)
    assert (report.status, report.failures[0].errors) == (
        "partial",
        ["OSError: try 1", "OSError: try 2", "OSError: try 3"],
    )
    assert (report.debts[0].reason, len(report.debts[0].skip.errors)) == ("repeated failure", 3)


def test_a_failure_that_a_retry_cures_leaves_nothing(world):
    errors = [OSError("blip")]
    world.fault = lambda step, item, _: errors.pop() if item == "4" and errors else None
    report = world.night(world.job())
    assert (report.status, report.passes, report.failures, report.repaid) == ("success", 2, [], [])


def test_a_failed_dependency_ends_the_pass_at_once_and_the_run_goes_on_when_it_returns(world):
    book, source = world.job(), dies_at(world, 4)
    book.dependency(lambda: source["up"], name="source")
    assert isinstance(world.one_pass(book, last=False), Retry)
    assert world.tried() == ["1", "2", "3", "4"]
    assert isinstance(world.one_pass(book, number=2, last=False), Retry)
    source["up"] = True
    world.heal()
    assert (world.one_pass(book, number=3).status, world.doubled()) == ("success", [])


def test_many_failures_share_dependency_checks(world):
    world.count_items(1000)
    book, checks = world.job(attempts=1), []
    book.dependency(lambda: checks.append(1), name="source")
    world.break_items(*range(3, 1000, 3))
    assert world.night(book).counts.skipped == 333
    assert len(checks) == 12


@pytest.mark.parametrize("first", [1, 2, 200, 390])
def test_with_no_check_declared_a_dead_system_costs_eight_items_a_pass(world, first):
    world.count_items(400)
    book = world.job()
    dies_at(world, first)
    for number in (1, 2, 3):
        outcome = world.one_pass(book, number=number, last=number == 3)
        assert len(world.calls) - (first - 1) * (number == 1) == 8
    assert (outcome.status, outcome.counts.owed, set(classes(outcome).values())) == ("aborted", 401 - first, {"A"})


def test_five_adjacent_broken_items_are_cleared_by_the_trial(world):
    world.count_items(100)
    world.break_items(1, 2, 3, 4, 5)
    report = world.night(world.job())
    assert (report.status, report.counts.done, set(classes(report).values())) == ("partial", 95, {"B"})


@pytest.mark.parametrize("seed", range(3))
def test_nearly_half_broken_at_random_does_not_abort_and_repeats_are_bounded(world, seed):
    world.count_items(5000)
    world.break_items(*random.Random(seed).sample(world.ids, 2250))
    report = world.night(world.job())
    assert (report.status, report.counts.done, len(world.calls)) == ("partial", 2750, 6000)


def test_a_broken_tail_costs_one_night(world):
    world.count_items(60)
    world.break_items(*range(49, 61))
    reports = world.nights(world.job(), 5)
    assert [report.status for report in reports] == ["aborted", *["partial"] * 4]
    assert (reports[-1].counts.quarantined, reports[-1].counts.done) == (12, 48)


def test_an_error_that_smells_shared_starts_the_trial_at_once_but_never_aborts_alone(world):
    world.count_items(100)
    full, book = OSError(errno.ENOSPC, "No space left on device"), world.job(attempts=1)
    world.break_items(10, error=full)
    assert classes(world.night(book)) == {("10", "export"): "B"}
    dies_at(world, 20, full)
    report = world.night(book)
    assert (report.status, report.counts.done, len(report.failures)) == ("aborted", 19, 4)


def test_the_users_rules_come_first(world):
    book = world.job()
    book.classify(lambda exc: {KeyError: "a", ValueError: "B"}.get(type(exc)))
    world.break_items(*range(1, 10), error=ValueError())
    assert set(classes(world.night(book)).values()) == {"B"}
    for error in (KeyError(), AbortRun("half a migration")):
        world.break_items(2, error=error)
        report = world.run(book)
        assert (report.status, report.passes, classes(report)) == ("aborted", 1, {("2", "export"): "A"})
    world.break_items(2, error=AbandonItem("closed account"))
    assert (world.run(book).passes, world.tried().count("2")) == (1, 1)


def test_a_classifier_that_fails_is_reported_and_ignored(world):
    book = world.job(attempts=1)
    book.classify(lambda error: error.missing)
    world.break_items(2)
    report = world.night(book)
    assert (classes(report), "was ignored" in report.violations[0].what) == ({("2", "export"): "B"}, True)


def test_a_gate_runs_first_and_fails_the_item_without_a_retry(world):
    book = world.job()
    book.gate(lambda item: item.id != "2", name="has_bucket")
    report = world.night(book)
    assert (classes(report), report.passes, "2" in world.tried()) == ({("2", "has_bucket"): "B"}, 1, False)
    assert (report.debts[0].outputs, report.debts[0].last_step) == (["export"], "selected")


def test_a_failed_variant_stops_neither_the_others_nor_the_item(world):
    book = world.job(attempts=1)
    book.output(world.step("summary"), idempotent=True)
    book.output(world.step("index"), idempotent=True, after="export")
    book.follow_up(world.step("tell"), idempotent=True, after="summary")
    book.follow_up(world.step("close"), idempotent=True)
    world.break_items(2)
    report = world.night(book)
    assert (report.counts.done, classes(report)) == (10, {("2", "export"): "C"})
    assert report.debts[0].outputs == ["export", "index", "close"]
    world.heal()
    world.run(book)
    assert [call[0] for call in world.calls] == ["export", "index", "close"]


def test_a_required_output_that_fails_abandons_the_item(world):
    book = world.job(output={"idempotent": True, "required": True})
    book.output(world.step("summary"), idempotent=True)
    world.break_items(2)
    report = world.night(book)
    assert (report.counts.skipped, classes(report), "2" in world.tried("summary")) == (1, {("2", "export"): "B"}, False)


def test_a_follow_up_or_a_cheap_output_gets_one_attempt(world):
    book = world.job(follow_up=True)
    book.output(world.step("thumbnail"), idempotent=True, cheap=True)
    world.fault = lambda step, item, _: OSError() if (step, item) in (("write_back", "2"), ("thumbnail", "3")) else None
    report = world.night(book)
    assert (report.passes, set(classes(report).values())) == (1, {"C"})


def test_a_dead_follow_up_costs_one_night_and_not_every_night(world):
    world.count_items(50)
    book = world.job(follow_up=True)
    world.fault = lambda step, item, _: OSError(f"no hook for {item}") if step == "write_back" else None
    first = world.night(book)
    assert (first.status, first.counts.done, first.passes) == ("aborted", 11, 1)
    for _ in range(4):
        report = world.night(book)
        assert (report.status, report.counts.done, len(world.tried("write_back"))) == ("failed", 50, 3)
    assert (report.held, "no hook" in report.debts[-1].evidence) == ([], True)
    world.heal()
    assert world.night(book).status == "success"
    assert (len(world.store), world.doubled("write_back")) == (600, [])


def test_a_follow_up_that_is_broken_for_a_third_of_the_items_ends_in_their_quarantine(world):
    world.count_items(30)
    world.break_items(*range(1, 11), step="write_back")
    reports = world.nights(world.job(follow_up=True), 6)
    assert [report.status for report in reports[2:]] == ["partial"] * 4
    assert (reports[-1].counts.done, {held.item for held in reports[-1].held}) == (30, set(world.ids[:10]))


@pytest.mark.parametrize(
    ("broken", "tolerate", "status"), [(2, 0.5, "partial"), (3, 0.5, "failed"), (1, 0, "failed"), (4, 1, "failed")]
)
def test_a_run_fails_past_what_it_tolerates_or_with_nothing_delivered(world, broken, tolerate, status):
    world.count_items(4)
    world.break_items(*range(1, broken + 1))
    assert world.night(world.job(tolerate=tolerate)).status == status


def test_retry_after_is_honoured_unless_it_is_too_long_to_wait(world):
    book = world.job()
    world.break_items(2, error=http_error(429, Retry_After="600"))
    assert world.one_pass(book, last=False).delay == 600
    world.break_items(2, error=http_error(429, Retry_After="41000"))
    assert isinstance(world.one_pass(book, number=2, last=False), Report)


def test_throttling_slows_dispatch_and_earns_no_strike(world):
    book = world.job(attempts=1)
    world.break_items(2, 3, error=http_error(429))
    started = world.clock.now()
    world.night(book)
    assert world.clock.now() > started
    assert not world.nights(book, 6)[-1].held


def test_rate_paces_calls(world):
    started = world.clock.now()
    world.night(world.job(rate=0.5))
    assert (world.clock.now() - started).total_seconds() == pytest.approx(18, abs=0.01)


def test_three_nights_alike_quarantine_an_item_but_one_nights_reruns_do_not(any_world):
    world, book = any_world, any_world.job()
    world.fault = lambda step, item, _: OSError(f"denied, request {random.getrandbits(64):x}9") if item == "4" else None
    world.night(book)
    for late in range(11, 15):
        world.ids.append(str(late))
        world.clock.advance(timedelta(hours=4))
        assert not world.run(book).held
    assert [report.counts.quarantined for report in world.nights(book, 3)] == [0, 1, 1]
    assert "4" not in world.tried()
    world.heal()
    assert actions.release(world.ledger, "usage", "4", who="on-call", why="new key").count == 4
    assert (world.night(book).status, world.tried().count("4")) == ("success", 5)


def test_six_strikes_of_any_kind_quarantine(world):
    book, held = world.job(), []
    for error in (OSError, KeyError, ValueError, TypeError, EOFError, IndexError):
        world.break_items(4, error=error())
        held.append(bool(world.night(book).held))
    assert held == [False] * 5 + [True]


def test_an_hourly_job_strikes_once_in_six_hours(world):
    book, hours = world.job(schedule="@hourly", attempts=1, maintenance_every=None), 0
    world.break_items(4)
    while not world.run(book).held:
        world.clock.advance(timedelta(hours=1))
        hours += 1
    assert hours == 12


def test_no_strike_where_the_step_worked_for_nothing_else(world):
    world.count_items(3)
    world.break_items(1, 2, 3)
    last = world.nights(world.job(trial_after=1000), 7)[-1]
    assert (last.status, last.held) == ("failed", [])


def test_one_bad_day_never_stops_a_healthy_account(world):
    book = world.job()
    world.fault = lambda step, item, date: ValueError("bad row") if (item, date) == ("4", "2026-03-01") else None
    last = world.nights(book, 5)[-1]
    assert ([(held.item, held.business_date) for held in last.held], last.counts.done) == ([("4", "2026-03-01")], 10)


def test_an_item_that_kills_the_process_is_quarantined_and_the_others_are_delivered(any_world):
    world, book = any_world, any_world.job()
    world.break_items(2, error=Killed())
    last = world.nights(book, 9)[-1]
    assert (last.status, {held.item for held in last.held}, last.counts.quarantined) == ("partial", {"2"}, 1)
    assert "process died" in last.held[0].error
    assert (len(world.store), world.doubled()) == (81, [])


def test_within_one_run_the_killer_goes_last(world):
    book = world.job()
    world.break_items(2, error=Killed())
    outcomes = [world.one_pass(book, number=number, last=False) for number in range(1, 6)]
    assert (outcomes[:4], dict(outcomes[4].counts)) == (
        [None] * 4,
        {"done": 9, "skipped": 0, "quarantined": 1, "owed": 0, "queued": 0},
    )
