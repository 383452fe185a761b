"""A job that is defined free of Airflow, and shared between four tasks."""

import os
from pathlib import Path

import pendulum
from airflow.sdk import DAG

from airflow_runbook import RunbookOperator
from runbook_core import Files, Runbook

FOLDER = Path(os.environ.get("AIRFLOW_HOME", "~/airflow"), "statements").expanduser()

statements = Runbook("statements", schedule="0 3 * * *", owner="billing", shards=4)


@statements.items
def accounts():
    return range(1, 201)


@statements.output(target=Files(FOLDER, path="{period}/{item}.txt"))
def statement(item, period):
    return f"Statement of account {item.id} for {period.date}\n"


with DAG("statements", schedule="0 3 * * *", start_date=pendulum.datetime(2026, 1, 1)):
    RunbookOperator(task_id="export", runbook=statements)
