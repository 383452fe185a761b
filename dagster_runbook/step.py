"""One try of a Dagster step: its passes, and their outcomes in Dagster's terms."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import dagster as dg

from dagster_runbook.launch import Launch
from dagster_runbook.metadata import Metadata, report_metadata
from dagster_runbook.summary import RunSummary
from dagster_runbook.supplies import Supplies
from dagster_runbook.waiting import cancel_if_waiting
from runbook_core import (
    Attempt,
    DefinitionError,
    Ledger,
    LedgerUnavailable,
    Report,
    Retry,
    Runbook,
    RunbookError,
    Summary,
    repaid_dates,
    report_of_key,
)
from runbook_core.engines import error_text, needs_another_run

T = TypeVar("T")
Reports = dict[str | None, Report]
"""By partition key."""


class DagsterExecutionInterruptedError(dg.DagsterError, dg.DagsterExecutionInterruptedError):
    """An interrupt that no retry policy retries, since it is a `DagsterError`. Executors know it by its name."""


class Step:
    """`name` is the same for all tries and shards. `items` is a list from upstream, or one for each partition."""

    def __init__(
        self,
        context: dg.OpExecutionContext,
        book: Runbook,
        locate: Callable[[], str],
        *,
        name: str | None = None,
        asset_key: dg.AssetKey | None = None,
        given: Mapping[str, Any] | None = None,
        items: Any = None,
    ) -> None:
        self.context, self.book, self._locate, self._given, self._items = context, book, locate, given or {}, items
        self.launch = Launch(context, book)
        self._supplies = Supplies(context, self.launch.job, book)
        self._name = name or self.launch.step
        keys = self.launch.assets.keys if self.launch.assets else ()
        self.asset_key = asset_key or (next(iter(keys)) if len(keys) == 1 else None)
        self._current: tuple[str | None, Attempt] | None = None

    @property
    def ledger(self) -> str:
        return self._locate()

    def run(self) -> Reports:
        """Raises unless every partition's run has a report."""
        return self.each(partial(self.once, self.book.run_pass))

    def each(self, call: Callable[[Attempt, Ledger], T | Retry]) -> dict[str | None, T]:
        """Make the call for each partition. No error leaves with its secrets, or with a chain that holds them."""
        try:
            outcome = self._each(call)
        except (dg.DagsterExecutionInterruptedError, KeyboardInterrupt):
            self._record_termination()
            problem: BaseException = DagsterExecutionInterruptedError("The step was terminated.")
        except BaseException as error:
            problem = self._problem(error)
        else:
            if not isinstance(outcome, Retry):
                return outcome
            problem = self.retry(outcome.reason, outcome.delay)
        raise problem

    def once(self, call: Callable[[Attempt, Ledger], T], attempt: Attempt, ledger: Ledger) -> T | Report:
        """The outcome of the call, unless an earlier try has ended the run."""
        earlier = report_of_key(self.book.name, attempt.key, ledger) if self.launch.may_have_a_report() else None
        if earlier and self.launch.stands_by(earlier):
            self.context.log.info(f"Run {earlier.run_id} has ended as {earlier.status}, and is not tried again.")
            outcome: T | Report = earlier
        else:
            outcome = call(attempt, ledger)
        while needs_another_run(outcome, self.book, attempt):
            self._observe(self._current[0] if self._current else None, outcome)
            outcome = call(attempt, ledger)
        return outcome

    def retry(self, reason: str, delay: float) -> dg.RetryRequested:
        request = dg.RetryRequested(max_retries=self.launch.number, seconds_to_wait=self.launch.delay(delay))
        request.args = (reason,)
        return request

    def publish(self, reports: Reports) -> bool:
        """Log all that the step's output doesn't carry. True if it may have one."""
        complete = all(map(self._materializes, reports.values()))
        partitions = self.launch.partitions()
        for partition, report in reports.items():
            for summary in repaid_dates(report, self.book.constants.tolerate):
                if partitions and (repaid := partitions.key_of(summary.business_date)):
                    self._materialize(repaid, report_metadata(report, summary), f"Repaid by run {report.run_id}.")
            if not self._materializes(report):
                self._observe(partition, report)
            elif not complete:
                self._materialize(partition, report_metadata(report), None)
        return complete

    def output(self, reports: Reports) -> tuple[Any, Metadata]:
        """The value and its metadata. A range's value is a summary for each partition."""
        summaries = {key: RunSummary.kept_at(self.ledger, Summary.of(report)) for key, report in reports.items()}
        if len(reports) == 1:
            return next(iter(summaries.values())), report_metadata(next(iter(reports.values())))
        for partition, report in reports.items() if self.asset_key else ():
            self.describe_asset(report_metadata(report), partition)
        return summaries, {}

    def describe_asset(self, metadata: Metadata, partition: str | None = None) -> None:
        context = dg.AssetExecutionContext(self.context)
        context.add_asset_metadata(metadata, asset_key=self.asset_key, partition_key=partition)

    def failure(self, reports: Reports) -> dg.Failure:
        """For the runs that materialize nothing."""
        lacking = [report for report in reports.values() if not self._materializes(report)]
        first = min(lacking, key=lambda report: report.ok)
        others = f"\n{len(lacking) - 1} more of the range's {len(reports)} partitions failed." * (len(lacking) > 1)
        description = f"{first.job}, {first.business_date}: {first.status}. {first.cause or ''}\n{first.counts}{others}"
        return dg.Failure(description, metadata=report_metadata(first), allow_retries=False)

    def text_of(self, error: BaseException) -> str:
        text = error_text(error, self._supplies.secrets)
        return text.removeprefix(f"{type(error).__name__}: ") if isinstance(error, RunbookError) else text

    def _each(self, call: Callable[[Attempt, Ledger], T | Retry]) -> dict[str | None, T] | Retry:
        outcomes = {}
        with Ledger(self.ledger) as ledger, ExitStack() as stack:
            for partition, attempt in self._attempts(stack):
                self._current = partition, attempt
                # The run keeps the lease while it waits, so no later partition could start.
                if isinstance(outcome := call(attempt, ledger), Retry):
                    return outcome
                outcomes[partition] = outcome
        return outcomes

    def _attempts(self, stack: ExitStack) -> Iterator[tuple[str | None, Attempt]]:
        attempts = self.launch.attempts(self._name)
        if len(attempts) > 1 and self.book.constants.shards > 1:
            raise DefinitionError(f"The job {self.book.name!r} has shards, so a run takes one partition, not a range.")
        resources = self._supplies.open(stack, self._given)
        by_partition = len(attempts) > 1 and self._items is not None and isinstance(self._items, Mapping)
        for partition, attempt in attempts.items():
            items = self._items[partition] if by_partition else self._items
            yield partition, replace(attempt, resources=resources, items=items, secrets=self._supplies.secrets).pinned()

    def _problem(self, error: BaseException) -> Exception:
        hopeless = isinstance(error, RunbookError) and not isinstance(error, LedgerUnavailable)
        if hopeless or self.launch.last or not isinstance(error, Exception):
            return dg.Failure(self.text_of(error), allow_retries=False)
        return self.retry(self.text_of(error), self.book.constants.retry_delay.total_seconds())

    def _materializes(self, report: Report) -> bool:
        return report.is_good and not self.launch.recovering

    def _materialize(self, partition: str | None, metadata: Metadata, description: str | None) -> None:
        if self.asset_key:
            self.context.log_event(dg.AssetMaterialization(self.asset_key, description, metadata, partition))

    def _observe(self, partition: str | None, report: Report) -> None:
        if self.asset_key:
            description = report.cause or report.status
            self.context.log_event(dg.AssetObservation(self.asset_key, description, report_metadata(report), partition))

    def _record_termination(self) -> None:
        """A pass records its own cancellation. A shard's leaves the run to the finish, which Dagster won't start."""
        if self._current:
            partition, attempt = self._current
            with suppress(RunbookError), Ledger(self.ledger) as ledger:
                cancel_if_waiting(self.book, attempt.key, ledger)
                if report := report_of_key(self.book.name, attempt.key, ledger):
                    self._observe(partition, report)
