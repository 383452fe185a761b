from datetime import timedelta

import pytest

from runbook_core import RunbookError, job_status, watch_job
from runbook_core.ledger import actions
from runbook_core.watch.acks import ack_test_alert
from tests.support.world import Killed

BY = {"who": "on-call", "why": "mended"}


def texts(world):
    return watch_job("usage", world.ledger).alerts


@pytest.mark.parametrize("count", [0, 200])
def test_a_green_run_below_the_floor_alerts(world, tick, count):
    book = world.job(expect=380, allow_empty=True)
    world.count_items(count)
    assert world.night(book).ok
    assert tick() == ["usage: low count"]
    assert f"Only {count} items done for 2026-03-01, and at least 380" in job_status("usage", world.ledger).low_count
    assert tick(hours=1) == []
    world.count_items(380)
    world.run(book, date="2026-03-01")
    assert tick() == ["Resolved: usage: low count"]


def test_a_low_date_between_two_ticks_is_told_once(world, tick):
    world.night(book := world.job(expect=10))
    assert tick() == []
    for count in (2, 10):
        world.count_items(count)
        world.night(book)
    assert tick() == ["usage: low count on an earlier date"]
    assert tick() == []


def test_a_queue_counts_all_of_a_dates_runs(world, tick):
    world.night(book := world.job(queue=True, expect=10))
    assert world.run(book).status == "not_due"
    assert tick() == []
    world.count_items(13)
    world.night(book)
    assert tick() == ["usage: low count"]


def test_aborts_in_a_row_are_one_incident(world, tick):
    world.night(book := world.job(schedule=None))
    world.break_items(*world.ids)
    world.night(book)
    assert tick() == ["usage: a run aborted"]
    world.run(book)
    assert tick() == []
    world.heal()
    world.run(book)
    assert tick() == ["Resolved: usage: a run aborted"]
    world.break_items(*world.ids)
    world.night(book)
    assert tick() == ["usage: a run aborted"]


def test_a_crash_after_an_abort_is_told_since_its_fix_differs(world, tick):
    world.break_items(*world.ids)
    world.night(book := world.job(schedule=None))
    assert tick() == ["usage: a run aborted"]
    world.fault = lambda step, item, date: Killed()
    world.run(book)
    assert tick(minutes=5) == ["usage: a run crashed"]
    assert tick(minutes=5) == []


def test_an_abort_is_not_blamed_for_older_debt(world):
    world.break_items(3)
    world.night(book := world.job())
    book.dependency(lambda: False, name="warehouse")
    world.night(book)
    [text] = texts(world)
    assert "Nothing of its date was planned." in text
    assert "left owed" not in text


def test_a_failed_run_is_told_with_its_ids_and_its_error(world):
    world.break_items(2, 3, 5, 7, 9, 10, error=PermissionError("the bucket said 403"))
    report = world.night(world.job())
    [text] = texts(world)
    assert text.startswith("usage: a run failed")
    for part in (report.run_id, "owed: 2, 3, 5, 7, 9, 10", "PermissionError: the bucket said 403", "Fix: runbook run "):
        assert part in text


def test_an_abort_that_was_mended_between_two_ticks_is_still_told(world, tick):
    world.night(book := world.job())
    assert tick() == []
    world.break_items(*world.ids)
    world.night(book)
    world.heal()
    world.run(book)
    assert tick() == ["usage: a run aborted, and a later one worked"]
    assert tick() == []
    assert texts(world) == [], "a new route isn't told of what was over before it began"


def test_each_new_quarantine_alerts_and_more_dates_of_one_do_not(world, tick):
    book = world.job(escalate_after=99, remind_every="30d")
    world.break_items(3)
    world.nights(book, 3)
    assert tick() == ["usage: items in quarantine"]
    [text] = texts(world)
    assert "Fix: runbook release usage 3 --why" in text
    assert "runbook item usage 3 --ledger" in text
    world.break_items(3, 8)
    world.nights(book, 2)
    assert tick() == []
    world.night(book)
    assert tick() == ["usage: items in quarantine"]
    assert "New since the last alert: 8." in texts(world)[0]
    actions.release(world.ledger, "usage", "3", **BY)
    assert tick() == []
    actions.release(world.ledger, "usage", "8", **BY)
    assert tick() == ["Resolved: usage: items in quarantine"]


def test_aged_debt_is_escalated_once(any_world):
    world = any_world
    book = world.job(quarantine_after=99, attempts=1, maintenance_every=None)
    world.break_items(3)
    told = []
    for _ in range(8):
        world.night(book)
        told.append([text.partition("\n")[0] for text in texts(world)])
    assert told == [[], [], [], [], ["usage: aged debt"], [], [], []]
    status = job_status("usage", world.ledger)
    assert (status.debt, status.oldest_debt_age) == (8, 7)
    world.break_items(3, 9)
    world.nights(book, 5)
    [text] = texts(world)
    assert "runbook write-off usage 9 --date 2026-03-09" in text
    world.heal()
    world.night(book)
    assert texts(world)[0].startswith("Resolved: usage: aged debt")


def test_an_unknown_outcome_alerts_with_the_command_that_settles_it(world, tick):
    world.break_items(4, error=TimeoutError("no answer"))
    world.night(world.job(output={}))
    assert tick() == ["usage: outcome unknown"]
    assert "runbook resolve usage 4 --date 2026-03-01 --output export --delivered" in texts(world)[0]
    assert job_status("usage", world.ledger).unknown == 1
    actions.resolve(world.ledger, "usage", "4", delivered=True, **BY)
    assert tick() == ["Resolved: usage: outcome unknown"]
    assert job_status("usage", world.ledger).debt == 0


def test_several_unknown_outcomes_come_with_the_command_that_lists_them(world):
    world.break_items(4, 6, error=TimeoutError("no answer"))
    world.night(world.job(output={}))
    assert f"Or: runbook debt usage --ledger {world.ledger.url.database}\n" in texts(world)[0]


def test_a_suspension_alerts_until_a_person_resumes_the_job(world, tick):
    book = world.job(suspend_after=1, schedule=None)
    world.fault = lambda step, item, date: Killed()
    world.night(book)
    world.night(book)
    assert tick() == ["usage: a run crashed", "usage: suspended"]
    assert "Fix: runbook resume usage --why" in texts(world)[1]
    assert job_status("usage", world.ledger).recovery is None
    actions.resume(world.ledger, "usage", **BY)
    assert tick() == ["Resolved: usage: suspended"]


def test_the_test_alert_follows_maintenance_and_waits_for_a_person(world, hook):
    book = world.job(alerts=hook.url, maintenance_every=3)
    world.night(book)
    assert hook.titles() == []
    world.night(book)
    [(title, text)] = hook.take()
    assert title == "usage: test alert"
    assert "runbook ack usage" in text
    assert world.night(book).warnings == job_status("usage", world.ledger).problems == []
    assert "Nobody acknowledged" in world.night(book).warnings[0]
    assert [problem.kind for problem in job_status("usage", world.ledger).problems] == ["test alert"]
    ack_test_alert(world.ledger, "usage", **BY)
    assert world.night(book).warnings == job_status("usage", world.ledger).problems == []
    assert hook.titles() == []
    world.nights(book, 4)
    assert hook.titles() == ["usage: test alert"]


def test_a_test_alert_that_a_dead_route_swallows_is_overdue_all_the_same(world, hook):
    hook.status = 500
    reports = world.nights(world.job(alerts=hook.url, maintenance_every=2), 3)
    assert "Nobody acknowledged" in reports[-1].warnings[0]


def test_with_no_route_nobody_is_asked_for_an_acknowledgement(world, tick):
    world.night(world.job(maintenance_every=2))
    texts(world)
    with pytest.raises(RunbookError, match="No test alert"):
        ack_test_alert(world.ledger, "usage", **BY)
    assert tick() == ["usage: test alert"]
    world.clock.advance(timedelta(minutes=1))
    assert ack_test_alert(world.ledger, "usage", **BY).kind == "ack"
