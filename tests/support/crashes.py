"""A job whose side effects are appends, run in real processes that really die."""

import logging
import multiprocessing
import os
import random
import signal
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from runbook_core import Attempt, Ledger, Report, Runbook, RunbookError
from runbook_core.contract.clock import Clock
from runbook_core.ledger import actions, schema
from runbook_core.run import admission, passes, work

processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(
    ["tests.support.crashes", "alembic.script", "psycopg", "sqlalchemy.dialects.postgresql"]
)

NIGHT = datetime(2026, 3, 2, 2, tzinfo=UTC)
PHASES = {
    "migrating": (schema, "_migrate"),
    "taking the lease": (admission, "_compete"),
    "planning": (passes, "store_plan"),
    "reconciling": (passes, "reconcile"),
    "working": (work.Worker, "work_through"),
    "finishing": (passes, "finish"),
}


class ShiftedClock(Clock):
    """Real time, some way ahead, so that a dead process's lease has lapsed without a wait."""

    def __init__(self, seconds):
        self.shift = timedelta(seconds=seconds)

    def now(self):
        return super().now() + self.shift


@dataclass
class Site:
    """One ledger, and one file to which every side effect is appended."""

    folder: Path
    url: str
    items: int = 20
    unchecked: bool = True
    constants: dict = field(default_factory=dict)
    shift: float | None = 0
    """None leaves the ledger on its own clock."""
    at: datetime = NIGHT

    def effects(self):
        path = self.folder / "effects"
        return Counter(path.read_text().split() if path.exists() else [])

    def job(self, around_write=lambda moment, key: None):
        book = Runbook("appends", schedule="0 2 * * *", retry_delay=0, **self.constants)
        book.items(lambda: range(self.items))

        def append(key):
            around_write("before", key)
            with open(self.folder / "effects", "a") as effects:
                effects.write(f"{key}\n")
            around_write("after", key)

        book.output(append, name="checked", exists=lambda key: key in self.effects())
        if self.unchecked:
            book.follow_up(append, name="unchecked")
        return book

    def ledger(self):
        return Ledger(self.url, None if self.shift is None else ShiftedClock(self.shift))

    def one_pass(self, key, book=None):
        with self.ledger() as ledger:
            return (book or self.job()).run_pass(
                Attempt(key=key, at=self.at, clock=ShiftedClock(self.shift or 0)), ledger
            )

    def run(self, book=None):
        with self.ledger() as ledger:
            return (book or self.job()).run(self.at, ledger=ledger, clock=ShiftedClock(self.shift or 0))

    def later(self):
        return replace(self, shift=self.shift + 3600)

    def converge(self):
        """Run until there is nothing left that a run can do. Returns the tally of what came of it all."""
        released = 0
        for _ in range(4):
            report = self.run()
            if report.held:
                released += len(report.held)
                with self.ledger() as ledger:
                    actions.release(ledger, "appends", who="the test", why="it was killed at random")
            elif report.status != "reconcile_only":
                break
        effects, date = self.effects(), report.business_date
        unknown = {blocker.item for blocker in report.blockers if blocker.kind == "outcome unknown"}
        missing = {
            step: {str(n) for n in range(self.items) if f"{n}|{date}|{step}|v1" not in effects}
            for step in ("checked", "unchecked")
        }
        return Counter(
            duplicated=sum(count - 1 for count in effects.values()),
            lost=len(missing["checked"]) + len(missing["unchecked"] - unknown) * self.unchecked,
            unknown=len(unknown),
            released=released,
        )


def start(target, *arguments):
    process = processes.Process(target=_quietly, args=(target, *arguments), daemon=True)
    process.start()
    return process


def _quietly(target, *arguments):
    logging.disable()
    target(*arguments)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def crash_at_point(site, key, point):
    """Die just before or just after the ledger commit or target write that has this number."""
    passed = iter(range(10_000))

    def count(*_):
        if next(passed) == point:
            die()

    @contextmanager
    def counted_write(ledger, write=Ledger.write):
        with write(ledger) as tx:
            yield tx
            count()
        count()

    @contextmanager
    def counted_statement(ledger, write_each=Ledger.write_each):
        count()
        with write_each(ledger) as tx:
            yield tx
        count()

    Ledger.write, Ledger.write_each = counted_write, counted_statement
    site.one_pass(key, site.job(count))


def report_to(results, site, around_write=None):
    """Puts the run's report, or the message of the error that it raised."""
    try:
        results.put(site.run(site.job(around_write) if around_write else None).model_dump_json())
    except RunbookError as error:
        results.put(f"error: {error}")


def outcome(results):
    text = results.get(timeout=120)
    return text if text.startswith("error") else Report.from_json(text)


def _pass_in_phases(site, key, phase):
    def announcing(number, original):
        def announced(*arguments):
            phase.value = number
            try:
                return original(*arguments)
            finally:
                phase.value = 0

        return announced

    for number, (owner, name) in enumerate(PHASES.values(), 1):
        setattr(owner, name, announcing(number, getattr(owner, name)))
    site.one_pass(key)


def storm(kills, new_url, seed=0):
    """SIGKILL passes at random moments. Each picks a phase, and falls a random time after that phase has begun."""
    rng, tally, names = random.Random(seed), Counter(), ["between phases", *PHASES]
    while tally["kills"] < kills:
        with tempfile.TemporaryDirectory() as folder:
            site, key = Site(Path(folder), new_url(folder), items=60, constants={"workers": rng.choice([1, 1, 4])}), "0"
            for number in range(min(rng.randint(3, 12), kills - tally["kills"])):
                key = key if rng.random() < 0.5 else str(number)  # The engine's retry, or a new run.
                aim, phase = rng.choice([*range(1, 7), 4, 5, 5, 5, 5]), processes.Value("b", 0, lock=False)
                process = start(_pass_in_phases, site, key, phase)
                while phase.value < aim and process.is_alive():
                    time.sleep(0.0002)
                time.sleep(rng.expovariate(1 / 0.006))
                process.kill()
                process.join()
                assert process.exitcode in (0, -signal.SIGKILL), "a pass failed by itself"
                if process.exitcode:
                    tally.update(["kills", names[phase.value]])
                site = site.later()
            tally.update(site.converge())
    return tally
