"""What a run takes on, and in what order."""

import itertools
from datetime import UTC, date, datetime, timedelta

import pytest

from runbook_core import AbortRun, Item, NeedsHuman, Retry, Runbook
from runbook_core.ledger import actions


def dates(world):
    return [date for date, _ in itertools.groupby(call[2] for call in world.calls)]


def listing(world, function, **constants):
    book = Runbook("usage", schedule="0 2 * * *", **constants)
    book.items(function)
    book.output(world.step("export"), exists=lambda key: key in world.store)
    return book


def test_order_is_priority_then_id_as_people_count(world):
    world.ids = ["10", "b2", Item("99", priority=-1), "b10", 2, "007", "7", Item("1", priority=3), "B"]
    world.night(world.job())
    assert world.tried() == ["99", "2", "7", "007", "10", "B", "b2", "b10", "1"]


def test_keys_hold_the_business_date_and_the_outputs_version_but_not_the_runbooks(world):
    world.ids = ["a|b/../%", "A"]
    world.night(world.job(version=7))
    assert set(world.store) == {"a%7Cb%2F..%2F%25|2026-03-01|export|v1", "A|2026-03-01|export|v1"}
    assert world.run(world.job(version=8)).status == "not_due"
    world.run(world.job(output={"exists": lambda key: key in world.store, "version": 2}))
    assert "A|2026-03-01|export|v2" in world.store


def test_running_again_writes_only_what_came_late(any_world):
    world, book = any_world, any_world.job()
    world.night(book)
    again = world.run(book)
    assert (again.status, again.counts.done, world.calls) == ("not_due", 10, [])
    world.ids.append("11")
    assert (world.run(book).counts.done, world.tried()) == (11, ["11"])


def test_missed_nights_are_planned_oldest_first(any_world):
    world, book = any_world, any_world.job()
    world.night(book)
    world.next_night()
    world.next_night()
    report = world.night(book)
    assert dates(world) == ["2026-03-02", "2026-03-03", "2026-03-04"]
    assert [(line.business_date, line.delivered) for line in report.other_dates] == [
        ("2026-03-02", 10),
        ("2026-03-03", 10),
    ]


def test_nights_lost_to_a_failed_preflight_are_owed_from_the_very_first(world):
    book, up = world.job(), []
    book.dependency(lambda: bool(up), name="source")
    world.nights(book, 2)
    up.append(True)
    world.night(book)
    assert dates(world) == ["2026-03-01", "2026-03-02", "2026-03-03"]


def test_nights_past_the_catch_up_are_named_until_backfilled_or_written_off(world):
    book = world.job(catch_up=1)
    world.night(book)
    for _ in range(3):
        world.next_night()
    report = world.night(book)
    assert (report.status, dates(world)) == ("partial", ["2026-03-04", "2026-03-05"])
    assert "2 dates from 2026-03-02 to 2026-03-03" in report.blockers[0].what
    assert world.run(book, date="2 March 2026").status == "success"
    actions.write_off(world.ledger, "usage", date="2026-03-03", who="on-call", why="the source has no such day")
    assert world.night(book).status == "success"


def test_a_backfill_does_its_own_date_alone_and_moves_nothing(world):
    book = world.job()
    world.break_items(3)
    world.night(book)
    world.heal()
    report = world.run(book, date=date(2026, 2, 1))
    assert (report.status, dates(world)) == ("success", ["2026-02-01"])
    world.night(book)
    assert dates(world) == ["2026-03-01", "2026-03-02"]


def test_a_backfill_waits_its_turn(world):
    book = world.job(waiting_margin=0)
    world.break_items(3)
    assert isinstance(world.one_pass(book, last=False), Retry)
    assert world.run(book, date="2026-02-01").status == "reconcile_only"
    impatient = world.job(turn_wait=5)
    world.one_pass(impatient, key="another", last=False)
    assert "longer than turn_wait" in world.run(impatient, date="2026-02-01").cause


def test_jobs_that_share_a_lease_do_not_starve_each_other(world):
    early, late = (world.job(name, lease="warehouse", waiting_margin=60, output={"idempotent": True}) for name in "ab")
    statuses = []
    for night in range(3):
        world.next_night()
        world.break_items(3)
        world.one_pass(early, key=str(night), last=False)
        world.heal()
        statuses.append(world.run(late).status)
        world.one_pass(early, key=str(night), number=2)
    assert statuses == ["overlap", "success", "overlap"]


def test_a_job_that_is_not_due_never_touches_the_lease(world):
    done, busy = (world.job(name, lease="warehouse", output={"idempotent": True}) for name in "ab")
    world.night(done)
    world.break_items(3)
    world.one_pass(busy, last=False)
    assert world.run(done).status == "not_due"
    assert world.run(done, if_due=True).status == "not_due"


def test_if_due_runs_once_for_each_scheduled_time(world):
    book = world.job()
    world.break_items(3)
    assert world.night(book, if_due=True).status == "partial"
    assert (world.run(book, if_due=True).status, world.calls) == ("not_due", [])
    assert world.night(book, if_due=True).status == "partial"


def test_the_period_is_pinned_across_passes(world):
    book = world.job(schedule=None, waiting_margin=timedelta(days=2))
    world.break_items(3)
    waiting = world.one_pass(book, last=False)
    world.clock.advance(timedelta(days=1))
    world.heal()
    report = world.one_pass(book, number=2)
    assert (report.run_id, report.business_date, world.calls) == (
        waiting.run_id,
        "2026-03-01",
        [("export", "3", "2026-03-01")],
    )
    assert world.one_pass(book).run_id != report.run_id


def test_a_weekday_job_with_calendar_days_delivers_the_weekend(world):
    book = world.job(schedule="0 2 * * 1-5", period="day")
    world.run(book, at=datetime(2026, 2, 27, 2, tzinfo=UTC))
    world.run(book)
    assert dates(world) == ["2026-02-27", "2026-02-28", "2026-03-01"]


def test_what_is_over_the_budget_is_queued_and_goes_first_next_time(any_world):
    world, book = any_world, any_world.job(budget=7)
    first = world.night(book)
    assert (first.status, first.counts.done, first.counts.queued, first.debts) == ("partial", 7, 3, [])
    assert first.owed_ids() == ["8", "9", "10"]
    world.night(book)
    assert world.tried() == ["8", "9", "10", "1", "2", "3", "4"]


def test_the_budget_holds_across_passes_and_minor_debt_is_free(world):
    book = world.job(budget=4, follow_up=True)
    world.fault = lambda step, item, _: OSError() if (step, item) in (("export", "1"), ("write_back", "2")) else None
    assert world.night(book).counts.queued == 6
    world.heal()
    world.run(book)
    assert (world.tried(), world.tried("write_back")[:2]) == (["1", "5", "6", "7"], ["1", "2"])


def test_a_time_budget_queues_what_it_does_not_reach(world):
    world.fault = lambda *_: world.clock.sleep(10)
    report = world.night(world.job(time_budget=35))
    assert (report.counts.done, report.counts.queued, report.debts) == (4, 6, [])


def test_a_queue_delivers_each_item_once_ever_and_debt_first(any_world):
    world, book = any_world, any_world.job(queue=True, output={})
    world.break_items(9, error=NeedsHuman("an address", owner="support", where="the CRM"))
    assert world.night(book).counts.done == 9
    world.heal()
    world.ids += ["0"]
    report = world.night(book)
    assert (world.tried(), report.done_ids(), report.status) == (["9", "0"], ["0", "9"], "success")
    assert (world.night(book).status, world.doubled()) == ("not_due", [])
    assert "0|-|export|v1" in world.store


@pytest.mark.parametrize(("budget", "broken"), [(2, 2), (9, 14)], ids=["too few for a trial", "taken for an outage"])
def test_debt_that_keeps_failing_cannot_fill_a_queues_budget_for_ever(world, budget, broken):
    world.count_items(broken + 8)
    world.break_items(*range(1, broken + 1))
    world.nights(world.job(queue=True, budget=budget), 10)
    assert len(world.store) == 8


def test_repayment_lists_the_old_period_again_and_adds_no_item_to_it(world):
    data = {"1": "broken", "2": "fine"}
    book = Runbook("usage", schedule="0 2 * * *")
    book.items(lambda: [Item(key, data=value) for key, value in data.items()])
    book.gate(lambda item: item.data == "fine", name="sound")
    book.output(world.step("export"), idempotent=True)
    world.night(book)
    data.update({"1": "fine", "3": "fine"})
    world.night(book)
    assert [call[1:] for call in world.calls[:2]] == [("1", "2026-03-01"), ("1", "2026-03-02")]


def test_an_owed_item_that_is_no_longer_listed_goes_to_the_lookup_or_a_person(world):
    book = world.job()
    world.break_items(9, 10)
    world.night(book)
    world.heal()
    world.count_items(8)
    assert {(b.kind, b.item) for b in world.night(book).blockers} == {("unlisted item", "9"), ("unlisted item", "10")}
    book.lookup(lambda id, period: Item(id) if id == "9" else None)
    assert [debt.item for debt in world.night(book).debts] == ["10"]
    actions.write_off(world.ledger, "usage", "10", who="on-call", why="the account is closed")
    assert world.night(book).status == "success"


def test_a_list_from_upstream_serves_its_own_period_only(world):
    book = Runbook("usage", schedule="0 2 * * *")
    book.items_from_upstream()
    book.output(world.step("export"), idempotent=True)
    world.break_items(2)
    world.night(book, items=iter([1, 2, 3]))
    world.heal()
    world.next_night()
    report = world.night(book, items=[1, 2, 3])
    assert dates(world) == ["2026-03-03"]
    assert {(b.kind, b.business_date) for b in report.blockers} == {
        ("unlisted item", "2026-03-01"),
        ("missed dates", "2026-03-02"),
    }


def test_one_date_that_cannot_be_listed_does_not_stop_the_others(world):
    broken = {"2026-03-02"}
    book = listing(world, lambda period: [] if period.label in broken else world.ids)
    assert [report.status for report in world.nights(book, 3)] == ["success", "aborted", "partial"]
    broken.clear()
    assert world.night(book).status == "success"
    assert len(world.store) == 40


def test_a_newer_delivery_supersedes_older_debt_where_declared(world):
    book = world.job(supersede=True)
    world.break_items(3)
    world.night(book)
    world.next_night()
    world.heal()
    report = world.night(book)
    assert (report.status, report.debts, dates(world)) == ("success", [], ["2026-03-03"])


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        (list, "is empty"),
        (lambda: ["a", 7, "7"], "Two items have the id '7'"),
        (itertools.count, "more than 1,000 items"),
        (lambda: ["x" * 513], "too long"),
        (lambda: ["\ud800" * 300], "too long"),
        (lambda: [""], "empty id"),
        (lambda: [("a", 1)], "not tuple"),
        (lambda: "abc", "not a str"),
        (lambda: None, "not a NoneType"),
        (lambda: ["a", KeyError("id"), KeyError("id")], "2 entries"),
        (lambda: itertools.repeat(KeyError("id")), "More than 100"),
        (lambda: [Item("a", priority=None), Item("b")], "priorities"),
    ],
)
def test_a_bad_listing_aborts_by_name_and_is_not_retried(world, entries, message):
    report = world.night(listing(world, lambda: entries(), max_items=1000))
    assert (report.status, report.passes, world.calls) == ("aborted", 1, [])
    assert message in report.cause


def test_an_empty_listing_can_be_allowed(world):
    assert world.night(listing(world, list, allow_empty=True)).status == "success"


def test_debt_keeps_its_run_ages_once_a_period_and_is_escalated_past_three(world):
    book = world.job()
    world.break_items(1, error=AbortRun("wrong schema"))
    first = world.night(book)
    assert {debt.age for debt in world.run(book).debts} == {0}
    oldest = [
        next(d for d in report.debts if (d.item, d.business_date) == ("2", "2026-03-01"))
        for report in world.nights(book, 4)
    ]
    assert [(debt.age, debt.escalated) for debt in oldest] == [(1, False), (2, False), (3, False), (4, True)]
    assert {debt.incurred_by for debt in oldest} == {first.run_id}


def test_ids_are_never_capped_and_stay_as_they_were(world):
    world.count_items(2500)
    book = world.job()
    world.break_items(1200, error=AbortRun("stop"))
    report = world.night(book)
    world.heal()
    world.run(book)
    assert (report.done_ids(), report.owed_ids()) == (world.ids[:1199], world.ids[1199:])
    assert (len(report.debts), report.total("debts"), report.omitted["deliveries"]) == (1000, 1301, 199)


def test_an_entry_that_cannot_be_read_is_named_and_picked_up_once_it_is_mended(world):
    entries = ["1", ValueError("account 2 has no bucket"), "3"]
    book = listing(world, lambda: entries)
    report = world.night(book)
    assert (report.status, report.counts.done, report.failures[0].failure_class) == ("partial", 2, "B")
    assert report.failures[0].errors == ["Entry 2 of the listing: ValueError: account 2 has no bucket"]
    entries[1] = "2"
    assert (world.night(book).status, world.tried(), world.doubled()) == ("success", ["2", "1", "2", "3"], [])


@pytest.mark.parametrize("broken", [(), (1, 2)])
def test_a_budget_starves_no_item_where_old_dates_are_superseded(world, broken):
    world.break_items(*broken)
    book = world.job(supersede=True, budget=4, attempts=1)
    delivered = [item for report in world.nights(book, 6) for item in report.done_ids()]
    assert set(delivered) == set(world.ids) - set(map(str, broken))


@pytest.mark.parametrize("order", [("thumb", "pdf"), ("pdf", "thumb")])
def test_writing_off_a_required_output_ends_all_that_the_item_owes(world, order):
    book = Runbook("usage", schedule="0 2 * * *", attempts=1)
    book.items(lambda: world.ids)
    for name in order:
        book.output(world.step(name), idempotent=True, required=name == "pdf")
    world.fault = lambda step, item, date: ValueError("bad") if item == "3" else None
    world.night(book)
    actions.write_off(world.ledger, "usage", "3", output="pdf", who="on-call", why="the source is gone")
    world.heal()
    assert ((report := world.night(book)).status, report.debts) == ("success", [])


def test_a_budget_starves_no_superseded_item_whose_follow_up_is_quarantined(world):
    world.count_items(20)
    world.break_items(20, step="write_back")
    reports = world.nights(world.job(supersede=True, budget=10, follow_up=True), 14)
    assert reports[-1].held
    assert sum("20" in report.done_ids() for report in reports[-6:]) in range(2, 5)
