"""A job's own heartbeat and alerts."""

import subprocess
import sys
import threading
from datetime import timedelta

import pytest

from runbook_core import Attempt, LedgerError
from runbook_core.ledger import leases
from runbook_core.watch import around_run


def test_a_run_pings_start_once_and_then_success_with_its_report(world, hook):
    world.break_items(3)
    report = world.night(world.job(heartbeat=hook.ping_url))
    assert (report.status, report.passes) == ("partial", 3)
    assert hook.posts[-1][1].startswith(report.headline())
    assert hook.pings() == ["start", "success"]


@pytest.mark.parametrize(("count", "constants"), [(0, {}), (5, {"expect": 10})])
def test_an_abort_or_a_low_count_pings_failure(world, hook, count, constants):
    world.count_items(count)
    world.night(world.job(heartbeat=f"{hook.ping_url}/?create=1", **constants))
    assert hook.pings() == ["start?create=1", "fail?create=1"]


def test_what_ends_no_silence_pings_no_success(world, hook):
    book = world.job(heartbeat=hook.ping_url)
    world.run(book, date="2026-02-01")
    world.run(book, mode="reconcile")
    assert hook.pings() == []
    with world.ledger.write() as tx:
        leases.take(tx, leases.lock(tx, "job:usage", 60), 1, "another-run", ttl=3600)
    assert world.run(book).status == "overlap"
    assert hook.pings() == ["start"]


def test_a_sharded_run_pings_as_one(world, hook):
    book, attempt = world.job(heartbeat=hook.ping_url, shards=2), Attempt(key="run", clock=world.clock)
    plan = book.plan_shards(attempt, world.ledger)
    for shard in range(plan.shards):
        book.run_shard(attempt, plan.run_id, shard, world.ledger)
    assert hook.pings() == ["start"]
    book.finish_shards(attempt, plan.run_id, world.ledger)
    assert hook.pings() == ["success"]


def test_a_cancelled_run_pings_failure_and_alerts(world, hook):
    told = []
    world.break_items(3, error=KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        world.night(world.job(heartbeat=hook.ping_url, alerts=told.append))
    assert hook.pings() == ["start", "fail"]
    assert "The run was cancelled" in told[0]


def test_an_unreachable_ledger_pings_failure_alerts_once_and_is_resolved(world, hook, tmp_path):
    told, ledger = [], tmp_path / "mount" / "ledger.db"
    book = world.job(heartbeat=hook.ping_url, alerts=told.append)
    for _ in range(2):
        with pytest.raises(LedgerError):
            book.run(ledger=ledger, clock=world.clock)
        assert hook.pings()[-1] == "fail"
    ledger.parent.mkdir()
    book.run(ledger=ledger)
    titles = [text.partition("\n")[0] for text in told]
    assert titles == ["The runbook ledger can't be used", "Resolved: The runbook ledger can't be used"]
    assert "there is no folder" in told[0]


@pytest.mark.parametrize("heartbeat", ["http://127.0.0.1:{}/ping", "file:///ping", "http://[/"])
def test_dead_or_bad_urls_cost_a_warning_and_nothing_else(world, closed_port, caplog, heartbeat):
    book = world.job(heartbeat=heartbeat.format(closed_port), alerts=["slak://x"])
    assert world.night(book).status == "success"
    assert "usage: the heartbeat's success ping failed" in caplog.text or "heartbeat URL can't be used" in caplog.text
    assert "does not accept this slak:// URL" in caplog.text


def test_a_route_that_hangs_does_not_hold_the_run_and_its_alert_is_not_lost(world, monkeypatch, caplog):
    entered, release, told = threading.Event(), threading.Event(), []

    def route(text):
        if entered.is_set():
            return told.append(text)
        entered.set()
        return release.wait()

    monkeypatch.setattr(around_run, "WAIT_SECONDS", 0.2)
    book = world.job(alerts=route, expect=99, grace="1d")
    assert world.night(book).status == "success"
    assert "not waiting more than 0.2 s" in caplog.text
    assert entered.wait(10)
    monkeypatch.undo()
    world.clock.advance(timedelta(minutes=5))
    world.run(book)
    release.set()
    assert [text.partition("\n")[0] for text in told] == ["usage: low count"]


def test_a_job_with_neither_loads_nothing_for_them(sqlite_url):
    code = (
        "import sys, runbook_core; job = runbook_core.Runbook('plain'); job.items(lambda: [1]);"
        "job.output(lambda: None, name='out', idempotent=True); print(job.run(ledger=sys.argv[1]).status,"
        "[name for name in sys.modules if name.startswith(('apprise', 'requests', 'runbook_core.watch'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", code, sqlite_url], text=True) == "success []\n"
