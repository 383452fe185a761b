"""The events with which the step of a `runbook_asset` ends."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from dagster_runbook.checks import findings
from dagster_runbook.step import Reports, Step
from runbook_core import RunbookError, job_status


def asset_events(step: Step, reports: Reports) -> Iterator[Any]:
    """Only a generator that yields no output ends green without materializing."""
    if step.publish(reports):
        value, metadata = step.output(reports)
        yield dg.Output(value, metadata=metadata)
    yield from _check_results(step)
    if not all(report.ok for report in reports.values()):
        raise step.failure(reports)


def _check_results(step: Step) -> list[dg.AssetCheckResult]:
    assert step.asset_key
    try:
        found = list(findings(step.book, job_status(step.book.name, step.ledger)))
    except RunbookError as error:
        description = f"Not evaluated: {step.text_of(error)}"
        return [
            dg.AssetCheckResult(passed=False, check_name=key.name, description=description)
            for key in step.context.selected_asset_check_keys
        ]
    return [dg.AssetCheckResult(**finding.of(step.asset_key)) for finding in found]
