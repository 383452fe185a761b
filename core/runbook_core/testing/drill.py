"""The fire drill: a crash at every point of a job, and a verdict on what the recovery made of each."""

import datetime as dt
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from functools import cache
from itertools import pairwise

from runbook_core.contract.errors import DefinitionError
from runbook_core.contract.job import Job
from runbook_core.report.model import Report
from runbook_core.run.incidents import NotProduced
from runbook_core.runbook import Runbook
from runbook_core.testing import findings
from runbook_core.testing.effects import Difference, Effects
from runbook_core.testing.fate import Crash
from runbook_core.testing.findings import Drill, Finding, Harm
from runbook_core.testing.points import Point
from runbook_core.testing.rounds import Round, Rounds, SetStage, Stage
from runbook_core.testing.scratch import Scratch
from runbook_core.testing.visits import STEP_ROLES


def fire_drill(
    runbook: Runbook,
    stage: SetStage = lambda folder: Stage(),
    *,
    items: int = 3,
    date: dt.date | dt.datetime | str | None = None,
    max_crashes: int = 500,
) -> Drill:
    """Kill one night of the job at every point, recover, and compare the outcome with that of a night with no crash.

    `stage` is called for each round with an empty folder, and returns or yields a fresh `Stage`. Only the first
    `items` items are used. `date` is the night's business date. A job with more than `max_crashes` points is refused.
    """
    if type(items) is not int or items < 1:
        raise DefinitionError(f"`items` is how many items to use, from 1 up, not {items!r}.")
    job = runbook.job()
    with closing(Scratch()) as scratch:
        rounds = Rounds(job, stage, scratch, items, date)
        sound = rounds.plain()
        if found := list(_faults_without_a_crash(job, sound, rounds.few.ids)):
            return Drill(job.name, rounds.few.ids, (), found)
        crashes = _crashes(_survey(rounds, sound))
        if len(crashes) > max_crashes:
            raise DefinitionError(
                f"The drill of {job.name!r} needs {len(crashes)} crashes. Raise max_crashes to hold it."
            )
        examiner = _Examiner(job, rounds, sound)
        for point, committed in crashes:
            examiner.examine(point, committed)
        return examiner.verdict()


def _faults_without_a_crash(job: Job, sound: Round, ids: list[str]) -> Iterator[Finding]:
    report, called = sound.report, Counter((visit.name, visit.item) for visit in sound.calls)
    if unseen := [failure for failure in report.failures if NotProduced.__name__ in failure.errors[-1]]:
        step, item = job.steps[unseen[0].output], unseen[0].item
        evidence = f"it was called {called[step.name, item]} times for item {item!r}, which is still owed"
        yield Finding("doubled", step.name, findings.never_yes(step), [evidence])
    elif not report.ok or report.debts:
        name = next((failure.output for failure in report.failures), job.name)
        yield Finding("stuck", name, findings.FAILS_ANYWAY, _left_undone(report))
    elif not ids:
        raise DefinitionError(f"The job {job.name!r} lists no items for {report.business_date} on this stage.")
    else:
        for step in job.steps.values():
            if skipped := [item for item in ids if not called[step.name, item]]:
                evidence = f"counted as done and never written: item {', '.join(map(repr, skipped))}"
                yield Finding("lost", step.name, findings.always_yes(step), [evidence])


def _survey(rounds: Rounds, sound: Round) -> Mapping[Point, bool]:
    """Find the points, and make sure that only a crash can make two rounds differ."""
    _require_alike(
        sound,
        rounds.plain(),
        "Two rounds with no crash had different outcomes. Make everything afresh in the stage function, and leave "
        "times, run ids and random values out of the outcome.",
    )
    forked = rounds.forked(None)
    _require_alike(
        sound,
        forked,
        "A round in a forked process had another outcome, so a crash can't be judged. Keep what the job writes in a "
        "file, on a server, or in the lists, dicts and objects of your own that the Stage supplies as resources.",
    )
    return forked.life.passed


def _require_alike(sound: Round, other: Round, advice: str) -> None:
    difference = Difference.between(other.effects, least=sound.effects, most=sound.effects)
    if lines := [*difference.lines(), *_left_undone(other.report)]:
        raise DefinitionError("\n  ".join([advice, *lines]))


def _crashes(passed: Mapping[Point, bool]) -> list[tuple[Point, bool]]:
    """Each place once, for the last item to reach it: that one has the most finished work behind it."""
    last = {point.place: point for point in passed}
    # Nothing happens between the call of a step and its first line.
    idle = {point for first, point in pairwise(passed) if first.when == "before" and first.visit.role in STEP_ROLES}
    chosen = (p for p in passed if last[p.place] == p and not (p in idle and p.when == "line"))
    return [(point, committed) for point in chosen for committed in (False, True) if passed[point] or not committed]


class _Examiner:
    def __init__(self, job: Job, rounds: Rounds, sound: Round) -> None:
        self._job, self._rounds, self._expected = job, rounds, sound.effects
        self._effects_without = cache(lambda *withheld: rounds.plain(withheld).effects)
        self._crashes: list[str] = []
        self._findings: dict[tuple[str, str], Finding] = {}
        self._notes: Counter[str] = Counter()
        """How many crashes each applies to."""
        self._made_by = {name: self._expected - self._effects_without((name, None)) for name in job.steps}
        """The effects of each step, and of those that wait for it."""
        if not any(self._made_by.values()):
            raise DefinitionError("The stage's outcome is the same whether the job runs or not, so it shows no harm.")

    def examine(self, point: Point, committed: bool) -> None:
        played = self._rounds.forked(Crash(point.__eq__, committed))
        if not played.life.killed:
            self._notes["the run took another path, and was not killed"] += 1
            return
        ledger = f", with the ledger's latest successes {'committed' if committed else 'lost'}"
        crash = f"{point}{ledger * played.life.passed[point]}"
        self._crashes.append(crash)
        if finding := self._judge(point, played):
            first = self._findings.setdefault((finding.step, finding.advice), finding)
            self._findings[finding.step, finding.advice] = replace(first, crashes=[*first.crashes, crash])

    def verdict(self) -> Drill:
        notes = [f"In {count} of the rounds, {note}." for note, count in self._notes.items()]
        notes += [
            f"The outcome shows nothing of {name!r}, so harm there would go unseen."
            for name, effects in self._made_by.items()
            if not effects
        ]
        return Drill(self._job.name, self._rounds.few.ids, self._crashes, list(self._findings.values()), notes)

    def _judge(self, point: Point, played: Round) -> Finding | None:
        blockers = played.report.blockers
        unknown = [(b.output, b.item) for b in blockers if b.kind == "outcome unknown"]
        unlisted = {b.item for b in blockers if b.kind == "unlisted item"}
        difference = Difference.between(played.effects, least=self._expected, most=self._expected)
        if unknown:
            # All, some or none of a piece that is named as unknown may be there. The rest must be, and none twice.
            floor = self._effects_without(*unknown)
            bounded = Difference.between(played.effects, least=self._expected & floor, most=self._expected | floor)
            difference = bounded._replace(stray=Effects())
        waiting = unlisted | {item for _, item in unknown}
        stuck = not played.report.ok and not waiting
        if not (difference or stuck or any(debt.item not in waiting for debt in played.report.debts)):
            for step in {step for step, _ in unknown}:
                self._notes[f"the outcome of {step!r} was named as unknown, for a person to resolve"] += 1
            if unlisted:
                self._notes["a finished item had left the listing and waited for a person; a `lookup` spares that"] += 1
            return None
        return self._finding(point, played, difference, unlisted=bool(unlisted))

    def _finding(self, point: Point, played: Round, difference: Difference, *, unlisted: bool) -> Finding:
        report = played.report
        repeated = _repeated(played)
        failing = [failure.output for failure in report.failures if failure.output in self._job.steps]
        harm = "stuck" if failing else _harm_of(difference)
        name = failing[0] if failing else self._culprit(point, difference, repeated)
        step = self._job.steps[name]
        interrupted = point.visit.may_write and point.visit.name == name and point.when != "before"
        if unlisted and harm == "lost":
            advice = findings.UNLISTED
        elif difference.lost and difference.lost & self._effects_without((name, point.visit.item)):
            advice = findings.UNDONE  # It was not the work under way that was lost.
        else:
            advice = findings.advice_for(harm, step, interrupted=interrupted, repeated=name in repeated)
        return Finding(harm, name, advice, [*difference.lines(), *_left_undone(report)])

    def _culprit(self, point: Point, difference: Difference, repeated: set[str]) -> str:
        """The step that accounts for most of the harm with the fewest effects. Failing that, the likeliest."""
        harmed = (difference.doubled + difference.lost).keys()
        order = [step.name for step in self._job.shape.steps]

        def guilt(name: str) -> tuple[int, ...]:
            if accounted := len(harmed & self._made_by[name].keys()):
                return accounted, -len(self._made_by[name]), order.index(name)
            return 0, name in repeated, name == point.visit.name

        return max(self._job.steps, key=guilt)


def _harm_of(difference: Difference) -> Harm:
    if difference.doubled:
        return "doubled"
    return "damaged" if difference.stray else "lost" if difference.lost else "stuck"


def _repeated(played: Round) -> set[str]:
    """The steps that the recovery called for an item for which the killed run had begun them."""
    begun = {point.visit for point in played.life.passed if point.when != "before"}
    return {visit.name for visit in begun.intersection(played.calls)}


def _left_undone(report: Report) -> list[str]:
    owed = [f"item {debt.item!r} still owes {', '.join(debt.outputs)}: {debt.evidence}" for debt in report.debts[:1]]
    return owed or ([] if report.ok else [f"the run ended {report.status}: {report.cause}"])
