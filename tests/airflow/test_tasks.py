"""Items, arguments, dates, retries and secrets of a task that runs."""

from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import pytest

from runbook_core import load_report
from tests.airflow.bench import night

EXPORT = """
    @task.runbook(items=accounts, exists=uploaded, {})
    def export(item, key):
        stage.upload(item, key)

    export()
"""


def test_a_list_from_upstream_serves_its_own_period_only(bench):
    bench.define("""
        @task
        def extract(dag_run):
            return [{"id": account, "night": dag_run.run_after.day} for account in accounts()]

        @task.runbook(items=extract(), exists=uploaded, retries=0)
        def export(item, key, period):
            stage.upload(item, key)
            stage.note("data", [period.label, item.data["night"]])

        export()
    """)
    bench.stage.set(broken=["2"])
    bench.run(**night(2))
    bench.stage.set(broken=[])
    ran = bench.run(**night(3))

    assert ran.state == "success"
    assert bench.stage.noted("data") == [["2026-03-01", 2]] * 2 + [["2026-03-02", 3]] * 3
    assert [(debt.item, debt.business_date) for debt in bench.report().debts] == [("2", "2026-03-01")]
    assert bench.report().blockers

    bench.run(**night(2))
    assert bench.stage.noted("data")[5:] == [["2026-03-01", 2]]


def test_arguments_are_templated_and_reach_every_function_that_asks(bench):
    ran = bench.define(
        """
        @task.runbook(idempotent=True)
        def export(item, bucket, period, size, params, suffix=".csv"):
            stage.note("got", [item.id, bucket, size, params["region"], suffix])

        @export.runbook.gate
        def fits(item, size):
            return int(item.id) <= size

        with TaskGroup("eu"):
            size, ids = task(lambda: 2, task_id="size")(), task(lambda: [1, 2, 3], task_id="ids")()
            export.override(retries=0, version=4)("{{ params.region }}-exports", size, items=ids)
        """,
        dag="schedule='0 2 * * *', params={'region': 'eu'}, default_args={'owner': 'billing'}",
    ).run()

    assert ran.state == "success"
    assert bench.stage.noted("got") == [[account, "eu-exports", 2, "eu", ".csv"] for account in "12"]
    report = bench.report("eu.export")
    assert (report.owner, report.version, report.owed_ids()) == ("billing", 4, ["3"])


def test_the_operator_runs_a_job_defined_elsewhere_on_a_ledger_that_downstream_finds(bench, tmp_path):
    ran = bench.define(f"""
        book = Runbook("usage", schedule="0 2 * * *")
        book.queue(accounts)
        book.resource(lambda: "the job's own", name="client")
        book.output(lambda item, client: stage.note("clients", client), name="export", idempotent=True)

        export = RunbookOperator(
            task_id="export", runbook=book, op_kwargs={{"client": "Airflow's"}}, ledger="{tmp_path}/own.db"
        )
        task(lambda summary: summary.done_ids(), task_id="tell")(export.output)
    """).run()

    assert ran.xcoms["tell"] == ["1", "2", "3"]
    assert bench.stage.noted("clients") == ["Airflow's"] * 3
    assert load_report("usage", ledger=tmp_path / "own.db").status == "success"
    assert "own.db" not in str(ran.xcoms["export"])


AT = datetime(2026, 3, 10, 23, 30, tzinfo=UTC)
INTERVALS = "__import__('airflow.sdk').sdk.CronDataIntervalTimetable('0 2 * * *', 'UTC')"


@pytest.mark.parametrize(
    ("dag", "logical_date", "expected"),
    [
        ("schedule='0 2 * * *'", None, "2026-03-09"),
        (f"schedule={INTERVALS}", AT, "2026-03-09"),
        ("schedule='0 2 * * *', start_date=pendulum.datetime(2026, 1, 1, tz='Asia/Tokyo')", AT, "2026-03-10"),
        ("schedule=timedelta(hours=1)", AT, "2026-03-10T22:00Z"),
        ("schedule=Asset('usage')", None, "2026-03-09"),
    ],
    ids=["no logical date", "data intervals", "the Dag's zone", "every hour", "assets"],
)
def test_the_business_date_follows_the_dags_schedule(bench, dag, logical_date, expected):
    bench.define(EXPORT.format(""), dag).run(logical_date=logical_date, run_after=AT)

    report = bench.report()
    assert (report.business_date, report.status, report.backfill) == (expected, "success", False)


def test_airflows_own_retries_win_over_the_runbooks_attempts(bench):
    bench.stage.set(broken=["2"])
    dag = "schedule='0 2 * * *', default_args={'retries': 3, 'retry_delay': 0}"
    ran = bench.define(EXPORT.format("attempts=2"), dag).run()

    assert (ran.tries["export"], bench.report().status) == (4, "partial")
    assert bench.stage.noted("calls").count("2") == 4


@pytest.mark.skipif(version("apache-airflow").startswith("3.2"), reason="Retry policies came with Airflow 3.3.")
def test_the_pass_sets_the_delay_and_a_users_policy_cannot_leave_the_run_without_a_report(bench):
    bench.stage.set(broken=["2"])
    ran = bench.define("""
        from airflow.sdk import ExceptionRetryPolicy, RetryAction

        book = Runbook("usage", schedule="0 2 * * *", retry_delay=0)
        book.items(accounts)
        book.output(stage.upload, exists=uploaded)
        never_retry = ExceptionRetryPolicy(rules=[], default=RetryAction.FAIL)
        RunbookOperator(
            task_id="export",
            runbook=book,
            retry_policy=never_retry,
            on_retry_callback=lambda it: stage.note("delays", str(it["task"].retry_policy.rules[0].retry_delay)),
        )
    """).run()

    assert (ran.tries["export"], load_report("usage", ledger=bench.ledger).status) == (3, "partial")
    assert bench.stage.noted("delays") == ["0:00:00"] * 2


def test_what_airflow_knows_to_be_secret_reaches_no_ledger_or_report(bench, sqlite_url):
    # Neither looks like a secret by itself, and Airflow learns of both only once the pass is under way.
    bench.define("""
        @task.runbook(items=accounts, idempotent=True, retries=0)
        def export(item):
            if item.id == "2":
                Variable.set("crm_api_key", "plum" + "-orchard")
                Connection.get("crm")
                raise RuntimeError("the CRM refused " + Variable.get("crm_api_key") + " and " + "quince" + "-meadow")

        export()
    """)
    with bench.stored_connection("crm", "http://robot:quince-meadow@crm.example.com"):
        ran = bench.run()

    assert bench.report().failures[0].errors == ["RuntimeError: the CRM refused *** and ***"]
    stored = b"".join(file.read_bytes() for file in Path(sqlite_url.removeprefix("sqlite:///")).parent.glob("ledger*"))
    assert b"the CRM refused" in stored
    for secret in ("plum-orchard", "quince-meadow"):
        assert secret.encode() not in stored
        assert secret not in ran.log


def test_an_argument_with_a_secrets_name_reaches_no_report(bench):
    bench.define("""
        @task.runbook(items=accounts, idempotent=True, retries=0)
        def export(item, api_token):
            if item.id == "2":
                raise RuntimeError("the CRM refused " + api_token)

        export(api_token="plum" + "-orchard")
    """).run()

    assert bench.report().failures[0].errors == ["RuntimeError: the CRM refused ***"]
