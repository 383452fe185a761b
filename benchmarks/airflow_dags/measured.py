"""The Dags of the Airflow benchmarks. A run's params say how many items it has."""

import time

from airflow.sdk import DAG, task

WAIT_SECONDS = 0.25
PARAMS = {"items": 1}
written = set()


def accounts(params):
    return list(range(params["items"]))


def is_written(key):
    return key in written


def is_in_target(key, period, dag_run):
    """The set dies with its process, and a run also asks about the night before."""
    return is_written(key) or period.end.date() < dag_run.run_after.date()


def write_checked(key):
    if not is_written(key):
        written.add(key)
        assert is_written(key)


with DAG("bare_loop", params=PARAMS):

    @task
    def export(params):
        for account in accounts(params):
            write_checked(account)

    export()

with DAG("fan_out", params=PARAMS):
    task(write_checked, task_id="export").expand(key=task(accounts)())

with DAG("runbook", params=PARAMS):

    @task.runbook(items=accounts, exists=is_in_target)
    def export(key):
        written.add(key)

    export()

for shards in (1, 4):
    with DAG(f"shards_{shards}", params=PARAMS, default_args={"executor": "CeleryExecutor"}):

        @task.runbook(items=accounts, idempotent=True, shards=shards)
        def export(key):
            time.sleep(WAIT_SECONDS)

        export()
