"""Airflow's retry settings: the runbook's unless the user has set Airflow's own."""

import math
from collections.abc import Mapping
from typing import Any

from airflow.sdk import BaseOperator, Context

from runbook_core import Constants


def with_retry_defaults(constants: Constants, task_arguments: Mapping[str, Any]) -> dict[str, Any]:
    chosen = {**(task_arguments.get("default_args") or {}), **task_arguments}
    defaults = {"retries": constants.attempts - 1, **({} if "retry_delay" in chosen else _backoff(constants))}
    return {**{name: value for name, value in defaults.items() if name not in chosen}, **task_arguments}


def has_runbook_backoff(task: BaseOperator, constants: Constants) -> bool:
    return all(getattr(task, name) == value for name, value in _backoff(constants).items())


def try_number(task: BaseOperator, context: Context) -> int:
    """Counted from the last clear. Airflow counts on, and raises `max_tries` instead."""
    ti = context["ti"]
    return max(ti.try_number - (ti.max_tries - (task.retries or 0)), 1)


def longest_wait(task: BaseOperator, context: Context) -> float:
    """The most seconds that the task's own settings put before its next try."""
    wait = task.retry_delay.total_seconds()
    if (factor := task.retry_exponential_backoff) not in (0, 1):
        # Airflow's jitter can double it. The exponent is capped, since clears let it grow without bound.
        wait = min(2 * math.ceil(wait * factor ** min(context["ti"].try_number - 1, 64) or 1), 24 * 3600)
        if cap := task.max_retry_delay:
            wait = min(wait, cap if isinstance(cap, int | float) else cap.total_seconds())
    return wait


def _backoff(constants: Constants) -> dict[str, Any]:
    return {
        "retry_delay": constants.retry_delay,
        "retry_exponential_backoff": 2.0,
        "max_retry_delay": constants.max_retry_delay,
    }
