"""What a Dag's file gets, and is refused, when it is parsed."""

import json
import sys
from datetime import timedelta

import pytest

from runbook_core import DefinitionError

BOOK = """
    book = Runbook("usage", {})
    book.items(accounts)
    book.output(stage.upload)
    RunbookOperator(task_id="export", runbook=book)
"""
NIGHTLY = "schedule='0 2 * * *'"


def decorated(keywords="items=accounts", parameters="item", call="export()"):
    return f"""
        @task.runbook({keywords})
        def export({parameters}):
            pass

        {call}
    """


@pytest.mark.parametrize(
    ("body", "dag", "message"),
    [
        (BOOK.format("schedule='0 3 * * *'"), NIGHTLY, r"'0 3 \* \* \*' in UTC, but the Dag .* '0 2 \* \* \*' in UTC"),
        (BOOK.format(f"{NIGHTLY}, timezone='Asia/Tokyo'"), NIGHTLY, "in Asia/Tokyo, but the Dag .* in UTC"),
        (BOOK.format(NIGHTLY), "schedule=None", "has no cron schedule"),
        (BOOK.format(""), NIGHTLY, "'usage' has no schedule, but the Dag"),
        (decorated("items=accounts, schedule='@hourly'"), NIGHTLY, "Give both the same"),
        (decorated(), "schedule=timedelta(hours=6)", "give the job period="),
        (decorated(call="export.expand(item=[1, 2])"), NIGHTLY, "can't be mapped"),
        (decorated(call="export.expand_kwargs([{}])"), NIGHTLY, "can't be mapped"),
        (decorated(call="RunbookOperator.partial(task_id='a').expand(runbook=[])"), NIGHTLY, "can't be mapped"),
        (decorated(call="task_group(group_id='g')(lambda n: export()).expand(n=[1])"), NIGHTLY, "mapped group"),
        (decorated("items=accounts, expcet=3"), NIGHTLY, "Did you mean 'expect'"),
        (decorated("items=accounts, retrys=3"), NIGHTLY, "Did you mean 'retries'"),
        (decorated(parameters="item, perid"), NIGHTLY, "Did you mean 'period'"),
        (decorated(parameters="item, ds"), NIGHTLY, "asks for 'ds'.*`period`"),
        (decorated(parameters="day", call="export({'a': ['{{ ds }}']})"), NIGHTLY, "made from 'ds'.*`period`"),
        (decorated(call="export(bucket='b')"), NIGHTLY, "given 'bucket', but none"),
        (decorated(call="export([1, 2])"), NIGHTLY, "Pass a list of items as items="),
        (decorated(""), NIGHTLY, "needs items="),
        (decorated("items=task(lambda: [1])"), NIGHTLY, "is a task. Pass its result"),
        (decorated("items=accounts, queue=accounts"), NIGHTLY, "either items or a queue"),
        (decorated("items=accounts, ledger='a.db', ledger_conn_id='b'"), NIGHTLY, "not both"),
        (decorated(call="ReconcileSensor(task_id='a', runbook=export)"), NIGHTLY, r"FUNCTION\.runbook"),
    ],
)
def test_a_mistake_is_named_at_parse_time(bench, body, dag, message):
    with pytest.raises(DefinitionError, match=message):
        bench.define(body, dag).parse()


@pytest.mark.parametrize(
    ("runbook", "dag"),
    [
        ("schedule='0 0 * * *'", "schedule='@daily'"),
        ("schedule='0 2 * * mon-fri'", "schedule='0 2 * * 1-5'"),
        (NIGHTLY, "schedule=Asset('usage')"),
        ("", "schedule=None"),
        ("", "schedule=timedelta(days=1)"),
    ],
)
def test_a_schedule_that_agrees_may_be_spelled_differently(bench, runbook, dag):
    assert bench.define(BOOK.format(runbook), dag).parse("dag.task_ids") == ["export"]


@pytest.mark.parametrize(
    ("keywords", "default_args", "expected"),
    [
        ("", {}, (2, timedelta(seconds=30), 2)),
        ("attempts=5", {}, (4, timedelta(seconds=30), 2)),
        ("retries=0, retry_delay=7", {}, (0, timedelta(seconds=7), 0)),
        ("", {"retries": 0, "retry_delay": 9}, (0, timedelta(seconds=9), 0)),
    ],
)
def test_retry_settings_are_the_runbooks_unless_airflows_are_set(bench, keywords, default_args, expected):
    bench.define(decorated(f"items=accounts, {keywords}"), f"default_args={default_args}")
    assert bench.parse("[(t.retries, t.retry_delay, t.retry_exponential_backoff) for t in dag.tasks]") == [expected]


def test_task_arguments_mean_what_they_do_in_any_task(bench):
    bench.define(decorated("items=[1], queue='gpu', pool='crm', owner='billing'", call="export(); export()"))

    assert bench.parse("[(t.runbook.name, t.runbook.owner, t.owner, t.queue, t.pool) for t in dag.tasks]") == [
        (f"{bench.dag_id}.{name}", "billing", "billing", "gpu", "crm") for name in ("export", "export__1")
    ]


def test_a_function_decorated_outside_any_dag_takes_each_dags_name_and_schedule(bench):
    bench.use("""
from airflow.sdk import DAG, task

@task.runbook(queue=lambda: [1])
def export(item):
    pass

dags = []
for name, schedule in {"a": "@hourly", "b": None}.items():
    with DAG(name, schedule=schedule) as dag:
        dags.append(export().operator.runbook)
""")
    assert bench.parse("[(book.name, book.schedule.cron, book.job().queue) for book in dags]") == [
        ("a.export", "0 * * * *", True),
        ("b.export", None, True),
    ]


def test_the_sensor_frees_its_worker_between_pokes(bench):
    bench.define(decorated(call="ReconcileSensor(task_id='reconcile', runbook=export.runbook) >> export()"))
    assert bench.parse("dag.get_task('reconcile').mode") == "reschedule"


def test_parsing_and_loading_the_plugin_do_no_io_and_import_nothing_heavy(bench, tmp_path):
    bench.define(
        decorated(
            "items=accounts, shards=2, target=__import__('runbook_core').Files('s3://exports', path='{item}/{period}')",
            call="ReconcileSensor(task_id='a', runbook=export.runbook, on_failure_callback=runbook_failure_callback)"
            " >> export(); watchdog_dag()",
        )
    )
    probe = f"""
import json, runpy, sys
import airflow.providers.standard.operators.trigger_dagrun
from airflow.sdk import DAG, task
task.python
before, touched = set(sys.modules), []

def watch(event, arguments):
    is_io = event in ("socket.connect", "socket.getaddrinfo", "sqlite3.connect", "os.mkdir")
    if is_io and "pycache" not in str(arguments):
        touched.append([event, str(arguments)])

sys.addaudithook(watch)
runpy.run_path({str(bench.file)!r})
import airflow_runbook.plugin
print(json.dumps([touched, sorted(set(sys.modules) - before)]))
"""
    done = bench.command("-c", probe, program=sys.executable)
    touched, imported = json.loads(done.stdout.splitlines()[-1])

    assert touched == []
    assert "airflow_runbook.operators" in imported
    heavy = ("alembic", "apprise", "fastapi", "obstore", "starlette", "runbook_core.ledger", "runbook_core.web")
    assert [name for name in imported if name.startswith(heavy)] == []
    assert not (tmp_path / "ledger.db").exists()
