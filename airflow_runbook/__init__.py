"""Runbooks in Airflow. `@task.runbook` needs no import."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from airflow_runbook.callbacks import RunbookNotifier as RunbookNotifier
    from airflow_runbook.callbacks import runbook_failure_callback as runbook_failure_callback
    from airflow_runbook.operators import RunbookOperator as RunbookOperator
    from airflow_runbook.sensors import ReconcileSensor as ReconcileSensor
    from airflow_runbook.summary import RunbookSummary as RunbookSummary
    from airflow_runbook.watchdog import watchdog_dag as watchdog_dag

# Airflow imports its providers while it is still reading its own configuration, so nothing here may import it yet.
_HOMES = {
    "ReconcileSensor": "sensors",
    "RunbookNotifier": "callbacks",
    "RunbookOperator": "operators",
    "RunbookSummary": "summary",
    "runbook_failure_callback": "callbacks",
    "watchdog_dag": "watchdog",
}

if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
