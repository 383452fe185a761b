"""The scheduled time that has had no good run."""

import json
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from runbook_core.contract.clock import utc
from runbook_core.contract.schedule import Schedule
from runbook_core.ledger import vitals
from runbook_core.ledger.database import Transaction
from runbook_core.ledger.jobs import JobRecord
from runbook_core.ledger.runs import RunRecord

START_SECONDS = 300
"""How long a scheduler may take to start a run."""


def first_unserved(tx: Transaction, job: JobRecord, run: RunRecord | None) -> datetime | None:
    """The first scheduled time after `run`. It may lie ahead, and never before the schedule was set."""
    schedule = job.schedule
    if schedule.cron is None:
        return None
    since = max(run.at if run else _watched_from(tx, job), _rescheduled_at(tx, job))
    return next(fire for fire in schedule.fire_times(utc(since)) if not (run and _serves(schedule, run, fire)))


def is_overdue(job: JobRecord, fire: datetime, now: float) -> bool:
    return utc(now) > fire + _engines_lag(job.schedule, fire) + job.constants.grace


def _watched_from(tx: Transaction, job: JobRecord) -> float:
    """A job that its first run registered is just past the scheduled time of that run."""
    by_a_run = vitals.newest_run(tx, job.id, vitals.IS_SCHEDULED, vitals.started_by(job.registered_at + START_SECONDS))
    return job.registered_at - (START_SECONDS if by_a_run else 0)


def _serves(schedule: Schedule, run: RunRecord, fire: datetime) -> bool:
    """An engine may date a run by its period's end, hours before the time at which it fired."""
    return run.started_at >= fire.timestamp() and run.period_end >= schedule.period_at(fire).end.timestamp()


def _engines_lag(schedule: Schedule, fire: datetime) -> timedelta:
    """Where the clocks change, ours is the earliest instant, and an engine's may be one shift later."""
    zone = ZoneInfo(schedule.timezone)
    local = fire.astimezone(zone)
    repeated = local.replace(fold=1).timestamp() - fire.timestamp()
    # A skipped time comes at the very instant of the jump.
    skipped = (local.utcoffset() or timedelta()) - (
        (fire - timedelta(seconds=1)).astimezone(zone).utcoffset() or timedelta()
    )
    return max(timedelta(seconds=repeated), skipped)


def _rescheduled_at(tx: Transaction, job: JobRecord) -> float:
    for at, data in vitals.definition_changes(tx, job.id):
        if any(line.startswith(("schedule:", "constant timezone:")) for line in json.loads(data)["diff"]):
            return float(at)
    return 0
