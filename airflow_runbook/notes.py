"""The summaries of a Dag's jobs as the Dag run's note."""

from collections.abc import Iterable

from airflow.sdk import Context

from airflow_runbook.passes import log
from runbook_core import Report

MAX_NOTE_CHARS = 1000
"""Airflow takes no more."""


def may_write_note(context: Context, choice: bool | None) -> bool:
    """A task can replace the note, from Airflow 3.4, but can't read it. People type one to trigger or clear a run."""
    dag_run = context["dag_run"]
    untouched = dag_run.run_type != "manual" and not dag_run.clear_number
    return hasattr(context["ti"], "update_dagrun_note") and (untouched if choice is None else choice)


def write_note(context: Context, reports: Iterable[Report]) -> None:
    try:
        context["ti"].update_dagrun_note("\n\n".join(map(_paragraph, reports))[:MAX_NOTE_CHARS])
    except Exception as error:  # The work is done and reported. A note is no reason to fail it.
        log.warning("The Dag run's note was not written: %s", error)


def _paragraph(report: Report) -> str:
    return (
        f"**{report.status}**: `{report.job}` for {report.business_date}. {report.counts}. "
        f"Run `{report.run_id}` ended at {report.finished_at:%Y-%m-%d %H:%M} UTC."
    )
