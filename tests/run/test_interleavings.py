"""Cancellations, people and threads that arrive at the worst moment."""

import asyncio
import sqlite3
import sys
import threading
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from runbook_core import AbandonItem, Item, NotDelivered, Runbook
from runbook_core.ledger import actions, jobs
from runbook_core.report.build import find_report
from tests.support.world import World


def test_ctrl_c_at_any_line_after_an_unchecked_send_never_sends_it_again(tmp_path):
    def interrupted_at(line):
        sent, seen = Counter(), []

        def trace(frame, event, _):
            if not frame.f_code.co_filename.endswith(("run/work.py", "run/incidents.py", "run/results.py")):
                return None
            place = frame.f_code.co_name, frame.f_lineno
            if event == "line" and sent and place not in seen:
                seen.append(place)
                if place == line:
                    raise KeyboardInterrupt
            return trace

        book = Runbook("mail")
        book.items(lambda: [1, 2])

        @book.output
        def mail(item):
            sent[item.id] += 1
            if item.id == "2":
                raise TimeoutError
            return "message-1"

        with World(f"sqlite:///{tmp_path}/{line and line[0]}-{line and line[1]}.db") as world:
            sys.settrace(trace)
            try:
                world.run(book)
            except KeyboardInterrupt:
                sys.settrace(None)
                world.run(book)
            finally:
                sys.settrace(None)
        assert set(sent.values()) == {1}, line
        return seen

    lines = [
        line
        for line in interrupted_at(None)
        if line[0] in ("_succeeded", "_keep", "_failed", "_note", "record_incident")
    ]
    assert len(lines) > 20
    for line in lines[::2]:
        interrupted_at(line)


def test_an_action_that_waited_for_a_pass_takes_only_what_the_person_saw(world):
    book = world.job(output={})
    world.break_items(1, error=TimeoutError())
    world.night(book)

    def fault(step, item, date):
        if item == "1":
            actions.resolve(world.ledger, "usage", "1", delivered=True, who="on-call", why="found it")
            return TimeoutError()
        return None

    world.fault = fault
    assert [(blocker.item, blocker.business_date) for blocker in world.night(book).blockers] == [("1", "2026-03-02")]


def test_what_is_written_off_during_a_pass_is_not_retried(world):
    def fault(step, item, date):
        if item == "9":
            actions.write_off(world.ledger, "usage", "2", who="on-call", why="the account is closed")
        return OSError() if item == "2" else None

    world.fault = fault
    assert (world.night(world.job()).status, world.tried().count("2")) == ("success", 1)


def test_writing_off_one_output_of_a_queued_item_casts_no_doubt_and_lasts(world):
    book = world.job(queue=True, budget=3, follow_up=True)
    world.night(book)
    actions.write_off(world.ledger, "usage", "10", output="write_back", who="on-call", why="not wanted")
    assert [report.status for report in world.nights(book, 3)] == ["partial", "partial", "success"]
    assert len(world.store) == 19


def test_a_queues_list_from_upstream_is_never_dropped_as_an_overlap(world):
    book = Runbook("mail", turn_wait=5)
    book.items_from_upstream(queue=True)
    book.output(world.step("export"), idempotent=True)
    world.break_items("a")
    world.one_pass(book, items=["a"], last=False)
    assert world.run(book, items=["x", "y"]).status == "aborted"


def test_a_mended_step_runs_once_for_each_item_on_many_threads(world):
    world.count_items(40)
    book = world.job(output={}, workers=8, attempts=1)
    book.output(world.step("summary"), existing=lambda keys: [key for key in keys if key in world.store])
    world.break_items(*world.ids, error=NotDelivered("down"))
    assert world.night(book).status == "aborted"
    world.fault = lambda step, *_: threading.Event().wait(0.02 * (step == "export")) or None
    assert (world.night(book).status, len(world.store), world.doubled()) == ("success", 160, [])


def test_one_bad_date_does_not_keep_a_follow_up_broken_for_the_others(world):
    world.count_items(60)
    world.fault = lambda step, item, date: (
        ValueError("bad data") if (step, date) == ("write_back", "2026-03-01") else None
    )
    reports = world.nights(world.job(follow_up=True), 4)
    assert all({debt.business_date for debt in report.debts} == {"2026-03-01"} for report in reports)


def test_pieces_done_by_hand_use_up_no_probe(world):
    world.count_items(30)
    book = world.job()
    book.follow_up(world.step("link"), exists=lambda key: key in world.store)
    world.break_items(*world.ids, step="link")
    world.nights(book, 2)
    world.heal()
    world.store |= {f"{item}|2026-03-0{day}|link|v1": "by hand" for item in world.ids for day in (1, 2)}
    assert world.run(book).status == "success"
    assert world.night(book).status == "success"


def test_an_item_that_was_interrupted_once_is_not_starved_by_a_time_budget(world):
    book = world.job(time_budget=35)
    world.break_items(1, error=KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        world.night(book)
    world.fault = lambda *_: world.clock.sleep(10)
    world.night(book)
    assert "1|2026-03-01|export|v1" in world.store


def test_an_abandoned_item_stays_abandoned_when_another_is_retried(world):
    book = world.job()
    book.output(world.step("summary"), idempotent=True)
    world.fault = lambda step, item, _: AbandonItem("closed") if item == "2" else OSError() if item == "3" else None
    assert (world.night(book).passes, "2" in world.tried("summary")) == (3, False)


def test_an_item_that_fails_every_night_is_quarantined_where_old_dates_are_superseded(world):
    world.break_items(2)
    assert [report.counts.quarantined for report in world.nights(world.job(supersede=True), 4)] == [0, 0, 1, 1]


def test_a_resource_that_a_timed_out_call_held_is_still_closed_and_commits(world, tmp_path):
    world.count_items(3)
    book, go_on = world.job(item_timeout=0.5, output={"idempotent": True}), threading.Event()
    sqlite3.connect(tmp_path / "rows.db").execute("create table rows (item)")

    @book.resource
    def database():
        with sqlite3.connect(tmp_path / "rows.db", timeout=30) as connection:
            yield connection

    @book.follow_up(idempotent=True)
    def insert(item, database):
        if item.id == "2":
            go_on.wait(30)
        else:
            database.execute("insert into rows values (?)", (item.id,))

    world.fault = lambda step, item, _: go_on.set() if item == "3" else None
    assert world.night(book).warnings == []
    assert sqlite3.connect(tmp_path / "rows.db").execute("select * from rows").fetchall() == [("1",), ("3",)]


def test_an_async_check_may_read_the_data_of_an_async_listing(world):
    book = Runbook("usage", schedule="0 2 * * *")

    @book.items
    async def accounts():
        yield Item("1", data="bucket")

    async def exists(item, key):
        return item.data == "bucket" and key in world.store

    book.output(world.step("export"), exists=exists)
    assert [report.status for report in world.nights(book, 2)] == ["success", "success"]


def test_any_awaitable_is_awaited_and_an_exit_inside_one_gets_through(world):
    class Request:
        def __await__(self):
            yield from asyncio.sleep(0).__await__()
            sys.exit(3)

    book = Runbook("usage")
    book.items(lambda: [1])
    book.output(Request, name="export", idempotent=True)
    with pytest.raises(SystemExit, match="3"):
        world.run(book)


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ({"exists": lambda key: sqlite3.connect(":memory:").execute("select 1 where 0")}, "returned a Cursor"),
        ({"exists": lambda key: (0,)}, "returned a tuple"),
        ({"exists": lambda key: [(0,)]}, "returned a list"),
        ({"exists": lambda key: Path(key).exists}, "returned a method"),
        ({"existing": lambda keys: {key: {}.get(key) for key in keys}}, "maps a key to None"),
        ({"existing": lambda keys: dict.fromkeys(keys, 0)}, "maps a key to 0"),
        ({"target": SimpleNamespace(existing=lambda pieces: {p.key: None for p in pieces}, write=print)}, "to None"),
        ({"existing": lambda keys: [(key,) for key in keys]}, "the keys themselves"),
    ],
)
def test_a_check_whose_answer_would_be_misread_is_refused(world, check, message):
    report = world.night(world.job(output=check))
    assert (report.status, report.counts.done, world.calls) == ("aborted", 0, [])
    assert message in report.cause


def test_a_coroutine_that_something_cancels_has_failed_and_one_that_times_out_is_cancelled(world):
    book, cancelled = Runbook("usage", item_timeout=0.5, attempts=1), threading.Event()
    book.items(lambda: [1, 2, 3])

    @book.output(idempotent=True)
    async def export(item):
        if item.id == "1":
            raise asyncio.CancelledError
        if item.id == "3":
            assert await asyncio.to_thread(cancelled.wait, 30)
            return
        try:
            await asyncio.sleep(30)
        finally:
            cancelled.set()

    assert world.run(book).owed_ids() == ["1", "2"]


def test_a_coroutine_that_ended_in_time_counts_even_if_another_then_blocks_the_loop(world):
    book = Runbook("usage", workers=8, item_timeout=2, attempts=1)
    book.items(lambda: range(8))
    arrived, everyone, followed, all_followed = [], asyncio.Event(), [], threading.Event()

    @book.output
    async def send(item):
        arrived.append(item)
        if len(arrived) < 8:
            await everyone.wait()
        else:
            everyone.set()
            await asyncio.sleep(0)
            all_followed.wait(10)

    @book.follow_up(idempotent=True)
    def follow(item):
        followed.append(item)
        if len(followed) == 7:
            all_followed.set()

    assert set(world.night(book).done_ids()) >= {item.id for item in arrived[:7]}


@pytest.mark.parametrize("workers", [1, 4])
def test_an_exit_in_a_coroutines_own_task_ends_the_run_with_its_debt_recorded(world, workers):
    book = Runbook("usage", workers=workers)
    book.items(lambda: range(10))

    async def leave():
        raise SystemExit(2)

    @book.output(idempotent=True)
    async def export():
        await asyncio.gather(leave())

    with pytest.raises(SystemExit):
        world.night(book)
    with world.ledger.read() as tx:
        assert find_report(tx, jobs.named(tx, "usage")).counts.owed == 10


def test_a_bulk_check_may_answer_true_or_false_for_each_key(world):
    world.store["3|2026-03-01|export|v1"] = "there already"
    report = world.night(world.job(output={"existing": lambda keys: {key: key in world.store for key in keys}}))
    assert (report.counts.done, len(world.store), "3" in world.tried()) == (10, 10, False)


def test_a_check_may_read_an_items_data_in_a_task_group(world):
    book = Runbook("usage", schedule="0 2 * * *")
    book.items(lambda: [Item(number, data="bucket") for number in range(3)])

    async def head(item, key):
        return item.data == "bucket" and key in world.store

    async def exists(item, key):
        async with asyncio.TaskGroup() as group:
            answer = group.create_task(head(item, key))
        return answer.result()

    book.output(world.step("export"), exists=exists)
    assert [report.status for report in world.nights(book, 3)] == ["success"] * 3


def test_a_classifier_may_read_an_items_data_in_a_reconcile_only_run(world):
    book, seen, denied = Runbook("usage", schedule="0 2 * * *"), [], set()
    book.items(lambda: [Item(number, data=f"bucket {number}") for number in range(4)])

    def exists(item, key):
        if item.id in denied:
            raise PermissionError("denied")
        return key in world.store

    book.output(world.step("export"), exists=exists)
    book.classify(lambda error, item: seen.append(item.data))
    world.night(book)
    denied.add("2")
    report = world.run(book, mode="reconcile")
    assert (report.status, seen, report.violations) == ("reconcile_only", ["bucket 2"], [])


def test_a_targets_own_kind_of_location_reaches_later_steps(world):
    target, seen = SimpleNamespace(existing=lambda pieces: {p.key: 4711 for p in pieces}, write=print), set()
    book = world.job(output={"target": target})
    book.follow_up(lambda results: seen.add(results["export"]), name="link", idempotent=True)
    assert (world.night(book).status, seen) == ("success", {4711})
