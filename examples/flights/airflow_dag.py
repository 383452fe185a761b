"""The flights job in Airflow. Make this folder the Dags folder: once unpaused, the Dag runs January 2013."""

import pendulum
from airflow.sdk import DAG
from job import flights

from airflow_runbook import ReconcileSensor, RunbookOperator

NEW_YORK = "America/New_York"

with DAG(
    "flights",
    schedule="0 2 * * *",
    start_date=pendulum.datetime(2013, 1, 2, tz=NEW_YORK),
    end_date=pendulum.datetime(2013, 2, 1, 12, tz=NEW_YORK),
    catchup=True,
    max_active_runs=1,
):
    ReconcileSensor(task_id="reconcile", runbook=flights) >> RunbookOperator(task_id="export", runbook=flights)
