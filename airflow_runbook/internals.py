"""All that tasks need from Airflow which it doesn't export, or which differs between the supported versions."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from airflow import sdk
from airflow.sdk._shared.secrets_masker import redact
from airflow.sdk.bases.decorator import _TaskDecorator as TaskDecorator
from airflow.sdk.bases.decorator import get_unique_task_id
from airflow.sdk.definitions._internal.contextmanager import DagContext, TaskGroupContext
from airflow.sdk.definitions.xcom_arg import PlainXComArg

__all__ = [
    "HAS_RETRY_POLICIES",
    "DagContext",
    "PlainXComArg",
    "TaskDecorator",
    "TaskGroupContext",
    "allow_in_xcom",
    "edit_run_note",
    "get_unique_task_id",
    "mask_secrets",
    "retry_after",
]

HAS_RETRY_POLICIES = hasattr(sdk, "ExceptionRetryPolicy")
"""From Airflow 3.3."""


def mask_secrets(text: str) -> str:
    """Hide what Airflow knows to be secret by now, which includes each Connection and Variable read so far."""
    return str(redact(text))


def allow_in_xcom(kind: type) -> None:
    """Spare users an edit of `[core] allowed_deserialization_classes`. `serde.allow_class` came after 3.2."""
    from airflow.sdk import serde

    serde._extra_allowed.add(f"{kind.__module__}.{kind.__qualname__}")


def retry_after(kind: type[Exception], delay: timedelta | None, reason: str) -> Any:
    """A policy that retries this error, and has the UI say why."""
    return sdk.ExceptionRetryPolicy(rules=[sdk.RetryRule(exception=kind, retry_delay=delay, reason=reason)])


def edit_run_note(ti: Any, edit: Callable[[str], str]) -> None:
    """Does nothing before Airflow 3.4."""
    if hasattr(ti, "update_dagrun_note"):
        from airflow.sdk.execution_time import comms, task_runner

        # The context's copy is as old as the task, and a person or another task may have written since.
        dag_run = task_runner.SUPERVISOR_COMMS.send(comms.GetDagRun(dag_id=ti.dag_id, run_id=ti.run_id))
        ti.update_dagrun_note(edit(getattr(dag_run, "note", None) or ""))
