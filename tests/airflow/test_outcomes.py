"""What each outcome of a run becomes in Airflow."""

import json
from importlib.metadata import version

import pytest

from runbook_core import Attempt, Retry, Runbook, job_status
from tests.airflow.bench import night

EXPORT_AND_TELL = """
    @task.runbook(items=accounts, exists=uploaded, outlets=[Asset(dag.dag_id)], retry_delay=0, {})
    def export(item, key):
        stage.upload(item, key)

    @task
    def tell(summary):
        return [summary.status, summary.done_ids(), summary.owed_ids()]

    tell(export())
"""


def same_job(bench, output):
    """The Dag's job as another process would run it."""
    book = Runbook(f"{bench.dag_id}.export", schedule="0 2 * * *")
    book.items(bench.stage.accounts)
    book.output(output, name="export", exists=bench.stage.uploaded)
    return book


def crash(bench, day):
    """Leave a run that wanted another try, which never came."""
    book = Runbook(f"{bench.dag_id}.export", schedule="0 2 * * *", retry_delay=0, waiting_margin=0)
    book.items(bench.stage.accounts)
    book.output(bench.stage.upload, name="export", exists=bench.stage.uploaded)
    bench.stage.set(broken=["3"])
    assert isinstance(book.run_pass(Attempt(key="lost", last=False, at=night(day)["run_after"]), bench.ledger), Retry)
    bench.stage.set(broken=[])


def test_a_success_fires_the_outlets_and_a_run_with_nothing_due_does_not(bench):
    first = bench.define(EXPORT_AND_TELL.format("")).run()
    assert (first.state, first.asset_events) == ("success", 1)
    assert first.xcoms["tell"] == ["success", ["1", "2", "3"], []]

    second = bench.run()
    assert (second.state, second.asset_events) == ("success", 0)
    assert second.xcoms["tell"] == ["not_due", ["1", "2", "3"], []]
    assert bench.stage.uploads() == {f"{account}|2026-03-01|export|v1": 1 for account in "123"}


def test_a_partial_run_retries_only_what_failed_and_passes_a_small_summary_on(bench):
    bench.stage.set(count=200, broken=["2"])
    ran = bench.define(EXPORT_AND_TELL.format("")).run()

    assert (ran.state, ran.tries["export"], ran.asset_events) == ("success", 3, 1)
    assert bench.stage.noted("calls")[200:] == ["2", "2"]
    status, done, owed = ran.xcoms["tell"]
    assert (status, len(done), owed) == ("partial", 199, ["2"])
    assert len(json.dumps(ran.xcoms["export"])) < 600
    assert "the bucket of account 2 rejects our credential" in ran.log


def test_a_failed_run_fails_the_task_and_fires_no_outlet(bench):
    bench.stage.set(broken=["1", "2"])
    ran = bench.define(EXPORT_AND_TELL.format("retries=0")).run()

    assert ran.tasks == {"export": "failed", "tell": "upstream_failed"}
    assert (bench.report().status, ran.tries["export"], ran.asset_events) == ("failed", 1, 0)


def test_an_abort_that_waiting_cannot_cure_is_not_retried(bench):
    bench.stage.set(count=0)
    ran = bench.define(EXPORT_AND_TELL.format("")).run()

    assert (ran.tasks["export"], ran.tries["export"], bench.report().status) == ("failed", 1, "aborted")


def test_an_overlap_is_skipped_with_its_downstream(bench):
    bench.define(EXPORT_AND_TELL.format("lease_wait=0"))
    bench.stage.set(count=1)
    during = []
    same_job(bench, lambda: during.append(bench.run())).run(ledger=bench.ledger, last=True, attempts=1)

    assert during[0].state == "success"
    assert during[0].tasks == {"export": "skipped", "tell": "skipped"}
    assert bench.stage.noted("calls") == []


def test_after_a_crash_the_task_alone_reconciles_and_is_skipped_and_a_suspended_job_fails(bench):
    bench.define(EXPORT_AND_TELL.format("suspend_after=1"))
    crash(bench, day=2)

    ran = bench.run(**night(3))
    assert ran.tasks == {"export": "skipped", "tell": "skipped"}
    assert (bench.report().status, ran.asset_events) == ("reconcile_only", 0)

    ran = bench.run(**night(4))
    assert (ran.tasks["export"], ran.tries["export"], bench.report().status) == ("failed", 1, "suspended")
    assert len(bench.stage.uploads()) == 2


def test_the_sensor_reconciles_with_the_tasks_arguments_so_that_a_crash_costs_no_night(bench):
    bench.define("""
        def is_there(key, region):
            stage.note("regions", region)
            return uploaded(key)

        @task.runbook(items=accounts, exists=is_there)
        def export(item, key, token):
            stage.upload(item, key)

        token = task(lambda: "t", task_id="token")()
        ReconcileSensor(task_id="reconcile", runbook=export.runbook) >> export(token, region="{{ 'e' + 'u' }}")
    """)
    crash(bench, day=2)
    ran = bench.run(**night(3))

    assert ran.state == "success"
    assert (bench.report().status, job_status(f"{bench.dag_id}.export", bench.ledger).debt) == ("success", 0)
    assert list(bench.stage.uploads().values()) == [1] * 6
    assert set(bench.stage.noted("regions")) == {"eu"}


def test_the_sensor_reconciles_a_job_whose_items_have_yet_to_come_from_upstream(bench):
    bench.define("""
        listed = task(lambda: list(accounts()), task_id="listed")()

        @task.runbook(items=listed, exists=uploaded)
        async def export(item, key):
            stage.upload(item, key)

        export.runbook.lookup(lambda item_id: item_id)
        ReconcileSensor(task_id="reconcile", runbook=export.runbook) >> listed >> export()
    """)
    crash(bench, day=2)

    assert (bench.run(**night(3)).state, bench.report().status) == ("success", "success")
    assert list(bench.stage.uploads().values()) == [1] * 6


def test_a_sensor_that_would_lack_an_upstream_result_says_where_it_belongs(bench):
    ran = bench.define("""
        @task.runbook(items=accounts, exists=lambda key, bucket: False)
        def export(item):
            pass

        bucket = task(lambda: "exports", task_id="bucket")()
        ReconcileSensor(task_id="reconcile", runbook=export.runbook) >> export(bucket=bucket)
    """).run()

    assert (ran.tasks["reconcile"], ran.tries["reconcile"]) == ("failed", 1)
    assert "needs the result of the task 'bucket'. Put that task before 'reconcile'." in ran.log


def test_a_run_for_an_earlier_date_is_a_backfill_that_a_crash_does_not_lose(bench):
    bench.define(EXPORT_AND_TELL.format(""))
    crash(bench, day=20)
    ran = bench.run(logical_date=night(5)["logical_date"], run_after=night(20)["run_after"])

    report = bench.report()
    assert (ran.state, report.status, report.backfill, report.business_date) == (
        "success",
        "success",
        True,
        "2026-03-04",
    )
    assert {key.split("|")[1] for key in bench.stage.uploads()} == {"2026-03-19", "2026-03-04"}


def test_outlets_fire_for_a_delivery_whose_own_try_failed_after_the_report(bench):
    ran = bench.define(
        EXPORT_AND_TELL.format("post_execute=lambda context, _: 1 / (context['ti'].try_number - 1)")
    ).run()

    assert (ran.tries["export"], bench.report().status, ran.asset_events) == (2, "not_due", 1)


def test_airflows_skip_in_a_step_is_a_violation_and_skips_nothing(bench):
    ran = bench.define("""
        from airflow.sdk.exceptions import AirflowSkipException

        @task.runbook(items=accounts, exists=uploaded, retries=0)
        def export(item, key):
            if item.id == "2":
                raise AirflowSkipException("next run")
            stage.upload(item, key)

        export()
    """).run()

    assert ran.tasks == {"export": "success"}
    assert (bench.report().owed_ids(), [violation.item for violation in bench.report().violations]) == (["2"], ["2"])


def test_a_time_out_that_a_step_swallows_still_stops_the_run(bench):
    bench.stage.set(count=200, slow="all", pause=0.1)
    ran = bench.define("""
        @task.runbook(items=accounts, exists=uploaded, retries=0, execution_timeout=timedelta(seconds=2))
        def export(item, key):
            try:
                stage.upload(item, key)
            except BaseException:
                stage.upload(item, key)

        export()
    """).run()

    report = bench.report()
    assert (ran.tasks["export"], report.status) == ("failed", "aborted")
    assert report.counts.owed > 100
    assert [failure.item for failure in report.failures if failure.item] == []


@pytest.mark.skipif(version("apache-airflow").startswith(("3.2", "3.3")), reason="Tasks write notes from Airflow 3.4.")
def test_the_note_has_each_job_but_spares_a_run_that_a_person_triggered(bench):
    two_jobs = """
        @task.runbook(items=accounts, idempotent=True, run_note={})
        def export(item):
            pass

        export() >> export.override(task_id="other")()
    """
    assert bench.define(two_jobs.format(None)).run().note is None

    export, other = bench.define(two_jobs.format(True)).run(**night(3)).note.split("\n\n")
    assert export.startswith(f"**success**: `{bench.dag_id}.export` for 2026-03-02.")
    assert "3 done" in export
    assert bench.report("other").run_id in other
