"""Watching a job from Dagster's daemon. A tick only reads and alerts: the work is done in runs."""

import json
from datetime import UTC, datetime
from typing import Any

import dagster as dg

from dagster_runbook import tags
from dagster_runbook.actions import action_jobs
from dagster_runbook.binding import Binding, Target, dagster_name
from dagster_runbook.checks import findings
from dagster_runbook.waiting import close_forsaken_run
from runbook_core import JobStatus, Ledger, Recovery, Runbook, RunbookError, Tick, job_status, watch_job


def reconcile_sensor(
    target: Target,
    runbook: Runbook | None = None,
    *,
    job: Any = None,
    name: str | None = None,
    run_config: Any = None,
    minimum_interval_seconds: int = 30,
    default_status: dg.DefaultSensorStatus = dg.DefaultSensorStatus.RUNNING,
    resource_key: str | None = None,
) -> dg.SensorDefinition:
    """After a crash, launch one reconcile-only run and one repayment. Send the job's alerts, silence included.

    It brings the Launchpad's jobs with it. An asset or job of your own needs `runbook`. `job` is a wider asset
    job, with downstream assets, to launch for the repayment.
    """
    binding = Binding.of(target, runbook, resource_key)
    book = binding.book
    recovery = binding.job(target, "recovery", f"After a crash of {book.name}, reconciles it, and then repays it.")
    checks = target.check_keys if isinstance(target, dg.AssetsDefinition) else ()

    @dg.sensor(
        name=name or f"{dagster_name(book)}_sensor",
        jobs=[recovery, *filter(None, [job]), *action_jobs(binding)],
        description=f"Recovers {book.name} from a crash, and raises its alerts.",
        minimum_interval_seconds=minimum_interval_seconds,
        default_status=default_status,
        required_resource_keys={binding.resource_key},
    )
    def watch(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        tick, status = _look(binding, context)
        for alert in tick.alerts:
            context.log.warning(alert)
        # A live run's numbers are on their way, and it reports them itself.
        settled = status.last_run_id and not status.live_run
        seen, events = json.loads(context.cursor or "{}"), []
        for finding in findings(book, status):
            state = [finding.passed, finding.numbers]
            if (settled or finding.name == "no_silence") and seen.get(finding.name) != state:
                seen[finding.name] = state
                keys = [check.asset_key for check in checks if check.name == finding.name]
                events += [dg.AssetCheckEvaluation(**finding.of(key)) for key in keys]
        requests = []
        if status.recovery:
            launched = job if job and status.recovery.action == "repay" else recovery
            requests.append(_request(binding, status.recovery, launched.name, run_config))
        return dg.SensorResult(
            run_requests=requests,
            skip_reason=None if requests else str(tick),
            cursor=json.dumps(seen),
            asset_events=list(events),
        )

    return watch


def _look(binding: Binding, context: dg.SensorEvaluationContext) -> tuple[Tick, JobStatus]:
    book = binding.book
    try:
        with Ledger(binding.resource(context.resources).location()) as ledger:
            book.register(ledger)
            close_forsaken_run(book, context.instance, ledger)
            return watch_job(book.name, ledger, alerts=book.constants.alerts), job_status(book.name, ledger)
    except RunbookError as error:
        problem = str(error)
    raise RunbookError(problem)  # Out here, because Dagster shows even a suppressed cause, which may quote the URL.


def _request(binding: Binding, recovery: Recovery, job_name: str, run_config: Any) -> dg.RunRequest:
    """Dagster launches each run key once, and unlike a mark of our own it forgets one whose tick was dropped."""
    now = datetime.now(UTC)
    at = binding.book.schedule.last_fire(now) or now
    request = binding.request(
        binding.partitions.clamp(at) if binding.partitions else at,
        {tags.RECOVER: "true"} if recovery.action == "reconcile" else {},
        run_key=recovery.key,
        job_name=job_name,
        run_config=run_config,
    )
    if isinstance(request, dg.SkipReason):
        raise RunbookError(f"The crash of {binding.book.name!r} can't be recovered: {request.skip_message}")
    return request
