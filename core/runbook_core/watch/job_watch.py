"""The watch over one job: its status, as events."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from runbook_core.contract.errors import LedgerError, LedgerUnavailable, RunbookError
from runbook_core.contract.keys import unescape_id
from runbook_core.ledger import items, jobs, vitals
from runbook_core.ledger.database import Ledger, LedgerLocation, ledger_at
from runbook_core.ledger.runs import RunRecord
from runbook_core.report.build import stored_report
from runbook_core.report.fixes import at_ledger, command
from runbook_core.report.wording import counted, id_list, shown_id
from runbook_core.watch import acks
from runbook_core.watch.failures import Streak
from runbook_core.watch.loop import Watch
from runbook_core.watch.outage import ledger_is_down, ledger_is_up
from runbook_core.watch.problem import Problem, ProblemKind
from runbook_core.watch.recovery import Recovery
from runbook_core.watch.routes import Alerts, Route, routes_to
from runbook_core.watch.status import JOB, POSSIBLE_CAUSES, Inspection, JobStatus
from runbook_core.watch.tick import Event, Reading, Tick
from runbook_core.watch.waiting import aged_debt, aged_items
from runbook_core.watch.wording import when

MAX_GROUPS = 5
"""The most problems that one alert spells out."""

_TITLES: dict[ProblemKind, str] = {
    "suspended": "suspended",
    "silence": "silent",
    "low count": "low count",
    "quarantine": "items in quarantine",
    "outcome unknown": "outcome unknown",
    "vanished": "outputs have vanished",
    "missed dates": "dates were missed",
    "aged debt": "aged debt",
}


def watch_job(
    job: str, ledger: LedgerLocation = None, *, alerts: Alerts = (), recover: Callable[[Recovery], object] | None = None
) -> Tick:
    """One tick: send `alerts` what is due to each, and call `recover` once for each step that a crash needs."""
    with ledger_at(ledger) as found:
        return tick_of(partial(JobWatch, recover=recover), job, found, alerts)


def watch_jobs(job: str | None, ledger: Ledger, alerts: Sequence[str]) -> list[Tick]:
    """A tick for this job, or for each. To a watcher that nobody reads, even a missing ledger is news."""
    try:
        with ledger.open().read() as tx:
            names = [record.name for record in jobs.every(tx)] if job is None else [job]
    except LedgerError as error:
        if not alerts and not isinstance(error, LedgerUnavailable):
            raise
        return [ledger_is_down(ledger, alerts, error)]
    if not names:
        raise RunbookError(f"The ledger at {ledger} has no job to watch.")
    return [watch_job(name, ledger, alerts=alerts) for name in names]


def tick_of(
    watch: Callable[[str, Ledger, Alerts], Watch], job: str, ledger: Ledger, alerts: Alerts, *, retries: int = 3
) -> Tick:
    alerts = [route.destination for route in routes_to(alerts, "")]
    try:
        ready = watch(job, ledger, alerts)
    except LedgerUnavailable as error:
        return replace(ledger_is_down(ledger, alerts, error, retries=retries), subject=job)
    notices, tick = ledger_is_up(ledger, alerts), ready.tick()
    state = "update" if notices and tick.state == "quiet" else tick.state
    return replace(tick, state=state, alerts=notices + tick.alerts)


class JobWatch(Watch):
    _kind = JOB
    _creates_ledger = False

    def __init__(
        self, job: str, ledger: Ledger, alerts: Alerts, recover: Callable[[Recovery], object] | None = None
    ) -> None:
        with ledger.open().read() as tx:
            record = jobs.named(tx, job)
        self._opened = ledger
        remind_every = record.constants.remind_every
        super().__init__(
            record.name,
            self._runs_and_open_items,
            ledger=ledger,
            alerts=alerts,
            action=recover,
            remind_every=remind_every,
        )

    def _runs_and_open_items(self, cursor: Mapping[str, Any] | None) -> Reading:
        with self._opened.read() as tx:
            job = jobs.named(tx, self.subject)
            look = Inspection(tx, job)
            status, alerts = _with_aged_items(look), _Alerts(look)
            place: dict[str, Any] = {
                "run": look.settled(),
                "date": look.good and look.good.label,
                "members": _members(status),
                "crashed": any(problem.kind == "crashed" for problem in status.problems),
            }
            before = cursor or place
            of_failures = partial(alerts.of_failures, newly_crashed=place["crashed"] and not before["crashed"])
            events = [
                *map(of_failures, look.streaks(before["run"])),
                *alerts.of_problems(status, before["members"]),
                *alerts.of_routes(status),
                *alerts.of_dates_between(before["date"], place["date"], status),
            ]
            if maintenance := acks.untested(tx, job):
                events.append(alerts.test(maintenance))
        if maintenance and self._routes and job.state.test_alert_at is None:
            acks.expect_ack(self._opened, job.name)
        return Reading(
            _result(status),
            events,
            place,
            summary=f"run {status.last_run_id or 'none'}, {counted(len(status.problems), 'problem')}",
            request=status.recovery,
            next=at_ledger(status.problems[0].fix, self._opened) if status.problems else None,
        )

    def _meant_for(self, route: Route, reading: Reading) -> Reading:
        return replace(reading, events=[event for event in reading.events if event.key != f"route {route.name}"])


class AfterRunWatch(JobWatch):
    """It comes only after a run, so it can't notice that none comes."""

    _counts_as_watched = False
    _send_seconds = 8.0


class _Alerts:
    """Each text is enough to work the incident from."""

    def __init__(self, look: Inspection) -> None:
        self._look, self._job, self._ledger = look, look.job, look.tx.ledger

    def of_failures(self, streak: Streak, *, newly_crashed: bool) -> Event:
        """A crash is news even within an incident: it changes the fix."""
        problem, key = self._with_report(streak.problem(self._job), streak.runs[-1]), f"failure {streak.runs[0].run_id}"
        title = f"a run {problem.kind}"
        if mender := streak.ended_by:
            problem = replace(problem, fix=f"# none needed: run {mender.run_id} has since ended as {mender.status}")
            return self._event(key, f"{title}, and a later one worked", [problem])
        return replace(self._event(key, title, [problem]), lasting=True, changed=newly_crashed)

    def of_problems(self, status: JobStatus, known: Mapping[str, Sequence[str]]) -> Iterator[Event]:
        tx = self._look.tx
        for kind, title in _TITLES.items():
            if problems := [problem for problem in status.problems if problem.kind == kind]:
                told = set(known.get(kind, ()))
                new = {m.partition("|")[0] for problem in problems for m in problem.members if m not in told}
                problems.sort(key=lambda problem: told.issuperset(problem.members))
                if kind == "silence" and any(warning.kind == "not checked" for warning in status.warnings):
                    problems = [replace(problems[0], text=f"{problems[0].text} {POSSIBLE_CAUSES}")]
                elif kind == "aged debt" and new:
                    problems = list(aged_debt(tx, self._job, status.oldest_debt_age, items.among(tx, new)))
                lead = f"New since the last alert: {id_list(set(map(unescape_id, new)))}." if told and new else ""
                event = self._event(kind, title, problems, lead)
                yield replace(event, lasting=True, changed=bool(new), remind=kind != "aged debt")

    def of_routes(self, status: JobStatus) -> Iterator[Event]:
        """The routes that work hear of one that doesn't."""
        for problem in status.problems:
            if problem.kind == "route blocked":
                event = self._event(f"route {problem.members[0]}", "an alert route is blocked", [problem])
                yield replace(event, lasting=True)

    def of_dates_between(self, after: str | None, before: str | None, status: JobStatus) -> Iterator[Event]:
        """A low date that a run caught up on, or that came and went between two ticks."""
        if after and before and status.expect and not status.low_count and not self._job.queue:
            dates = vitals.listed_between(self._look.tx, self._job.id, after, before)
            counts = ((date.label, date.counts) for date in dates if date.counts and not date.counts["queued"])
            if low := list(filter(None, (self._look.shortfall(label, count["done"]) for label, count in counts))):
                yield self._event(f"low count before {before}", "low count on an earlier date", low)

    def test(self, maintenance: RunRecord) -> Event:
        sent = when(maintenance.started_at, self._job.constants.display_timezone)
        hours = self._job.constants.ack_within.total_seconds() / 3600
        text = f"This is the test alert of the maintenance run at {sent}. Say within {hours:g} h that it reached you."
        problem = Problem("test alert", text, command("ack", self._job.name))
        return self._event(f"test {maintenance.run_id}", "test alert", [problem])

    def _with_report(self, problem: Problem, run: RunRecord) -> Problem:
        if (report := stored_report(self._look.tx, run.run_id)) is None:
            return problem
        facts, errors = [problem.text], [problem.evidence]
        facts.append(f"Its date has {report.counts}." if report.counts.listed else "Nothing of its date was planned.")
        if owed := {debt.item for debt in report.debts if debt.incurred_by == run.run_id}:
            facts.append(f"It left owed{', among others' * ('debts' in report.omitted)}: {id_list(owed)}.")
        alike = {failure.signature: failure for failure in reversed(report.failures) if failure.errors}
        for failure in list(alike.values())[:MAX_GROUPS]:
            if failure.errors[-1] not in problem.evidence:
                whose = "the run" if failure.item is None else shown_id(failure.item)
                errors.append(f"{failure.output} of {whose}: {failure.errors[-1]}")
        return replace(problem, text=" ".join(facts), evidence="\n".join(filter(None, errors)))

    def _event(self, key: str, title: str, problems: list[Problem], lead: str = "") -> Event:
        job, more = self._job, len(problems) - MAX_GROUPS
        item = problems[0].item
        blocks = [
            f"Job {job.name}, owned by {job.owner}.",
            lead,
            *(problem.spelled(self._ledger) for problem in problems[:MAX_GROUPS]),
            f"And {more:,} more of other kinds." * (more > 0),
            f"Its attempts and dates: {at_ledger(command('item', job.name, item), self._ledger)}" if item else "",
            f"Status: {at_ledger(command('status', job.name), self._ledger)}",
        ]
        return Event(key, f"{job.name}: {title}", "\n\n".join(filter(None, blocks)))


def _with_aged_items(look: Inspection) -> JobStatus:
    """Status reads only the oldest debts. The watch needs all, to know which are new."""
    status = look.status()
    problems = [
        replace(problem, members=aged_items(look.tx, look.job)) if problem.kind == "aged debt" else problem
        for problem in status.problems
    ]
    return replace(status, problems=problems)


def _members(status: JobStatus) -> dict[str, list[str]]:
    members: defaultdict[str, list[str]] = defaultdict(list)
    for problem in status.problems:
        if problem.members and problem.kind in _TITLES:
            members[problem.kind] += problem.members
    return {kind: sorted(found) for kind, found in members.items()}


def _result(status: JobStatus) -> str:
    run = f"run {status.last_run_id} ended as {status.last_status}" if status.last_run_id else "no finished run"
    kinds = ", ".join(dict.fromkeys(problem.kind for problem in status.problems))
    return f"{run}; {f'open: {kinds}' if kinds else 'no open problem'}"
