"""A Dag run in a pass's terms: its name, its time, and whether it is a backfill."""

from datetime import datetime
from typing import Any

from runbook_core import Runbook

KEY_PREFIX = "airflow/"


def engine_key(dag_id: str, task_id: str, run_id: str) -> str:
    """The same for all tries, and after a clear.

    The clear number is left out. It moves when any task of the Dag run is cleared, and a run that was waiting for its
    next try would then meet its own lease as a stranger's. Clearing a run that has its report starts a new one anyway.
    """
    return f"{dag_prefix(dag_id)}{task_id}/{run_id}"


def dag_prefix(dag_id: str) -> str:
    return f"{KEY_PREFIX}{dag_id}/"


def dag_id_in(key: str) -> str:
    return key.removeprefix(KEY_PREFIX).partition("/")[0]


def timing(dag_run: Any, runbook: Runbook) -> tuple[datetime, datetime | None]:
    """The scheduled time and, for a backfill, the start of its period."""
    at = dag_run.data_interval_end or dag_run.run_after
    if dag_run.run_type == "scheduled":
        return at, None
    if runbook.job().queue:
        return dag_run.run_after, None  # It has no dates to backfill.
    if dag_run.logical_date and dag_run.logical_date < (dag_run.data_interval_start or dag_run.run_after):
        at = dag_run.logical_date  # The command line and TriggerDagRunOperator take the interval from the present.
    period = runbook.schedule.period_at(at)
    # As an ordinary run, one that was triggered for a date long past would make all dates since then owed.
    if dag_run.run_type == "backfill" or period != runbook.schedule.period_at(dag_run.run_after):
        return dag_run.run_after, period.start
    return at, None
