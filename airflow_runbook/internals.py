"""All that tasks need from Airflow which it doesn't export, or which differs between the supported versions."""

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
