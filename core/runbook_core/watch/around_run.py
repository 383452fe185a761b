"""A job's own heartbeat and alerts, around one of its passes. Neither can fail the run, or delay it by much."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from typing import TypeVar

from runbook_core.contract.errors import LedgerError, RunbookError
from runbook_core.contract.job import Job
from runbook_core.contract.text import plain
from runbook_core.decide.verdict import GOOD
from runbook_core.ledger.database import Ledger
from runbook_core.report.model import Report
from runbook_core.run.attempt import Attempt
from runbook_core.watch.background import in_background
from runbook_core.watch.heartbeat import PING_SECONDS, Signal, ping
from runbook_core.watch.routes import Undelivered, error_line

T = TypeVar("T")

WAIT_SECONDS = 10.0
"""The longest that a run waits for all of its pings and alerts together. What is left, the next tick sends."""
HURRIED_WAIT_SECONDS = 3.0
"""After a cancellation, an engine soon kills the process."""


class Herald:
    def __init__(self, job: Job, ledger: Ledger, attempt: Attempt) -> None:
        self._job, self._ledger, self._attempt = job, ledger, attempt
        self._alerts = job.constants.alerts
        # Only what could end a silence is a heartbeat.
        self._heartbeat = job.constants.heartbeat if attempt.mode == "work" and attempt.date is None else None
        self._started: list[Future[None]] = []

    def around(self, operation: Callable[[], T], *, opens_run: bool) -> T:
        if self._heartbeat and opens_run and self._attempt.number == 1:
            self._started = [self._spawn(partial(ping, self._heartbeat, "start"))]
        try:
            outcome = operation()
        except BaseException as error:
            said = error_line(error, [*self._attempt.secrets, *self._urls()])
            fail = partial(self._ping, "fail", (self._attempt.redact or str)(said))
            tell = partial(self._tell_outage, error) if isinstance(error, LedgerError) else self._tick
            self._await(fail, tell, seconds=WAIT_SECONDS if isinstance(error, Exception) else HURRIED_WAIT_SECONDS)
            raise
        if isinstance(outcome, Report):
            self._await(partial(self._ping_verdict, outcome), self._tick, seconds=WAIT_SECONDS)
        else:
            wait(self._started, PING_SECONDS)
        return outcome

    def give_up(self, error: LedgerError) -> None:
        """For a run that ends on this error with tries to spare."""
        self._await(partial(self._tell_outage, error), seconds=WAIT_SECONDS)

    def _ping_verdict(self, report: Report) -> None:
        expect = 0 if self._job.queue else self._job.constants.expect or 0
        if not report.ok or (report.status in GOOD and report.counts.done < expect):
            self._ping("fail", str(report))
        elif report.status in GOOD:
            self._ping("success", str(report))
        else:
            wait(self._started)

    def _ping(self, signal: Signal, body: str) -> None:
        if self._heartbeat:
            wait(self._started)
            ping(self._heartbeat, signal, body)

    def _tick(self) -> None:
        if self._alerts:
            from runbook_core.watch.job_watch import AfterRunWatch, tick_of

            tick = tick_of(AfterRunWatch, self._job.name, self._ledger, self._alerts, retries=1)
            if tick.state in ("blocked", "retryable"):
                raise Undelivered(tick.result)

    def _tell_outage(self, error: LedgerError) -> None:
        if self._alerts and self._attempt.last:
            from runbook_core.watch.outage import ledger_is_down

            ledger_is_down(self._ledger, self._alerts, error, retries=1)

    def _await(self, *calls: Callable[[], None], seconds: float) -> None:
        if wait([self._spawn(call) for call in calls], seconds).not_done:
            self._warn(f"not waiting more than {seconds:g} s for its alerts and heartbeat")

    def _spawn(self, call: Callable[[], None]) -> Future[None]:
        def logged() -> None:
            try:
                call()
            except (Undelivered, RunbookError) as error:
                self._warn(str(error))
            except Exception as error:
                self._warn(f"its alerts failed with {error_line(error, self._urls())}")

        return in_background(logged)

    def _urls(self) -> list[str]:
        return [url for url in (*self._alerts, self._job.constants.heartbeat) if isinstance(url, str)]

    def _warn(self, text: str) -> None:
        self._attempt.log.log(logging.WARNING, "%s", plain(f"{self._job.name}: {text}"))
