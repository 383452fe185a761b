"""Prometheus gauges. They are read from the ledger at each scrape, so they outlive the job's own process."""

from collections.abc import Callable

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from runbook_core.watch.status import JobStatus, status_of
from runbook_core.web.visit import Visit

# Prometheus sets the label `job` itself, and would rename ours.
_JOB = "runbook"

_GAUGES: dict[str, tuple[str, Callable[[JobStatus], float | None]]] = {
    "last_success_timestamp_seconds": (
        "When the last good scheduled run ended, or 0 if none has.",
        lambda status: status.last_success_at.timestamp() if status.last_success_at else 0,
    ),
    "expected_items": ("The floor that the job's `expect` sets.", lambda status: status.expect),
    "debt": ("Open debts, one for each item and date.", lambda status: status.debt),
    "debt_age_runs": ("For how many runs the oldest debt has been unpaid.", lambda status: status.oldest_debt_age),
    "quarantined_items": ("Items with a piece in quarantine.", lambda status: status.quarantined),
    "unknown_outcomes": ("Pieces that may or may not have been delivered.", lambda status: status.unknown),
    "problems": ("The problems that status names.", lambda status: len(status.problems)),
    "silent": ("1 if a scheduled time is past its grace with no good run.", lambda status: bool(status.silence)),
    "suspended": ("1 if the job waits for a person to resume it.", lambda status: bool(status.suspended)),
    "running": ("1 if a run holds the lease.", lambda status: bool(status.live_run)),
}


def metrics(visit: Visit) -> bytes:
    statuses = [status_of(visit.tx, job) for job in visit.jobs()]
    registry = CollectorRegistry()
    for name, (meaning, read) in _GAUGES.items():
        gauge = Gauge(f"runbook_{name}", meaning, [_JOB], registry=registry)
        for status in statuses:
            if (value := read(status)) is not None:
                gauge.labels(status.job).set(value)
    counts = Gauge("runbook_items", "The items of the last scheduled run's date.", [_JOB, "state"], registry=registry)
    for status in statuses:
        for state, count in status.counts or ():
            counts.labels(status.job, state).set(count)
    return generate_latest(registry)
