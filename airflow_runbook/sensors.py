"""The sensor that puts a crash in order before the night's work."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseSensorOperator, Context, XComArg
from airflow.sdk.exceptions import AirflowFailException

import runbook_core
from airflow_runbook.arguments import names_for_checking
from airflow_runbook.ledgers import LedgerChoice, Location
from airflow_runbook.operators import RunbookOperator
from airflow_runbook.passes import Assignment, PassOperator, log, log_report
from airflow_runbook.retries import with_retry_defaults
from runbook_core import Attempt, DefinitionError, Retry, Runbook

if TYPE_CHECKING:
    from runbook_core import Ledger

LONGEST_POKE_INTERVAL = timedelta(minutes=1)


class ReconcileSensor(PassOperator, BaseSensorOperator):
    """Waits out a live lease, does a reconcile-only run if one is needed, and succeeds.

    Without it, the job's own task does that run and is skipped, and the work waits for the next Dag run. The ledger
    and the arguments are those of the task in this Dag that runs `runbook`.
    """

    shallow_copy_attrs: Sequence[str] = ("runbook",)

    def __init__(
        self, *, runbook: Runbook, ledger: Location = None, ledger_conn_id: str | None = None, **kwargs: Any
    ) -> None:
        if not isinstance(runbook, Runbook):
            raise DefinitionError("`runbook` must be a Runbook. That of a @task.runbook function is FUNCTION.runbook.")
        constants = runbook.constants
        poke_interval = min(constants.lease_ttl, LONGEST_POKE_INTERVAL)
        defaults = {"mode": "reschedule", "poke_interval": poke_interval, "timeout": constants.turn_wait}
        kwargs["default_args"] = {**defaults, **(kwargs.get("default_args") or {})}
        super().__init__(**with_retry_defaults(constants, kwargs))
        self.runbook, self.ledger_choice = runbook, LedgerChoice(ledger, ledger_conn_id)

    def poke(self, context: Context) -> bool:
        assignments = [self._assignment_for(task, context) for task in self.tasks_served()]
        alone = Assignment(self.runbook, self.task_id, self.ledger_choice)
        return all(self._is_in_order(assignment, context) for assignment in assignments or [alone])

    def _is_in_order(self, assignment: Assignment, context: Context) -> bool:
        runbook = assignment.runbook

        def recover(attempt: Attempt, ledger: "Ledger") -> bool | Retry:
            runbook.register(ledger)
            live_run = runbook_core.job_status(runbook.name, ledger).live_run
            if live_run and live_run != runbook_core.unfinished_run(runbook.name, attempt.key, ledger):
                log.info("Run %s of %s holds the lease. Waiting until it ends or lapses.", live_run, runbook.name)
                return False
            outcome = runbook.run_pass(replace(attempt, mode="recover"), ledger)
            if isinstance(outcome, Retry):
                return outcome
            # If it aborted or the job is suspended, that is for the job's own task to find again and to report.
            if outcome.status == "not_due":
                log.info("%s has nothing to reconcile.", runbook.name)
            else:
                log_report(outcome)
            return outcome.status != "overlap"

        return self.perform(assignment, context, recover)

    def tasks_served(self) -> list[RunbookOperator]:
        """Those in this Dag that run the job. A decorated function has a job for each time that it is called."""
        runners = (task for task in self.dag.tasks if isinstance(task, RunbookOperator))
        return [task for task in runners if self.runbook in (task.runbook, getattr(task, "declared", None))]

    def _assignment_for(self, task: RunbookOperator, context: Context) -> Assignment:
        needed = {name: value for name, value in task.op_kwargs.items() if name in names_for_checking(task.runbook)}
        before = self.get_flat_relative_ids(upstream=True)
        for source, _ in XComArg.iter_xcom_references(needed):
            if source.task_id not in before:
                raise AirflowFailException(
                    f"Reconciling {task.runbook.name!r} needs the result of the task {source.task_id!r}. "
                    f"Put that task before {self.task_id!r}."
                )
        arguments = {**dict.fromkeys(task.op_kwargs), **task.render_template(needed, context)}
        return Assignment(task.runbook, self.task_id, self.ledger_choice or task.ledger_choice, arguments)
