"""The report in Airflow's callbacks."""

import copy
from collections.abc import Callable
from typing import Any, cast

from airflow.sdk import BaseNotifier, Context

import runbook_core
from airflow_runbook.operators import RunbookOperator
from airflow_runbook.passes import log
from runbook_core import DefinitionError, Report, RunbookError


def runbook_failure_callback(context: Context) -> None:
    """Give the callbacks that follow in the same list `runbook_report` and `runbook_text`.

    The first is None if the task died without a report. The second always says what is known.
    """
    _add_findings(context, [_finding(task, context) for task in _tasks_concerned(context)])


class RunbookNotifier(BaseNotifier):
    """Unless all is well, calls notifiers or functions with `runbook_report` and `runbook_text` in their context.

    As a success callback it fires for a partial run. It works for a task or a whole Dag.
    """

    def __init__(self, *callbacks: Callable[[Context], Any]) -> None:
        super().__init__()
        if not callbacks or not all(map(callable, callbacks)):
            raise DefinitionError("RunbookNotifier takes notifiers or functions. Apprise URLs go in the job's alerts=.")
        self.callbacks = callbacks

    def notify(self, context: Context) -> None:
        findings = [_finding(task, context) for task in _tasks_concerned(context)]
        if not (troubled := [finding for finding in findings if _is_trouble(finding)]):
            return
        _add_findings(context, troubled)
        for callback in self.callbacks:
            try:
                # A notifier renders its templates in place. The next call would take a report's text for a template.
                (copy.copy(callback) if isinstance(callback, BaseNotifier) else callback)(context)
            except Exception:
                log.exception("A callback of RunbookNotifier failed.")


def _tasks_concerned(context: Context) -> list[RunbookOperator]:
    """Only a Dag's callback has a `reason`."""
    tasks = context["dag"].tasks if "reason" in context else [context["task"]]
    return [task for task in tasks if isinstance(task, RunbookOperator)]


def _finding(task: RunbookOperator, context: Context) -> Report | str | None:
    """The task's report, or why it has none. None if it was never meant to have one."""
    if task.report:
        return task.report
    job = task.runbook.name
    try:
        with task.ledger_choice.find() as ledger:
            if run_id := runbook_core.unfinished_run(job, task.key_in(context), ledger):
                return f"Run {run_id} of {job} has no report yet. A retry resumes it, or else the next run reconciles."
        if reports := task.stored_reports(context):
            return reports[0]
    except RunbookError as error:
        return f"The report of {job} can't be read. {error}"
    if context.get("reason") == "success":
        return None
    return f"The job {job} has no report for this Dag run: its task did not get that far. See the task's log."


def _is_trouble(finding: Report | str | None) -> bool:
    return not finding.ok or finding.status == "partial" if isinstance(finding, Report) else finding is not None


def _add_findings(context: Context, findings: list[Report | str | None]) -> None:
    worst_first = sorted(filter(None, findings), key=_is_trouble, reverse=True)
    cast("dict[str, Any]", context).update(
        runbook_report=next((finding for finding in worst_first if isinstance(finding, Report)), None),
        runbook_text="\n\n".join(map(str, worst_first)),
    )
