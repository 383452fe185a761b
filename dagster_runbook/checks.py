"""A job's health as asset checks. A run and the sensor both judge it from the ledger."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import dagster as dg

from dagster_runbook.binding import dagster_name
from runbook_core import JobStatus, Runbook, escaped


def check_specs(book: Runbook, key: dg.AssetKey) -> list[dg.AssetCheckSpec]:
    checks = {"no_debt": "No item is owed, for any date.", "no_quarantine": "No item is in quarantine."}
    if book.constants.expect:
        checks["expected_count"] = f"At least {book.constants.expect:,} items are done for the latest date."
    if book.schedule.cron:
        checks["no_silence"] = "The latest scheduled time has had a good run, or is within its grace."
    return [dg.AssetCheckSpec(name, asset=key, description=description) for name, description in checks.items()]


@dataclass(frozen=True)
class Finding:
    name: str
    passed: bool
    description: str
    severity: dg.AssetCheckSeverity
    numbers: dict[str, int] = field(default_factory=dict)

    def of(self, key: dg.AssetKey) -> dict[str, Any]:
        """The keywords of a run's `AssetCheckResult`, and of a sensor's `AssetCheckEvaluation`."""
        return {
            "asset_key": key,
            "check_name": self.name,
            "passed": self.passed,
            "description": escaped(self.description),
            "severity": self.severity,
            "metadata": self.numbers,
        }


def findings(book: Runbook, status: JobStatus) -> Iterator[Finding]:
    warn, error = dg.AssetCheckSeverity.WARN, dg.AssetCheckSeverity.ERROR
    name, debt, held = dagster_name(book), status.debt, status.quarantined
    owed = f"{debt:,} owed. The report names each, with the reason. The next run tries those that wait for no person."
    yield Finding("no_debt", not debt, owed if debt else "Nothing is owed.", warn, {"debt": debt})
    release = f"{held:,} in quarantine. Once the cause is fixed, launch the job {name}_release."
    yield Finding("no_quarantine", not held, release if held else "Nothing is held.", warn, {"quarantined": held})
    if expect := book.constants.expect:
        numbers = {"done": status.counts.done if status.counts else 0, "expected": expect}
        text = status.low_count or ("The latest date has enough." if status.counts else "No run has finished yet.")
        yield Finding("expected_count", not status.low_count, text, error, numbers)
    if book.schedule.cron:
        yield Finding("no_silence", not status.silence, status.silence or "No scheduled run is overdue.", error)
