"""How a job stands, worked out from the ledger when asked: a dead job need not announce itself."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from runbook_core.contract.clock import utc
from runbook_core.decide.verdict import Status
from runbook_core.ledger import cursors, items, jobs, leases, runs, vitals
from runbook_core.ledger.database import LedgerLocation, Transaction, ledger_at
from runbook_core.ledger.jobs import JobRecord
from runbook_core.ledger.tables import IS_OPEN_DEBT
from runbook_core.report.fixes import WHY, command, rerun
from runbook_core.report.model import Counts
from runbook_core.report.wording import counted
from runbook_core.watch import facts, silence, waiting
from runbook_core.watch.facts import Fact
from runbook_core.watch.failures import Streak, streaks
from runbook_core.watch.problem import Problem
from runbook_core.watch.recovery import Recovery, recovery_after
from runbook_core.watch.wording import when

JOB = "job"
"""The kind of subject under which a job's cursors are kept."""
POSSIBLE_CAUSES = (
    "Possible causes: the scheduler is stopped, the schedule is paused, the job's code fails to load, "
    "its run waits in a queue, or it can't reach this ledger."
)


@dataclass(frozen=True)
class JobStatus:
    job: str
    owner: str
    display_timezone: str
    registered: Fact
    checked: Fact
    executed: Fact
    produced: Fact
    published: Fact
    watched_at: datetime | None
    """When a sensor or `runbook watch` last looked."""
    suspended: str | None
    silence: str | None
    low_count: str | None
    counts: Counts | None
    """Of the last scheduled run's date. None until a run has finished its work."""
    expect: int | None
    debt: int
    oldest_debt_age: int
    """In runs."""
    quarantined: int
    unknown: int
    last_success_at: datetime | None
    last_run_id: str | None
    last_status: Status | None
    live_run: str | None
    problems: list[Problem]
    """Worst first."""
    warnings: list[Problem]
    """What the ledger can't explain by itself."""
    recovery: Recovery | None


def job_status(job: str, ledger: LedgerLocation = None) -> JobStatus:
    with ledger_at(ledger) as found, found.open().read() as tx:
        return status_of(tx, jobs.named(tx, job))


def job_statuses(ledger: LedgerLocation = None) -> list[JobStatus]:
    with ledger_at(ledger) as found, found.open().read() as tx:
        return [status_of(tx, job) for job in jobs.every(tx)]


def status_of(tx: Transaction, job: JobRecord) -> JobStatus:
    return Inspection(tx, job).status()


class Inspection:
    """One look at one job, within a transaction."""

    def __init__(self, tx: Transaction, job: JobRecord) -> None:
        self.tx, self.job, self.now = tx, job, tx.now()
        self.live = next((lease.run_id for lease in leases.live(tx, job.id)), None)
        self.holder = runs.find(tx, job.state.last_run)
        self.good = vitals.good_run_due_last(tx, job.id)
        self.asked = vitals.newest_run(tx, job.id, vitals.IS_SCHEDULED)
        self.unserved = silence.first_unserved(tx, job, self.good)
        self.cursors = cursors.of_subject(tx, f"{JOB}:{job.name}").values()

    def status(self) -> JobStatus:
        tx, job = self.tx, self.job
        worked = vitals.newest_run(tx, job.id, vitals.DID_WORK, vitals.IS_SCHEDULED)
        last = vitals.newest_run(tx, job.id, vitals.IS_FINISHED, ~vitals.IS_MAINTENANCE)
        oldest = vitals.oldest_debt_tick(tx, job.id)
        age = 0 if oldest is None else job.state.tick - oldest
        holds, silent, low = waiting.Holds(tx, job), self._silence(), self._low_count()
        watched = max((cursor.watched_at for cursor in self.cursors if cursor.watched_at), default=None)
        produced, published = facts.produced_and_published(tx, job)
        problems = [
            self._suspension(),
            *(streak.problem(job) for streak in self.streaks(self.settled()) if not streak.ended_by),
            silent,
            low,
            *holds.problems(),
            *waiting.missed_dates(tx, job),
            *waiting.aged_debt(tx, job, age),
            *self._unheard(),
        ]
        return JobStatus(
            job=job.name,
            owner=job.owner,
            display_timezone=job.constants.display_timezone,
            registered=facts.registered(job),
            checked=facts.checked(self.asked),
            executed=facts.executed(worked, due=bool(self.unserved and self.unserved <= utc(self.now))),
            produced=produced,
            published=published,
            watched_at=utc(watched) if watched else None,
            suspended=job.state.suspended,
            silence=silent.text if silent else None,
            low_count=low.text if low else None,
            counts=facts.counts_now(tx, job, worked) if worked else None,
            expect=job.constants.expect,
            debt=0 if oldest is None else self._debt(),
            oldest_debt_age=age,
            quarantined=holds.quarantined,
            unknown=holds.unknown,
            last_success_at=utc(self.good.finished_at) if self.good and self.good.finished_at else None,
            last_run_id=last.run_id if last else None,
            last_status=last.status if last else None,
            live_run=self.live,
            problems=list(filter(None, problems)),
            warnings=list(self._warnings(watched)),
            recovery=None if self.live else recovery_after(tx, job, self.holder),
        )

    def settled(self) -> int:
        """The serial number of the last run that put all earlier failures behind it."""
        run = vitals.newest_run(self.tx, self.job.id, vitals.IS_SCHEDULED, vitals.IS_GOOD)
        return (run and run.id) or 0

    def streaks(self, after: int) -> list[Streak]:
        found = vitals.verdicts_after(self.tx, self.job.id, after)
        if self.holder and self.holder.status is None and not self.live:
            found.append(self.holder)
        return streaks(sorted(found, key=lambda run: run.id or 0))

    def shortfall(self, label: str, done: int) -> Problem | None:
        expect = self.job.constants.expect
        if not expect or done >= expect:
            return None
        text = f"Only {counted(done, 'item')} done for {label}, and at least {expect:,} are expected."
        again = rerun(self.job.source, None if self.job.queue else label)
        return Problem("low count", text, f"{again}  # once the job's source lists them all, and they can be delivered")

    def _at(self, timestamp: float) -> str:
        return when(timestamp, self.job.constants.display_timezone)

    def _debt(self) -> int:
        run = self.holder
        if run and run.debt is not None and not self.job.state.acted_on:
            return run.debt
        return items.count(self.tx, self.job.id, IS_OPEN_DEBT)

    def _suspension(self) -> Problem | None:
        state = self.job.state
        if not state.suspended:
            return None
        text = f"Suspended at {self._at(state.suspended_at or self.now)}: no run delivers until a person resumes it."
        fix = f"{command('resume', self.job.name, None, WHY)}  # once the cause is mended"
        return Problem("suspended", text, fix, state.suspended)

    def _silence(self) -> Problem | None:
        job, fire = self.job, self.unserved
        if fire is None or not silence.is_overdue(job, fire, self.now):
            return None
        good = self.good and self.good.finished_at
        text = f"No good run for the time scheduled at {self._at(fire.timestamp())}, or any since. "
        text += f"The last one ended at {self._at(good)}. " if good else "It has never had one. "
        fix = f"{rerun(job.source)}  # it catches up on the missed dates"
        if job.state.suspended:
            text, fix = text + "It is suspended.", command("resume", job.name, None, WHY)
        elif holder := self.live and runs.find(self.tx, self.live):
            text += f"Run {holder.run_id} has been going since {self._at(holder.started_at)}."
            fix = f"{rerun(job.source)}  # if that run hangs, stop it first: what it has not done stays owed"
        elif self.holder and self.holder.status is None:
            text += f"Run {self.holder.run_id} stopped without a report."
            fix = f"{rerun(job.source)}  # twice: the first run reconciles, the second catches up"
        elif (run := self.asked) and run.started_at >= fire.timestamp():
            text += f"The latest, {run.run_id}, was for {run.label} and ended as {run.status}."
            return Problem("silence", text, fix, run.cause or "")
        else:
            text += "No run has started since."
        return Problem("silence", text, fix)

    def _low_count(self) -> Problem | None:
        run = self.good
        if run is None or not self.job.constants.expect:
            return None
        if self.job.queue:
            return self.shortfall(run.label, vitals.done_by_runs(self.tx, self.job.id, run.label))
        return self.shortfall(run.label, facts.counts_now(self.tx, self.job, run).done)

    def _unheard(self) -> Iterator[Problem]:
        """The signs that alerts reach no one."""
        job = self.job
        for cursor in self.cursors:
            if cursor.problem and cursor.failing_since and not cursor.is_on_first_try(self.now):
                state = "Blocked" if cursor.blocked else "Failing"
                text = f"{state} since {self._at(cursor.failing_since)}: {cursor.problem}."
                dismiss = command("ack", job.name, route=cursor.route)
                fix = f"# mend it, and the next tick sends its news. The command is for a retired route; or {dismiss}"
                yield Problem("route blocked" if cursor.blocked else "route failing", text, fix, members=[cursor.route])
        sent = job.state.test_alert_at
        if sent is not None and self.now - sent > job.constants.ack_within.total_seconds():
            text = f"Nobody acknowledged the test alert of {self._at(sent)}, so alerts may reach no one."
            yield Problem("test alert", text, f"{command('ack', job.name)}  # if it arrived. Else mend the route")

    def _warnings(self, watched: float | None) -> Iterator[Problem]:
        job = self.job
        fire = silence.first_unserved(self.tx, job, self.asked)
        if fire and silence.is_overdue(job, fire, self.now) and not self.live:
            text = f"Nothing has asked what is due since the time scheduled at {self._at(fire.timestamp())}."
            fix = f"{rerun(job.source)}  # meanwhile, look at the scheduler and its log"
            yield Problem("not checked", f"{text} {POSSIBLE_CAUSES}", fix)
        fire = next(job.schedule.fire_times(utc(watched or job.registered_at)), None)
        if fire and silence.is_overdue(job, fire, self.now):
            text = f"No watch has looked at it{f' since {self._at(watched)}' if watched else ''}"
            causes = "none is set up, its sensor or cron entry is stopped, or it can't reach this ledger"
            fix = f"{command('watch', job.name, alert='URL')}  # every few minutes, best from another host"
            yield Problem("not watched", f"{text}, so a silence may go unseen. Possible causes: {causes}.", fix)
