import sqlite3
import subprocess
import sys
import threading
from collections import Counter, deque
from contextlib import closing
from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest

from examples.api_sync.utility import Handler, api_server
from runbook_core import DefinitionError, Files, Runbook, RunbookError, Table
from runbook_core.testing import Rehearsal


def job_of(count=3, *, checked=True, **options):
    job = Runbook("usage", **{"schedule": "0 2 * * *", **options})
    job.items(lambda: range(1, count + 1))
    exists = (lambda key, store: key in store) if checked else None
    job.output(lambda key, store: store.update([key]), name="export", exists=exists)
    return job


@pytest.fixture
def store():
    return Counter()


def rehearse(job, store, **options):
    return Rehearsal(job, resources={"store": store}, **options)


@pytest.mark.parametrize(
    ("options", "date", "labels"),
    [
        ({}, None, ["2026-01-05", "2026-01-06"]),
        ({"timezone": "Europe/Berlin"}, "2026-03-28", ["2026-03-28", "2026-03-29"]),
        ({"schedule": "5 * * * *", "period": "hour"}, "2026-03-01T23:00Z", ["2026-03-01T23:00Z", "2026-03-02T00:00Z"]),
        ({"schedule": None}, "2026-02-28", ["2026-02-28", "2026-03-01"]),
        ({"schedule": None, "period": "month"}, "2026-01-01", ["2026-01-01", "2026-02-01"]),
    ],
)
def test_nights_follow_the_jobs_own_schedule(store, options, date, labels):
    with rehearse(job_of(1, **options), store, date=date) as rehearsal:
        assert [report.business_date for report in rehearsal.nights(2)] == labels
    assert list(store) == [f"1|{label}|export|v1" for label in labels]


def test_a_triggered_queue_delivers_each_item_once_ever():
    job, waiting = Runbook("mail"), ["a"]
    job.queue(lambda: waiting)
    job.output(lambda item, /: None, name="send")
    with Rehearsal(job) as rehearsal:
        rehearsal.night()
        waiting.append("b")
        rehearsal.night()
        assert rehearsal.calls == [("send", "b", "-")]


def test_a_list_from_upstream_serves_each_night():
    job = Runbook("handed")
    job.items_from_upstream()
    job.output(lambda: None, name="export", idempotent=True)
    with Rehearsal(job, items=iter("ab")) as rehearsal:
        assert [report.done_ids() for report in rehearsal.nights(2)] == [["a", "b"]] * 2


def test_a_missed_night_is_alerted_and_then_caught_up(store):
    with rehearse(job_of(1), store) as rehearsal:
        rehearsal.night()
        assert not rehearsal.alerts
        rehearsal.miss()
        assert len(rehearsal.alerts) == 1
        rehearsal.night()
        assert [call.date for call in rehearsal.calls] == ["2026-01-06", "2026-01-07"]


def test_a_fault_keeps_to_its_item_its_date_and_its_number_of_times(store):
    with rehearse(job_of(retry_delay=3000), store) as rehearsal:
        rehearsal.fail("export", item=2, date="2026-01-06", times=2, error=TimeoutError)
        first, second = rehearsal.nights(2)
        assert (first.passes, second.passes, second.status) == (1, 3, "success")
        assert [call.item for call in rehearsal.calls] == ["1", "2", "3", "2", "2"]


def test_an_outage_fails_everything_from_its_item_on_until_it_is_healed(store):
    job = job_of(5)
    job.dependency(lambda: True, name="database")
    with rehearse(job, store) as rehearsal:
        rehearsal.outage(from_item=3)
        report = rehearsal.night()
        assert (report.status, report.owed_ids()) == ("aborted", ["3", "4", "5"])
        rehearsal.heal()
        assert rehearsal.rerun().counts.done == 5


def test_debt_can_be_written_off(store):
    with rehearse(job_of(), store) as rehearsal:
        rehearsal.fail("export", item=2)
        assert rehearsal.night().debts
        rehearsal.write_off(2)
        assert not rehearsal.rerun().debts


@pytest.mark.parametrize("workers", [1, 3])
def test_a_crash_is_reconciled_and_repaid_with_nothing_doubled(store, workers):
    with rehearse(job_of(6, workers=workers), store) as rehearsal:
        rehearsal.crash("export", item=2)
        assert "2|2026-01-05|export|v1" in store
        assert ("export", "2", "2026-01-05") in rehearsal.calls
        reconciled = rehearsal.rerun()
        assert reconciled.status == "reconcile_only"
        assert "2" in [repair.item for repair in reconciled.repairs]
        assert rehearsal.rerun().counts.done == 6
    assert list(store.values()) == [1] * 6


def test_a_crash_in_an_unchecked_step_waits_to_be_resolved(store):
    with rehearse(job_of(checked=False), store) as rehearsal:
        rehearsal.crash("export", item=2)
        assert [(blocker.kind, blocker.item) for blocker in rehearsal.rerun().blockers] == [("outcome unknown", "2")]
        rehearsal.resolve(2, delivered=True)
        assert rehearsal.rerun().counts.done == 3
    assert list(store.values()) == [1] * 3


def test_a_job_that_doubt_has_suspended_can_be_resumed(store):
    with rehearse(job_of(suspend_after=1), store) as rehearsal:
        rehearsal.crash("export")
        rehearsal.rerun()
        assert rehearsal.rerun().status == "suspended"
        rehearsal.resume()
        assert rehearsal.rerun().status == "success"


@dataclass(slots=True)
class Ticket:
    notes: deque = field(default_factory=deque)
    state: str = "open"


def test_every_part_of_a_fake_outlives_a_crash_in_place():
    ticket, sent = Ticket(), []
    desk = SimpleNamespace(tickets=(ticket,), lock=threading.Lock(), seen=set())
    job = Runbook("desk")
    job.items(lambda: ["a"])

    @job.output(idempotent=True)
    def close(desk, send):
        desk.tickets[0].notes.append("closing")
        desk.tickets[0].state, desk.last = "closed", desk.tickets[0]
        desk.seen.add("a")
        send(Ticket())

    with Rehearsal(job, resources={"desk": desk, "send": sent.append}) as rehearsal:
        rehearsal.crash("close")
    assert (ticket, desk.seen, sent) == (Ticket(deque(["closing"]), "closed"), {"a"}, [Ticket()])
    assert desk.last is ticket


def test_a_crash_refuses_what_it_could_not_treat_faithfully():
    job = Runbook("usage")
    job.items(lambda: [1])
    job.output(lambda client: client.append(threading.Lock()), name="export")
    with closing(sqlite3.connect(":memory:")) as connection:
        for client, cause in (([connection], "holds an open sqlite3.Connection"), ([], "can't outlive a crash")):
            with Rehearsal(job, resources={"client": client}) as rehearsal, pytest.raises(RunbookError, match=cause):
                rehearsal.crash("export")


def test_no_alert_or_heartbeat_leaves_a_rehearsal(store, monkeypatch):
    heard = []
    for method in ("do_GET", "do_POST"):
        monkeypatch.setattr(Handler, method, lambda self: (heard.append(self.path), self.answer(200, "")), False)
    with api_server() as server:
        job = job_of(alerts=heard.append, heartbeat=server.url, expect=10)
        with rehearse(job, store) as rehearsal:
            rehearsal.night()
            rehearsal.miss()
            assert rehearsal.alerts
            assert not heard
        job.run(resources={"store": store})
    assert len(heard) > 1, "a real run does reach them"


def test_a_scratch_folder_stands_in_for_files_unless_another_is_given(tmp_path):
    job = Runbook("usage")
    job.items(lambda: ["a"])
    job.output(lambda: "text", name="export", target=Files(tmp_path / "real", path="{item}/{period}.csv"))
    with Rehearsal(job) as rehearsal:
        rehearsal.crash("export")
        assert (rehearsal.files / "export/a/2026-01-05.csv").read_text() == "text"
    with Rehearsal(job, targets={"export": Files(tmp_path / "chosen")}) as chosen:
        chosen.night()
    assert [path.name for path in tmp_path.iterdir()] == ["chosen"]
    assert not rehearsal.files.parent.exists()


def test_any_other_target_must_be_supplied(sqlite_url):
    job = Runbook("usage")
    job.items(lambda: ["a"])
    job.output(list, name="export", target=Table(sqlite_url, "usage"))
    with pytest.raises(DefinitionError, match=r"writes to a real Table. Supply a scratch one with targets=\{'export'"):
        Rehearsal(job)
    with pytest.raises(DefinitionError, match="Did you mean 'export'"):
        Rehearsal(job, targets={"exports": Table(sqlite_url, "usage")})


def test_the_jobs_own_resource_is_opened_only_when_it_is_asked_for():
    job, used = Runbook("usage"), []
    job.items(lambda: ["a"])
    address = job.resource(lambda: "production", name="address")
    job.resource(lambda address: f"client of {address}", name="client")
    job.output(lambda client: used.append(client), name="export")

    with pytest.raises(DefinitionError, match="opens 'address' by itself"):
        Rehearsal(job)
    for resources in ({"address": "scratch"}, {"client": "fake"}, {"address": address}):
        with Rehearsal(job, resources=resources) as rehearsal:
            rehearsal.night()
    assert used == ["client of scratch", "fake", "client of production"]


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda r: r.fail("exprot"), "Did you mean 'export'"),
        (lambda r: r.fail("<lambda>", item=1), "not called for an item"),
        (lambda r: r.fail("export", error="denied"), "must be an exception"),
        (lambda r: r.crash("export", item=99), "never completed for item '99'"),
        (lambda r: r.rerun(), "no night to run again"),
    ],
)
def test_a_mistake_is_named_instead_of_doing_nothing(store, mistake, cause):
    with rehearse(job_of(), store) as rehearsal, pytest.raises(RunbookError, match=cause):
        mistake(rehearsal)


def test_the_kit_needs_no_test_runner_and_no_engine():
    code = "import sys, runbook_core.testing; print({'pytest', 'dagster', 'airflow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
