"""An item's steps: how writes are protected, skips, resources, threads, coroutines and cancellation."""

import asyncio
import logging
import sqlite3
import threading
import unittest
from contextlib import contextmanager

import pytest

from runbook_core import (
    AbandonItem,
    Cancellation,
    CeilingReached,
    ConnectionLost,
    Files,
    Item,
    NeedsHuman,
    NotDelivered,
    Report,
    Runbook,
    claim,
    load_report,
)
from runbook_core.ledger import actions
from tests.support.world import Killed


def bare(world, **constants):
    book = Runbook("usage", schedule="0 2 * * *", **constants)
    book.items(lambda: world.ids)
    return book


class Shelf:
    """A target of a user's own."""

    def __init__(self, store, loses=()):
        self.store, self.loses, self.questions = store, loses, 0

    def existing(self, pieces):
        self.questions += 1
        return {piece.key: f"shelf/{piece.item}" for piece in pieces if piece.key in self.store}

    def write(self, piece, content):
        if piece.item not in self.loses:
            self.store[piece.key] = content
        return f"shelf/{piece.item}"


@pytest.mark.parametrize("check", ["exists", "existing", "target"])
def test_a_step_that_returns_without_producing_has_failed(world, check):
    book = bare(world)
    checks = {
        "exists": world.store.__contains__,
        "existing": lambda keys: (key for key in keys if key in world.store),
        "target": Shelf(world.store, loses={"3"}),
    }

    @book.output(**{check: checks[check]})
    def export(item, key):
        if item.id != "3" and check != "target":
            world.store[key] = 1
        return "content"

    book.follow_up(world.step("tell"), idempotent=True)
    report = world.night(book)
    assert (report.owed_ids(), sorted(world.tried("tell"))) == (["3"], sorted(set(world.ids) - {"3"}))
    assert "doesn't have its output" in report.failures[0].errors[0]


def test_a_target_is_asked_in_bulk_and_a_step_that_never_produces_is_found_out_at_once(world):
    world.count_items(3000)
    book = bare(world, attempts=1)
    book.output(lambda item, period: world.call("export", item, period), name="export", target=(shelf := Shelf({})))
    assert (world.night(book).counts.done, shelf.questions < 25) == (3000, True)
    shelf.loses = set(world.ids)
    assert (world.night(book).status, len(world.calls)) == ("aborted", 8)


def test_a_bulk_question_that_one_item_spoils_fails_that_item_alone(world):
    def existing(keys):
        if any(key.startswith("3|") for key in keys):
            raise PermissionError("denied")
        return world.store

    assert world.night(world.job(output={"existing": existing})).owed_ids() == ["3"]


def test_after_an_error_the_target_says_what_exists(world):
    book = bare(world)

    @book.output(exists=lambda key: key in world.store)
    def export(key):
        world.store[key] = 1
        raise TimeoutError("the answer was lost")

    assert (world.night(book).status, len(world.store)) == ("success", 10)


@pytest.mark.parametrize(
    "error", [TimeoutError("read timed out"), ConnectionLost(ConnectionResetError()), Killed()], ids=repr
)
def test_an_unchecked_piece_that_may_have_been_sent_is_never_repeated(any_world, error):
    world, book = any_world, any_world.job(queue=True, output={})
    world.break_items(3, error=error)
    world.night(book)
    world.heal()
    report = world.nights(book, 2)[-1]
    assert [(b.kind, b.item) for b in report.blockers] == [("outcome unknown", "3")]
    assert (report.debts[0].reason, len(world.store), world.doubled()) == ("outcome unknown", 9, [])
    actions.resolve(world.ledger, "usage", "3", delivered=False, who="on-call", why="not in the outbox")
    assert (world.night(book).status, world.tried()) == ("success", ["3"])


@pytest.mark.parametrize(
    "error", [NotDelivered("bounced"), ConnectionRefusedError(111, "refused"), AbandonItem("no")], ids=repr
)
def test_an_unchecked_piece_that_was_not_sent_is_tried_again(world, error):
    book = world.job(queue=True, output={})
    world.break_items(3, error=error)
    assert not world.night(book).blockers
    world.heal()
    assert (world.night(book).status, world.tried()) == ("success", ["3"])


def test_resolving_as_delivered_lets_the_follow_up_go_on(world):
    book, told = world.job(output={}), {}
    book.follow_up(lambda item, results: told.update({item.id: results["export"]}), name="tell", idempotent=True)
    world.break_items(3, error=TimeoutError())
    world.night(book)
    actions.resolve(world.ledger, "usage", "3", delivered=True, location="mail-77", who="on-call", why="found it")
    assert (world.run(book).status, world.calls, told["3"]) == ("success", [], "mail-77")
    assert told["4"] == "4|2026-03-01|export|v1"


def test_a_resource_that_fails_to_open_sent_nothing(world):
    book = bare(world)
    book.resource(lambda: 1 / 0, name="smtp")
    book.output(lambda smtp: None, name="mail")
    report = world.night(book)
    assert (report.status, report.blockers) == ("aborted", [])


def test_an_action_during_a_pass_is_applied_when_it_ends(world):
    book = world.job()
    world.break_items(4)
    world.nights(book, 3)
    taken = []

    def fault(step, item, date):
        if item == "1":
            taken.append(actions.release(world.ledger, "usage", "4", who="on-call", why="mended"))

    world.fault = fault
    assert (world.night(book).held, taken[0].applied) == ([], False)
    world.heal()
    assert (world.run(book).status, world.tried()) == ("success", ["4"] * 4)


def test_what_needs_a_person_is_named_stays_due_and_earns_no_strike(world):
    book = world.job()
    world.break_items(2, error=NeedsHuman("a bucket", owner="support", where="https://crm.example.com/accounts"))
    report = world.nights(book, 7)[-1]
    assert (report.failures, report.held, report.passes, len(report.blockers)) == ([], [], 1, 7)
    assert (report.blockers[0].what, report.blockers[0].owner, report.debts[0].skip.kind) == (
        "a bucket",
        "support",
        "needs human",
    )
    world.heal()
    assert world.night(book).status == "success"


def test_after_a_ceiling_the_step_resumes_where_it_said(world):
    world.count_items(2)
    book, resumed = bare(world), []

    @book.output
    def page(item, resume_from):
        resumed.extend([resume_from] * (item.id == "1"))
        if item.id == "1" and (done := (resume_from or {"row": 0})["row"] + 100) < 500:
            raise CeilingReached(limit=100, emitted=100, resume_from={"row": done})

    assert world.night(book).debts[0].reason == "ceiling reached"
    assert world.run(book).status == "success"
    assert resumed == [None, {"row": 100}, {"row": 200}, {"row": 300}, {"row": 400}]


@pytest.mark.parametrize(
    "excuse",
    [
        claim('{"kind": "next run"}'),
        NeedsHuman("a bucket"),
        unittest.SkipTest("low value"),
        CeilingReached("context budget", 3, 4),
    ],
    ids=repr,
)
def test_an_excuse_is_a_failed_attempt_and_a_violation_and_the_work_stays_due(world, excuse):
    book = world.job(output={})
    world.break_items(2, error=excuse)
    report = world.night(book)
    assert (report.failures[0].failure_class, report.violations[0].item, report.debts[0].held) == ("B", "2", False)


def test_resources_open_once_a_pass_when_needed_and_a_given_one_wins(world):
    book, log = bare(world), []

    @book.resource
    def warehouse(settings):
        log.append(f"open {settings}")
        yield "connection"
        log.append("close")

    @book.resource
    @contextmanager
    def outbox():
        yield []
        raise OSError("flush failed")

    book.resource(lambda: "own", name="settings")
    book.resource(lambda: log.append("unused"), name="unused")
    book.output(lambda warehouse, outbox: outbox.append(warehouse), name="export")
    report = world.night(book, resources={"settings": "given"})
    assert (log, report.counts.done) == (["open given", "close"], 10)
    assert "outbox failed to close: OSError: flush failed" in report.warnings[0]


def test_threads_work_side_by_side(any_world):
    world, together = any_world, threading.Barrier(8, timeout=30)
    world.count_items(64)
    world.fault = lambda step, item, _: (step == "export" and together.wait(), None)[1]
    report = world.night(world.job(workers=8, follow_up=True))
    assert (report.counts.done, len(world.store), world.doubled()) == (64, 128, [])


def test_threads_stop_at_an_outage_too(world):
    world.count_items(2000)
    world.break_items(*range(100, 2001), error=ConnectionError("no route"))
    report = world.night(world.job(workers=8, attempts=1))
    assert (report.status, report.counts.done) == ("aborted", 99)
    assert len(world.calls) < 99 + 60


def test_coroutines_share_one_loop_bounded_by_workers(world, tmp_path):
    book, loops, busy = Runbook("usage", workers=5), set(), []
    together = asyncio.Barrier(5)

    @book.resource
    async def client():
        loops.add(asyncio.get_running_loop())
        yield busy
        busy.append("closed")

    @book.items
    async def accounts():
        for number in range(20):
            yield number

    @book.gate
    async def sound(client):
        loops.add(asyncio.get_running_loop())
        await asyncio.wait_for(together.wait(), 30)

    @book.output(target=Files(tmp_path / "out"))
    async def export(item):
        yield f"{item.id}\n"

    assert (world.night(book).counts.done, len(loops), busy) == (20, 1, ["closed"])


@pytest.mark.parametrize("kind", ["thread", "coroutine"])
def test_a_call_that_outlives_the_time_out_is_abandoned_and_not_tried_again(world, kind):
    book, never, opened = bare(world, item_timeout=0.5), threading.Event(), []

    @book.resource
    def database():
        opened.append(connection := sqlite3.connect(":memory:"))
        return connection

    def blocks(item, period, database):
        database.execute("select 1")
        world.call("export", item, period)
        never.wait(30 * (item.id == "3"))

    async def awaits(item, period):
        world.call("export", item, period)
        await asyncio.sleep(30 * (item.id == "3"))

    book.output(blocks if kind == "thread" else awaits, idempotent=True)
    report = world.night(book)
    never.set()
    assert (report.owed_ids(), world.tried().count("3"), len(opened)) == (["3"], 1, 2 * (kind == "thread"))
    assert "more than 0.5 s" in report.failures[0].errors[0]


@pytest.mark.parametrize("workers", [1, 4])
def test_a_cancellation_records_the_debt_releases_the_lease_and_is_let_through(world, workers):
    book = world.job(workers=workers)
    world.break_items(4, error=KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        world.night(book)
    report = load_report("usage", ledger=world.ledger)
    assert (report.status, report.failures, {debt.reason for debt in report.debts}) == (
        "aborted",
        [],
        {"connection lost"},
    )
    assert "KeyboardInterrupt" in report.debts[0].evidence
    world.heal()
    assert (world.run(book).status, world.tried()[-1], world.doubled()) == ("success", "4", [])


def test_a_cancellation_that_a_step_swallows_still_stops_the_run(world):
    cancellation = Cancellation()
    world.fault = lambda step, item, _: cancellation.cancel(SystemExit()) if item == "4" else None
    with pytest.raises(SystemExit):
        world.night(world.job(output={}), cancellation=cancellation)
    report = load_report("usage", ledger=world.ledger)
    assert (report.counts.done, report.blockers) == (4, [])


def test_a_cancellation_between_passes_ends_the_waiting_run(world, monkeypatch):
    def interrupted(seconds):
        raise KeyboardInterrupt

    world.break_items(4)
    monkeypatch.setattr(world.clock, "sleep", interrupted)
    with pytest.raises(KeyboardInterrupt):
        world.night(world.job())
    assert load_report("usage", ledger=world.ledger).counts.skipped == 1


def test_secrets_reach_neither_ledger_nor_report_nor_log(world, tmp_path, caplog, monkeypatch):
    monkeypatch.setenv("CRM_API_TOKEN", "from-the-environment")
    caplog.set_level(logging.INFO)
    book = bare(world)

    @book.output(idempotent=True)
    def export(item):
        if item.id == "2":
            raise OSError("from-the-environment from-the-engine learned-later") from OSError(
                "postgres://u:in-a-url@db/x"
            )
        return "https://files.example.com/1?X-Amz-Signature=0123456789abcdef0123"

    report = world.night(book, secrets=["from-the-engine"], redact=lambda text: text.replace("learned-later", "***"))
    world.ledger.close()
    everything = f"{report} {report.model_dump_json()} {caplog.text} {(tmp_path / 'ledger.db').read_bytes()}"
    secrets = ("from-the-environment", "from-the-engine", "learned-later", "in-a-url", "0123456789abcdef")
    assert [secret for secret in secrets if secret in everything] == []
    assert caplog.messages[0].startswith(f"run {report.run_id}")


def test_a_later_run_never_hands_a_step_a_masked_or_cut_result(world):
    book, told = bare(world), {}
    results = {"1": "https://example.com/1?token=0123456789abcdef", "2": "x" * 3000, "3": {"rows": 5}}
    world.count_items(3)
    book.output(lambda item: results[item.id], name="export", idempotent=True)

    @book.follow_up(idempotent=True)
    def tell(item, period, results):
        told[item.id] = results["export"]
        if period.label == "2026-03-01" and world.clock.now().day == 2:
            raise OSError(item.id * 9 if item.id < "3" else "other")

    world.night(book)
    assert told == results
    told.clear()
    world.next_night()
    assert {blocker.item for blocker in world.run(book, date="2026-03-01").blockers} == {"1", "2"}
    assert told == {"3": {"rows": 5}}


AWKWARD = [
    "a|b",
    "../..",
    "..",
    "a/b",
    "nul\0",
    "\ud800",
    "\x1b[31m",
    "<b>x</b>",
    "名前",
    "a",
    "A",
    "%41",
    "'; --",
    '"',
    "a\\",
    " ",
    "e\u0301",
    "😀",
]


def test_awkward_ids_and_errors_survive_the_ledger_keys_and_paths(any_world, tmp_path):
    world, book, failing = any_world, Runbook("usage", attempts=1), set(AWKWARD[::2])
    book.items(lambda: [Item(awkward) for awkward in AWKWARD])

    @book.output(target=Files(tmp_path / "out" / "inner"))
    def export(item):
        if item.id in failing:
            raise AbandonItem(item.id)
        return ascii(item.id)

    book.follow_up(lambda item: item.id, name="echo", idempotent=True)
    report = world.night(book)
    assert (set(report.owed_ids()), {failure.item for failure in report.failures}) == (failing, failing)
    assert Report.from_json(report.model_dump_json()).model_dump() == report.model_dump()
    assert all(rendering.replace("\n", "").isprintable() for rendering in (str(report), report.to_markdown()))
    failing.clear()
    assert sorted(world.run(book).done_ids()) == sorted(AWKWARD)
    files = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert sorted(path.read_text() for path in files) == sorted(map(ascii, AWKWARD))
    assert all(path.is_relative_to(tmp_path / "out" / "inner") for path in files)
