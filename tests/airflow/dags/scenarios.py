"""The Dags that the real scheduler runs. Each has the stage of its own name."""

import os
from datetime import UTC, datetime, timedelta

from airflow.sdk import DAG, Asset, task

from airflow_runbook import ReconcileSensor, RunbookNotifier, RunbookOperator, watchdog_dag
from runbook_core import AbortRun, Runbook
from tests.airflow.stage import Stage

NIGHTLY = "0 2 * * *"
START = datetime(2026, 1, 1, tzinfo=UTC)
DELIVERED = Asset("delivered")


def export_dag(dag_id, schedule=None, sensor=False, tell=False, **keywords):
    stage = Stage(dag_id)
    notifier = RunbookNotifier(lambda context: stage.note("notified", context["runbook_text"]))
    callbacks = {"on_success_callback": notifier, "on_failure_callback": notifier} if tell else {}
    paused = schedule == NIGHTLY
    with DAG(dag_id, schedule=schedule, start_date=START, is_paused_upon_creation=paused, **callbacks) as dag:

        @task.runbook(items=stage.accounts, exists=stage.uploaded, **{"lease_ttl": 10, "retry_delay": 1, **keywords})
        def export(item, key):
            if stage.setting("abort_in") == os.getpid():
                stage.note("aborted", None)
                raise AbortRun("the warehouse is half migrated")
            stage.upload(item, key)

        summary = export()
        if sensor:
            ReconcileSensor(task_id="reconcile", runbook=export.runbook, poke_interval=1) >> summary
        if tell:
            task(task_id="tell")(lambda got: stage.note("told", [len(got.done_ids()), got.owed_ids()]))(summary)
    return dag


def sharded_dag(dag_id, **keywords):
    """Only the shards go to Celery, so that a test decides when they can start."""
    dag = export_dag(dag_id, shards=4, executor="CeleryExecutor", **keywords)
    dag.get_task("export_plan").executor = dag.get_task("export").executor = "LocalExecutor"


export_dag("broken_account", tell=True, retry_delay=0)
export_dag("killed")
export_dag("killed_on_last_try", sensor=True, tell=True, retries=0, lease_ttl=20)
export_dag("orphaned")
export_dag("terminated")
export_dag("marked_failed")
export_dag("timed_out", retries=0, execution_timeout=timedelta(seconds=20))
export_dag("cleared_while_waiting", retries=1, retry_delay=3600)
export_dag("dated", NIGHTLY, outlets=[DELIVERED])
export_dag("after_asset", DELIVERED)
export_dag("recovered", retries=0)
watchdog_dag(schedule=None, alerts=lambda text: None)

sharded_dag("queued_shards", lease_ttl=5)
sharded_dag("aborted_shards")
sharded_dag("killed_worker")
sharded_dag("split_ledger", retries=0, ledger=f"{os.environ.get('MACHINE_DISK', os.environ['STAGE_ROOT'])}/ledger.db")

for name in ("shown", "hidden"):
    usage = Runbook(f"{name}-usage", owner="data-platform")
    usage.items(Stage(name).accounts)
    usage.output(Stage(name).upload, name="export", exists=Stage(name).uploaded)
    with DAG(name):
        RunbookOperator(task_id="export", runbook=usage, retries=0, run_note=True)
