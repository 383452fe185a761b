"""The run's summary in the Dag run's note."""

from airflow.sdk import Context

from airflow_runbook import internals
from airflow_runbook.passes import log
from runbook_core import Report

MAX_NOTE_CHARS = 1000
"""Airflow's column holds no more."""


def add_to_note(report: Report, context: Context) -> None:
    """Each job has one paragraph, and whatever a person wrote stays."""
    start = f"`{report.job}`: "
    ours = f"{start}**{report.status}** for {report.business_date}. {report.counts}. Run `{report.run_id}`."

    def edit(note: str) -> str:
        others = [paragraph for paragraph in note.split("\n\n") if paragraph and not paragraph.startswith(start)]
        edited = "\n\n".join([*others, ours])
        return edited if len(edited) <= MAX_NOTE_CHARS else note

    try:
        internals.edit_run_note(context["ti"], edit)
    except Exception as error:  # The work is done and reported. A note is no reason to fail it.
        log.warning("The Dag run's note was not updated: %s", error)
