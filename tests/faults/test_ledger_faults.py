"""Whatever befalls the ledger ends in a right report or a clear error, and the following runs converge."""

import resource
import shutil
import sqlite3
import subprocess
import threading
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest
import sqlalchemy as sa

from runbook_core import LedgerError
from runbook_core.ledger import database
from tests.support.crashes import ShiftedClock, Site, outcome, processes, report_to, start, until
from tests.support.postgres import Cluster, free_port


def at_item(number, action):
    done = []

    def hook(moment, key):
        if moment == "after" and key.startswith(f"{number}|") and not done:
            done.append(action())

    return hook


@pytest.fixture(scope="module")
def cluster():
    """One that may be stopped without disturbing other tests."""
    with Cluster() as cluster:
        yield cluster


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_postgresql_restarted_mid_run_costs_nothing(cluster, tmp_path, mode):
    site, restart = Site(tmp_path, cluster.new_database(), shift=None), threading.Timer(0.5, cluster.start)
    report = site.run(site.job(at_item(7, lambda: (cluster.stop(mode), restart.start()))))
    restart.join()
    assert (report.status, report.passes, len(site.effects()), +site.converge()) == ("success", 1, 40, {})


def test_postgresql_down_for_longer_than_the_lease_stops_the_run(cluster, tmp_path):
    site = Site(tmp_path, cluster.new_database(), constants={"lease_ttl": 2, "attempts": 1}, shift=None)
    try:
        report = site.run(site.job(at_item(7, cluster.stop)))
        with pytest.raises(LedgerError, match="is unavailable"):
            site.run()
    finally:
        cluster.start()
    assert (report.status, "is unavailable" in report.cause, len(site.effects())) == ("aborted", True, 15)
    tally = replace(site, shift=3600).converge()
    assert (tally["duplicated"], tally["lost"]) == (0, 0)


def run_until_the_disk_is_full(results, site):
    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, ((site.folder / "ledger.db-wal").stat().st_size, -1))

    report_to(results, site, at_item(7, fill))


def test_a_full_disk_stops_the_run_before_anything_goes_unrecorded(sqlite_url, tmp_path):
    site, results = Site(tmp_path, sqlite_url, constants={"lease_ttl": 2, "attempts": 1}), processes.Queue()
    start(run_until_the_disk_is_full, results, site).join()
    report = outcome(results)
    assert (report.status, "disk" in report.cause, len(site.effects())) == ("aborted", True, 15)
    tally = site.later().converge()
    assert (tally["duplicated"], tally["lost"]) == (0, 0)


def test_a_reader_never_blocks_a_run_and_a_writer_that_stays_is_named(sqlite_url, tmp_path, monkeypatch):
    site = Site(tmp_path, sqlite_url)
    site.run()
    site.at += timedelta(days=1)
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.2)
    with closing(sqlite3.connect(tmp_path / "ledger.db", isolation_level=None)) as other:
        other.execute("begin")
        other.execute("select * from runbook_items").fetchone()
        assert site.run().status == "success"
        other.executescript("begin immediate")
        site.at += timedelta(days=1)
        with pytest.raises(LedgerError, match="database is locked"):
            site.run()
    assert (+site.converge(), len(site.effects())) == ({}, 120)


@pytest.mark.parametrize(("seconds", "word"), [(600, "ahead of"), (-600, "behind")])
def test_a_worker_whose_clock_is_off_writes_nothing(postgres_url, tmp_path, seconds, word):
    site = Site(tmp_path, postgres_url, shift=None)
    report = site.job().run(site.at, ledger=postgres_url, clock=ShiftedClock(seconds))
    assert (report.status, report.passes, site.effects()) == ("aborted", 1, {})
    assert f"600 s {word} the ledger's" in report.cause
    assert (+site.converge(), len(site.effects())) == ({}, 40)


def delete_ledger(folder):
    for file in folder.glob("ledger.db*"):
        file.unlink()


@pytest.mark.parametrize("when", ["between runs", "mid-run"])
def test_a_deleted_ledger_is_rebuilt_from_the_target(sqlite_url, tmp_path, when):
    site = Site(tmp_path, sqlite_url, unchecked=False, constants={"lease_ttl": 2, "attempts": 1})
    site.run(site.job(at_item(7, lambda: delete_ledger(tmp_path))) if when == "mid-run" else None)
    delete_ledger(tmp_path)
    written = len(site.effects())
    report = site.run()
    assert (report.status, len(report.repairs), +site.converge()) == ("success", written, {})
    assert report.repairs[0].before == "not in the ledger"


def test_a_ledger_restored_from_yesterday_catches_up_without_a_second_delivery(sqlite_url, tmp_path):
    site = Site(tmp_path, sqlite_url, unchecked=False)
    site.run()
    shutil.copy(tmp_path / "ledger.db", tmp_path / "backup")
    site.at += timedelta(days=1)
    site.run()
    shutil.copy(tmp_path / "backup", tmp_path / "ledger.db")
    site.at += timedelta(days=1)
    report = site.run()
    assert (report.status, len(report.repairs), len(site.effects()), +site.converge()) == ("success", 20, 60, {})


@pytest.fixture
def pooled_url(postgres, postgres_url):
    """Through PgBouncer in transaction mode, where consecutive transactions land on different connections."""
    url, port = sa.make_url(postgres_url), free_port()
    (settings := postgres.folder / f"pgbouncer-{port}.ini").write_text(
        f"[databases]\n{url.database} = host=127.0.0.1 port={url.port} user=postgres\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        "pool_mode = transaction\nserver_round_robin = 1\nmin_pool_size = 3\n"
    )
    program = shutil.which("pgbouncer") or "/usr/sbin/pgbouncer"
    with subprocess.Popen([program, settings], stderr=subprocess.PIPE, text=True, **postgres.account) as pooler:
        until(lambda: "process up" in pooler.stderr.readline())
        threading.Thread(target=pooler.stderr.read, daemon=True).start()
        yield f"postgres://postgres@127.0.0.1:{port}/{url.database}"
        pooler.kill()


def test_a_transaction_pooler_just_works(pooled_url, tmp_path):
    site = Site(tmp_path, pooled_url, constants={"workers": 4}, shift=None)
    for _ in range(3):
        assert site.run().status == "success"
        site.at += timedelta(days=1)
    assert (len(site.effects()), set(site.effects().values())) == (120, {1})
