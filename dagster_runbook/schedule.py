"""The job's own cron as a Dagster schedule."""

from contextlib import suppress
from typing import Any

import dagster as dg

from dagster_runbook.binding import Binding, Target, dagster_name
from runbook_core import DefinitionError, Runbook, RunbookError, job_status


def runbook_schedule(
    target: Target,
    runbook: Runbook | None = None,
    *,
    job: Any = None,
    name: str | None = None,
    tags: dict[str, str] | None = None,
    run_config: Any = None,
    default_status: dg.DefaultScheduleStatus = dg.DefaultScheduleStatus.RUNNING,
    resource_key: str | None = None,
) -> dg.ScheduleDefinition:
    """Launch `target` on its runbook's schedule, unless the job is suspended.

    An asset or job of your own needs `runbook`. `job` is a wider asset job to launch instead, with downstream assets.
    """
    binding = Binding.of(target, runbook, resource_key)
    book = binding.book
    if book.schedule.cron is None:
        raise DefinitionError(f"The job {book.name!r} has no schedule. Give it one, such as schedule='0 2 * * *'.")

    @dg.schedule(
        cron_schedule=book.schedule.cron,
        execution_timezone=book.schedule.timezone,
        name=name or f"{dagster_name(book)}_schedule",
        job=job or binding.job(target, "job", f"Delivers the latest period of {book.name}, and repays its debt."),
        description=f"Runs {book.name} for the period that ended last.",
        default_status=default_status,
        required_resource_keys={binding.resource_key},
    )
    def tick(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        # If the ledger can't say, launch: a run retries, and is seen when it fails. A tick is neither.
        with suppress(RunbookError):
            if reason := job_status(book.name, binding.resource(context.resources).location()).suspended:
                return dg.SkipReason(f"Suspended: {reason} To go on, launch the job {dagster_name(book)}_resume.")
        return binding.request(context.scheduled_execution_time, tags or {}, run_config=run_config)

    return tick
