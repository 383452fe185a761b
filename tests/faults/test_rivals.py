"""Real processes that compete, freeze, or are told to stop."""

import os
import signal
import time
from collections import Counter
from functools import partial

import pytest

from runbook_core import load_report
from runbook_core.ledger import leases
from tests.support.crashes import Site, outcome, processes, report_to, start, until


def wait_at(key_prefix, reached, go_on, moment, key):
    if moment == "before" and key.startswith(key_prefix) and not reached.is_set():
        reached.set()
        go_on.wait(120)


def start_together(barrier, *arguments):
    barrier.wait(120)
    report_to(*arguments)


def test_of_sixteen_that_start_at_once_on_a_new_ledger_one_works(ledger_url, tmp_path):
    site, results, barrier = Site(tmp_path, ledger_url, shift=None), processes.Queue(), processes.Barrier(16)
    hold = partial(wait_at, "0|", processes.Event(), go_on := processes.Event())
    racers = [start(start_together, barrier, results, site, hold) for _ in range(16)]
    reports = [outcome(results) for _ in range(15)]
    go_on.set()
    reports.append(outcome(results))
    for racer in racers:
        racer.join()
    assert Counter(getattr(report, "status", report) for report in reports) == {"overlap": 15, "success": 1}
    assert all(reports[-1].run_id in report.cause for report in reports[:-1])
    assert set(site.effects().values()) == {1}


def freeze_after_fifth(moment, key):
    if moment == "after" and key.startswith("4|") and "|checked|" in key:
        os.kill(os.getpid(), signal.SIGSTOP)


def is_stopped(process):
    with open(f"/proc/{process.pid}/stat") as stat:
        return stat.read().rpartition(") ")[2].startswith("T")


def lease_has_lapsed(site):
    with site.ledger() as ledger, ledger.read() as tx:
        return not leases.find(tx, "job:appends").is_live(tx.now())


def test_a_holder_frozen_past_its_lease_starts_no_further_write(postgres_url, tmp_path):
    """On PostgreSQL, where even a freeze in the middle of a commit can't hold the others up."""
    constants = {"lease_ttl": 3, "attempts": 1}
    site, results = Site(tmp_path, postgres_url, constants=constants, shift=None), processes.Queue()
    frozen = start(report_to, results, site, freeze_after_fifth)
    until(lambda: is_stopped(frozen) and lease_has_lapsed(site))
    assert site.run().status == "reconcile_only"
    effects = site.effects()
    os.kill(frozen.pid, signal.SIGCONT)
    report = outcome(results)
    frozen.join()
    assert (report.status, site.effects()) == ("aborted", effects)
    tally = site.converge()
    assert (tally["duplicated"], tally["lost"]) == (0, 0)


def lock_and_freeze(site):
    with site.ledger().open(create=True) as ledger, ledger.write() as tx:
        leases.lock(tx, "job:appends", ttl=1)
        os.kill(os.getpid(), signal.SIGSTOP)


def test_a_holder_frozen_inside_a_transaction_does_not_block_postgresql_for_good(postgres_url, tmp_path):
    site = Site(tmp_path, postgres_url, shift=None)
    frozen = start(lock_and_freeze, site)
    until(lambda: is_stopped(frozen))
    assert site.run().status == "success"
    frozen.kill()


def slowly(moment, key):
    time.sleep(0.02)


def first_try(site, results):
    results.put(site.one_pass("engine-run", site.job(slowly)).model_dump_json())


def test_a_retry_beside_a_live_earlier_try_fences_it_and_doubles_nothing(ledger_url, tmp_path):
    site, results = Site(tmp_path, ledger_url, items=500, unchecked=False, shift=None), processes.Queue()
    earlier = start(first_try, site, results)
    until(site.effects)
    report = site.one_pass("engine-run")
    fenced = outcome(results)
    earlier.join()
    assert (report.status, report.passes, report.run_id) == ("success", 2, fenced.run_id)
    assert (fenced.status, "taken over" in fenced.cause) == ("aborted", True)
    assert (len(site.effects()), set(site.effects().values())) == (500, {1})


def outlast_the_lease(moment, key):
    if moment == "before" and key.startswith("0|"):
        time.sleep(4)


def test_the_lease_is_renewed_during_one_long_item(sqlite_url, tmp_path):
    site = Site(tmp_path, sqlite_url, unchecked=False, constants={"lease_ttl": 3}, shift=None)
    report = site.run(site.job(outlast_the_lease))
    assert (report.status, report.passes) == ("success", 1)


def hang_at_fifth(reached, moment, key):
    if moment == "before" and key.startswith("4|"):
        reached.set()
        time.sleep(120)


def run_as_a_program(site, hook):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    site.run(site.job(hook))


@pytest.mark.parametrize("workers", [1, 4])
@pytest.mark.parametrize(
    ("sent", "named", "code"), [(signal.SIGTERM, "SIGTERM", 143), (signal.SIGINT, "KeyboardInterrupt", 1)]
)
def test_a_signal_records_the_debt_and_releases_the_lease(sqlite_url, tmp_path, workers, sent, named, code):
    site = Site(tmp_path, sqlite_url, unchecked=False, constants={"workers": workers}, shift=None)
    process = start(run_as_a_program, site, partial(hang_at_fifth, reached := processes.Event()))
    assert reached.wait(60)
    os.kill(process.pid, sent)
    process.join(60)
    report = load_report("appends", ledger=sqlite_url)
    assert (process.exitcode, report.status, report.failures) == (code, "aborted", [])
    assert "4" in report.owed_ids()
    assert all(debt.reason == "connection lost" and named in debt.evidence for debt in report.debts)
    assert (site.run().status, set(site.effects().values())) == ("success", {1})
