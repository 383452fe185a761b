"""One try of an Airflow task as one pass of a run."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from airflow.sdk import BaseOperator, Context
from airflow.sdk.exceptions import AirflowFailException, AirflowTaskTimeout

from airflow_runbook import internals
from airflow_runbook.arguments import as_items, resources_for
from airflow_runbook.dag_runs import engine_key, timing
from airflow_runbook.ledgers import LedgerChoice
from airflow_runbook.retries import has_runbook_backoff, longest_wait, try_number
from runbook_core import Attempt, Cancellation, Report, Retry, Runbook, RunbookError
from runbook_core.engines import LedgerUnavailable, needs_another_run, secret_values

if TYPE_CHECKING:
    from runbook_core import Ledger

T = TypeVar("T")

TIMEOUT_BACKSTOP_SECONDS = 1
log = logging.getLogger("airflow.task.runbook")


def log_report(report: Report) -> None:
    """It starts on a line of its own, since the UI doesn't wrap its long first line."""
    level = logging.ERROR if not report.ok else logging.WARNING if report.status == "partial" else logging.INFO
    log.log(level, "The report:\n%s", report)


class AnotherPass(Exception):
    """Fails this try, so that Airflow starts the next."""


class TaskKilled(BaseException):
    """It is no `Exception`, so no catch-all in a step takes it for an item's failure."""


@dataclass(frozen=True)
class Assignment:
    """A job as one Dag run has it, with its templates rendered."""

    runbook: Runbook
    task_id: str
    """The task under whose name the run is kept."""
    ledger: LedgerChoice
    arguments: Mapping[str, Any] = field(default_factory=dict, repr=False)
    items: Any = field(default=None, repr=False)


class PassOperator(BaseOperator):
    """A task whose try is a pass."""

    ui_color = "#dbeafe"
    _in_pass = False

    def on_kill(self) -> None:
        """Airflow calls this from its SIGTERM handler and, unless it raises, lets the task go on."""
        is_first = self._cancellation.error is None
        killed = TaskKilled("Airflow stopped the task (SIGTERM).")
        self._cancellation.cancel(killed)
        if is_first and self._in_pass:
            raise killed

    def perform(
        self, assignment: Assignment, context: Context, one_pass: "Callable[[Attempt, Ledger], T | Retry]"
    ) -> T:
        """Returns what the pass ended with, unless that is the wish for another."""
        try:
            attempt = self._attempt(assignment, context)
            with assignment.ledger.find() as ledger, self._stoppable():
                outcome = one_pass(attempt, ledger)
                while needs_another_run(outcome, assignment.runbook, attempt):
                    log_report(outcome)
                    outcome = one_pass(attempt, ledger)
        except (TaskKilled, AirflowTaskTimeout) as stop:
            stop.__context__ = None  # Airflow would log, unmasked, the error that a step was handling.
            raise
        except LedgerUnavailable:
            raise
        except RunbookError as error:
            raise AirflowFailException(str(error)) from None
        if not isinstance(outcome, Retry):
            return outcome
        if internals.HAS_RETRY_POLICIES:
            # Set only now, since the user's own policy is for other errors: to fail here would leave no report.
            is_ours = has_runbook_backoff(self, assignment.runbook.constants)
            delay = timedelta(seconds=outcome.delay) if is_ours else None
            self.retry_policy = internals.retry_after(AnotherPass, delay, outcome.reason)
        raise AnotherPass(f"The next try does only what is left, after: {outcome.reason}")

    @cached_property
    def _cancellation(self) -> Cancellation:
        return Cancellation()

    def _attempt(self, assignment: Assignment, context: Context) -> Attempt:
        ti = context["ti"]
        at, date = timing(context["dag_run"], assignment.runbook)
        return Attempt(
            key=engine_key(ti.dag_id, assignment.task_id, ti.run_id),
            number=try_number(self, context),
            last=ti.try_number > ti.max_tries,
            at=at,
            date=date,
            resources=resources_for(assignment.runbook, assignment.arguments, context),
            items=as_items(assignment.items),
            attempts=(self.retries or 0) + 1,
            engine_delay=longest_wait(self, context),
            secrets=tuple(secret_values(assignment.arguments)),
            redact=internals.mask_secrets,
            log=log,
            cancellation=self._cancellation,
        )

    @contextmanager
    def _stoppable(self) -> Iterator[None]:
        # Airflow raises its time-out once, and a step with a bare `except` would swallow it.
        limit = self.execution_timeout or timedelta()
        timed_out = AirflowTaskTimeout(f"The task's execution_timeout of {limit} is over.")
        backstop = threading.Timer(
            limit.total_seconds() + TIMEOUT_BACKSTOP_SECONDS, self._cancellation.cancel, [timed_out]
        )
        try:
            if limit:
                backstop.start()
            self._in_pass = True
            yield
        finally:
            self._in_pass = False
            backstop.cancel()
