"""Shards on the CeleryExecutor, with two workers and PostgreSQL as the broker."""

import time

import pytest

from tests.airflow.deployment import until
from tests.airflow.jobs import Job

pytestmark = [pytest.mark.scheduler, pytest.mark.timeout(1200)]

WORKERS = ("worker-1", "worker-2")
LEASE_SECONDS = 5
STOP_SECONDS = 2


@pytest.fixture(scope="module", autouse=True)
def no_workers_afterwards(airflow):
    yield
    for worker in WORKERS:
        airflow.kill(worker)


def start_workers(airflow):
    for worker in WORKERS:
        airflow.start_worker(worker)


def four_busy_shards(job):
    """Their processes."""
    until(lambda: len({call.pid for call in job.stage.entries("calls")}) == 4, "all four shards to be at work")
    return {call.pid for call in job.stage.entries("calls")}


def test_shards_that_wait_in_the_queue_are_not_taken_for_a_crash(airflow):
    for worker in WORKERS:
        airflow.kill(worker)
    job = Job(airflow, "queued_shards")
    run = job.start()
    until(lambda: [ti["state"] for ti in run.instances("export_shard")] == ["queued"] * 4, "the shards to be queued")
    time.sleep(LEASE_SECONDS + 1)

    waiting, rival = job.status(), job.start()
    assert (bool(waiting.live_run), waiting.recovery) == (True, None)
    assert (rival.ended(), rival.task()["state"], job.reports(rival)[0].status) == ("success", "skipped", "overlap")

    start_workers(airflow)
    assert run.ended() == "success"
    assert [(report.run_id, report.status) for report in job.reports(run)] == [(waiting.live_run, "success")]
    job.assert_each_file_was_uploaded_once()


def test_an_abort_in_one_shard_stops_the_others(airflow):
    start_workers(airflow)
    job = Job(airflow, "aborted_shards", count=20_000)
    job.stage.set(slow="all", pause=0.05)
    run = job.start()
    job.stage.set(abort_in=min(four_busy_shards(job)))

    assert run.ended() == "failed"
    [aborted] = job.stage.entries("aborted")
    assert max(call.at for call in job.stage.entries("calls")) - aborted.at < STOP_SECONDS
    [report] = job.reports(run)
    assert (report.status, report.counts.done + report.counts.owed) == ("aborted", 20_000)
    assert "the warehouse is half migrated" in report.cause
    job.assert_each_file_was_uploaded_once(report.counts.done)


def test_the_shards_of_a_killed_worker_are_resumed(airflow):
    start_workers(airflow)
    job = Job(airflow, "killed_worker", count=2000)
    job.stage.set(slow="all", pause=0.5)
    run = job.start()
    assert sorted(map(airflow.worker_of, four_busy_shards(job))) == sorted(WORKERS * 2)
    until(lambda: len(job.stage.uploads()) > 20, "some uploads")
    # The stage's upload is two writes, and a kill between them would falsify its count.
    job.stage.set(hold=True)
    until(lambda: len(job.stage.entries("hung")) == 4, "all four shards to be inside a call")
    airflow.kill(WORKERS[0])
    job.stage.set(slow=None, hold=False, go=True)

    assert run.ended() == "success"
    assert sorted(ti["try_number"] for ti in run.instances("export_shard")) == [1, 1, 2, 2]
    assert [report.status for report in job.reports(run)] == ["success"]
    job.assert_each_file_was_uploaded_once(2000)


def test_a_shard_that_cannot_see_the_ledger_says_so(airflow):
    airflow.start_worker(WORKERS[1])
    job = Job(airflow, "split_ledger", count=8, ledger=airflow.home / "stage/ledger.db")
    run = job.start()

    assert run.ended() == "failed"
    assert {ti["state"] for ti in run.instances("export_shard")} == {"failed"}
    [report] = job.reports(run)
    assert f"Shard 0 can't see the ledger of run {report.run_id}" in run.logs("export_shard")
    assert (report.status, report.counts.owed, job.stage.noted("calls")) == ("aborted", 8, [])
