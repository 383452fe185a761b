"""Kills, clears and dates on a real scheduler. The scenarios run side by side, since each mostly waits."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from tests.airflow.deployment import until
from tests.airflow.jobs import Job

pytestmark = [pytest.mark.scheduler, pytest.mark.timeout(1200)]

STOP_SECONDS = 5
SCENARIOS = {}


def scenario(function):
    SCENARIOS[function.__name__] = function


def assert_stopped_at_200_with_its_debt(job, run, since=None):
    """`since` is by default the moment at which Airflow's signal reached the task."""
    report = until(lambda: job.reports(run), "the report of the stopped run")[0]
    assert (report.status, report.counts.done, report.counts.owed) == ("aborted", 199, 201)
    assert {debt.reason for debt in report.debts} == {"connection lost"}
    assert [failure for failure in report.failures if failure.item] == []
    assert report.finished_at.timestamp() - (since or job.stage.entries("woken")[0].at) < STOP_SECONDS


@scenario
def a_crash_on_the_last_try_is_reconciled_and_repaid_by_the_next_dag_run(airflow):
    job = Job(airflow, "killed_on_last_try")
    crashed, pid = job.start_and_hang_at(200)
    # Started while the lease is live, so that its sensor has to wait.
    following = job.start()
    following.reaches("up_for_reschedule", "reconcile")
    os.kill(pid, signal.SIGKILL)

    assert (crashed.ended(), following.ended()) == ("failed", "success")
    assert "reconcile_only" in following.logs("reconcile")
    assert (job.report().status, job.status().debt, job.stage.noted("told")) == ("success", 0, [[400, []]])
    job.assert_each_file_was_uploaded_once()
    [text] = until(lambda: job.stage.noted("notified"), "the Dag's failure callback")
    assert job.reports(crashed)[0].run_id in text


@scenario
def the_watchdog_recovers_a_crash_once(airflow):
    job = Job(airflow, "recovered")
    crashed, pid = job.start_and_hang_at(200)
    os.kill(pid, signal.SIGKILL)
    assert crashed.ended() == "failed"
    until(lambda: job.status().recovery, "the lease to lapse")

    for _ in range(3):
        assert airflow.trigger("runbook_watchdog").ended() == "success"
        assert {run.ended() for run in airflow.runs("recovered")[1:]} == {"success"}
    statuses = [report.status for run in airflow.runs("recovered") for report in job.reports(run)]
    assert statuses == ["aborted", "reconcile_only", "success"]
    job.assert_each_file_was_uploaded_once()


@scenario
def each_kind_of_dag_run_gets_its_business_date(airflow):
    job, downstream = Job(airflow, "dated", count=3), Job(airflow, "after_asset", count=3)

    def dates(run):
        assert run.ended() == "success"
        return [(report.business_date, report.status, report.backfill) for report in job.reports(run)]

    def day_before(run, hour=2):
        at = datetime.fromisoformat(run.details()["run_after"]).astimezone(UTC)
        return (at - timedelta(days=1, hours=hour)).date().isoformat()

    airflow.call("PATCH", "/dags/dated?update_mask=is_paused", is_paused=False)
    scheduled = until(lambda: airflow.runs("dated"), "a scheduled run")[0]
    assert dates(scheduled) == [(day_before(scheduled), "success", False)]
    assert f"**success**: `dated.export` for {day_before(scheduled)}" in scheduled.details()["note"]

    triggered = until(lambda: airflow.runs("after_asset"), "the asset to trigger a run")[0]
    assert (triggered.ended(), triggered.details()["run_type"]) == ("success", "asset_triggered")
    assert downstream.report().business_date == day_before(triggered, hour=0)

    manual = job.start(note="Asked for by finance.")
    assert [date for date, *_ in dates(manual)] == [day_before(manual)]
    assert manual.details()["note"] == "Asked for by finance."

    airflow.call("POST", "/backfills", dag_id="dated", from_date="2026-03-05T00:00:00Z", to_date="2026-03-05T23:00:00Z")
    [backfill] = until(lambda: [run for run in airflow.runs("dated") if "backfill" in run.run_id], "the backfill")
    assert dates(backfill) == [("2026-03-04", "success", True)]

    airflow.command("dags", "trigger", "dated", "--logical-date", "2026-02-10T02:00:00Z", "--run-id", "typed")
    [typed] = [run for run in airflow.runs("dated") if run.run_id == "typed"]
    assert dates(typed) == [("2026-02-09", "success", True)]

    job.stage.set(count=4)
    backfill.clear()
    until(lambda: len(job.reports(backfill)) == 2, "the cleared run")
    assert dates(backfill) == [("2026-03-04", "success", True)] * 2
    assert job.stage.noted("uploads")[-1] == "4|2026-03-04|export|v1"


@scenario
def the_retry_redoes_one_broken_account_alone_and_downstream_runs(airflow):
    job = Job(airflow, "broken_account")
    job.stage.set(broken=["137"])
    run = job.start()

    assert (run.ended(), run.task()["try_number"], job.report().status) == ("success", 3, "partial")
    assert job.stage.noted("calls")[400:] == ["137", "137"]
    assert job.stage.noted("told") == [[399, ["137"]]]
    job.assert_each_file_was_uploaded_once(399)
    [text] = until(lambda: job.stage.noted("notified"), "the Dag's success callback")
    assert "the bucket of account 137 rejects our credential" in text


@scenario
def the_retry_resumes_after_sigkill(airflow):
    job = Job(airflow, "killed")
    run, pid = job.start_and_hang_at(200)
    os.kill(pid, signal.SIGKILL)

    assert (run.ended(), run.task()["try_number"]) == ("success", 2)
    assert [(report.status, report.passes) for report in job.reports(run)] == [("success", 2)]
    job.assert_each_file_was_uploaded_once()


@scenario
def a_try_that_outlives_its_supervisor_is_fenced(airflow):
    job = Job(airflow, "orphaned")
    run, pid = job.start_and_hang_at(20)
    orphan = psutil.Process(pid)
    try:
        job.stage.set(slow=pid, pause=0.5, go=True)
        orphan.parent().kill()
        orphaned_at = time.time()
        assert (run.ended(), run.task()["try_number"]) == ("success", 2)
        until(lambda: not orphan.is_running() or orphan.status() == psutil.STATUS_ZOMBIE, "the orphan to end")
    finally:
        with suppress(psutil.NoSuchProcess):
            orphan.kill()

    uploads = job.stage.entries("uploads")
    first, second = ([entry.at for entry in uploads if (entry.pid == pid) == mine] for mine in (True, False))
    assert orphaned_at < datetime.fromisoformat(run.task()["queued_when"]).timestamp() < max(first) + 1
    assert max(first) < min(second)
    job.assert_each_file_was_uploaded_once()


@scenario
def sigterm_records_the_debt_and_the_retry_repays_it(airflow):
    job = Job(airflow, "terminated")
    run, pid = job.start_and_hang_at(200)
    sent = time.time()
    os.kill(pid, signal.SIGTERM)

    assert_stopped_at_200_with_its_debt(job, run, since=sent)
    assert (run.ended(), job.report().status) == ("success", "success")
    job.assert_each_file_was_uploaded_once()


@scenario
def marking_the_task_failed_records_the_debt(airflow):
    job = Job(airflow, "marked_failed")
    run, _ = job.start_and_hang_at(200)
    airflow.call("PATCH", f"{run.path}/taskInstances/export", new_state="failed")

    assert_stopped_at_200_with_its_debt(job, run)
    assert (run.ended(), job.status().live_run) == ("failed", None)


@scenario
def the_execution_timeout_records_the_debt(airflow):
    job = Job(airflow, "timed_out")
    run, _ = job.start_and_hang_at(200)

    assert_stopped_at_200_with_its_debt(job, run)
    assert (run.ended(), job.status().live_run) == ("failed", None)


@scenario
def clearing_a_task_that_waits_for_its_retry_resumes_the_run(airflow):
    job = Job(airflow, "cleared_while_waiting", count=5)
    job.stage.set(broken=["2"])
    run = job.start()
    run.reaches("up_for_retry")
    job.stage.set(broken=[])
    run.clear()

    assert (run.ended(), run.task()["state"]) == ("success", "success")
    assert [(report.status, report.passes) for report in job.reports(run)] == [("success", 2)]


@pytest.fixture(scope="module")
def outcomes(airflow, request):
    chosen = [item.callspec.params["name"] for item in request.session.items if item.module is request.module]
    with ThreadPoolExecutor(4) as threads:
        yield {name: threads.submit(SCENARIOS[name], airflow) for name in chosen}


@pytest.mark.parametrize("name", SCENARIOS)
def test_on_a_real_scheduler(name, outcomes):
    outcomes[name].result()
