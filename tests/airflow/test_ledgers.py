"""Finding the ledger, in a task and from Airflow's command."""

import json

import pytest

from runbook_core import DefinitionError, load_report

EXPORT = """
    @task.runbook(items=accounts, exists=uploaded, retries=0, {})
    def export(item, key):
        stage.upload(item, key)

    export()
"""
URL_OF_DEFAULT = "__import__('airflow_runbook.ledgers').ledgers.LedgerChoice().find().url.render_as_string(False)"


@pytest.mark.parametrize(
    ("connection", "url"),
    [
        (
            "postgres://etl:p%40ss%2Fword@db.example.com:6432/ledger?sslmode=require&cursor=dictcursor",
            "postgresql+psycopg://etl:p%40ss%2Fword@db.example.com:6432/ledger?sslmode=require",
        ),
        (
            json.dumps({"conn_type": "postgres", "host": "db.example.com", "extra": {"connect_timeout": 5}}),
            "postgresql+psycopg://db.example.com?connect_timeout=5",
        ),
        ("sqlite:////var/lib/runbook/ledger.db", "sqlite:////var/lib/runbook/ledger.db"),
        (json.dumps({"conn_type": "sqlite", "host": "/var/lib/ledger.db"}), "sqlite:////var/lib/ledger.db"),
    ],
)
def test_the_default_connection_wins_over_the_environment_and_keeps_its_extras(bench, connection, url):
    bench.environment["AIRFLOW_CONN_RUNBOOK_DEFAULT"] = connection
    assert bench.define("pass").parse(URL_OF_DEFAULT) == url


def test_a_connection_of_another_type_is_refused_by_name(bench):
    bench.environment["AIRFLOW_CONN_RUNBOOK_DEFAULT"] = "mysql://db.example.com/ledger"
    with pytest.raises(DefinitionError, match="'runbook_default' must be of type postgres or sqlite, not 'mysql'"):
        bench.define("pass").parse(URL_OF_DEFAULT)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [("", "No ledger is named. Add the Connection"), ("ledger_conn_id='typo'", "There is no Connection 'typo'")],
)
def test_a_task_with_no_ledger_fails_before_any_work_and_says_how_to_name_one(bench, tmp_path, keywords, message):
    bench.environment = {"XDG_DATA_HOME": str(tmp_path)}
    ran = bench.define(EXPORT.format(keywords)).run()

    assert ran.state == "failed"
    assert message in ran.log
    assert bench.stage.noted("calls") == []
    assert list(tmp_path.iterdir()) == []


def test_tasks_and_airflows_command_use_the_stored_connection(bench, tmp_path):
    with bench.stored_connection("runbook_default", f"sqlite:///{tmp_path}/stored.db"):
        bench.define(EXPORT.format("")).run()
        done = bench.command("runbook", "report", f"{bench.dag_id}.export", "--json")

    report = load_report(f"{bench.dag_id}.export", ledger=tmp_path / "stored.db")
    assert (done.returncode, json.loads(done.stdout)["run_id"]) == (0, report.run_id)


def test_airflow_lists_the_provider(bench):
    listed = json.loads(bench.command("providers", "list", "--output", "json").stdout)
    assert "runbook-pack" in [provider["package_name"] for provider in listed]
