"""Runs that failed, aborted or crashed. Those with no good run between them are one incident."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from runbook_core.decide.verdict import GOOD
from runbook_core.ledger.jobs import JobRecord
from runbook_core.ledger.runs import RunRecord
from runbook_core.report.fixes import rerun
from runbook_core.watch.problem import Problem
from runbook_core.watch.wording import when


@dataclass
class Streak:
    runs: list[RunRecord] = field(default_factory=list)
    ended_by: RunRecord | None = None

    def problem(self, job: JobRecord) -> Problem:
        first, last, zone = self.runs[0], self.runs[-1], job.constants.display_timezone
        again = rerun(job.source, last.label if last.backfill else None)
        run = f"{'Backfill' if last.backfill else 'Run'} {last.run_id} for {last.label}"
        earlier = f" It is number {len(self.runs):,} in a row since {when(first.started_at, zone)}." * (first != last)
        if last.status is None or last.memory.crashed:
            began = when(last.started_at, zone)
            text = f"{run}, begun at {began}, stopped without a report, and its lease lapsed.{earlier}"
            twice = "twice: the first run reconciles, the second repays" if job.state.last_run == last.run_id else ""
            return Problem("crashed", text, f"{again}  # {twice or 'it repays the debt'}")
        text = f"{run} {last.status} at {when(last.finished_at or last.started_at, zone)}.{earlier}"
        fix = f"{again}  # once the cause is mended, or let the next run repay it"
        return Problem("failed" if last.status == "failed" else "aborted", text, fix, last.cause or "")


def streaks(runs: Iterable[RunRecord]) -> list[Streak]:
    """Oldest first. A good backfill ends only the failures of its own date."""
    found = [Streak()]
    for run in runs:
        current = found[-1]
        if run.status not in GOOD:
            current.runs.append(run)
        elif current.runs and (not run.backfill or all(bad.label == run.label for bad in current.runs)):
            current.ended_by = run
            found.append(Streak())
    return [streak for streak in found if streak.runs]
