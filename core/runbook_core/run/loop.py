"""Plays the engine's part where there is none: retries, and stopping cleanly on a signal."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from tenacity import RetryCallState, Retrying, retry_if_result

from runbook_core.report.model import Report
from runbook_core.run.attempt import Attempt, Cancellation, Retry


class Terminated(SystemExit):
    """SIGTERM, as an exception, so that the run records its debt before the process ends."""

    def __init__(self) -> None:
        super().__init__(128 + signal.SIGTERM)

    def __str__(self) -> str:
        return "SIGTERM"


def run_to_report(run_pass: Callable[[Attempt], Report | Retry], first: Attempt, tries: int) -> Report:
    attempts = (replace(first, number=number, last=number == tries) for number in range(1, tries + 1))

    def wait(seconds: float) -> None:
        try:
            first.log.warning("waiting %.0f s for the next pass", seconds)
            first.clock.sleep(seconds)
        except BaseException as cancellation:
            # The next pass meets this first, ends the waiting run with a report, and raises it.
            first.cancellation.cancel(cancellation)

    retrying = Retrying(retry=retry_if_result(lambda outcome: isinstance(outcome, Retry)), wait=_asked_for, sleep=wait)
    with _sigterm_cancels(first.cancellation):
        report = retrying(lambda: run_pass(next(attempts)))
    assert isinstance(report, Report), "the last try always ends in a report"
    return report


def _asked_for(state: RetryCallState) -> float:
    assert state.outcome
    retry: Retry = state.outcome.result()
    return retry.delay


@contextmanager
def _sigterm_cancels(cancellation: Cancellation) -> Iterator[None]:
    """Unless the program has a handler of its own."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return

    def cancel(*_: object) -> None:
        if cancellation.error is None:  # A second signal must not interrupt the recording of the first.
            cancellation.cancel(error := Terminated())
            raise error

    signal.signal(signal.SIGTERM, cancel)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
