"""Six nights of one job, with a broken account, a lost database and a killed process."""

import logging
import multiprocessing
import os
import shutil
import signal
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from runbook_core.cli.loading import load_job
from runbook_core.contract.clock import ManualClock
from runbook_core.contract.errors import RunbookError
from runbook_core.contract.items import Item
from runbook_core.ledger import actions, events, items, jobs
from runbook_core.ledger.database import Ledger
from runbook_core.report.model import Report

ACCOUNTS = range(1, 401)
NIGHTS = 6
BROKEN, LOCKED, LAST_TRIED = "137", "210", "288"
ALREADY_THERE = ("288", "289", "290", "291")
SAVED_BEFORE_KILL, KILLED_AT = "100", "120"

Mishap = Callable[[str, str, str], None]
"""Called before a query for an item, with its verb, the account and the date."""


class Scene(NamedTuple):
    title: str
    story: str
    report: Report | None


class Tally(NamedTuple):
    files: int
    complete_accounts: int
    """Those that have one file for each date, and no other."""
    exported_twice: int


class Stage:
    """The job, its warehouse and its files, in one folder. Only the clock is pretend."""

    def __init__(self, folder: Path, ledger_url: str, first_night: datetime | None = None) -> None:
        self.folder, self.ledger_url = folder, ledger_url
        if first_night is None:
            shutil.copy(Path(__file__).with_name("usage.py"), folder)
        self.book = load_job(str(folder / "usage.py"))
        # The last night is the latest real one, so that commands find the job up to date afterwards.
        self.first_night = first_night or self.book.schedule.period_at(datetime.now(UTC)).end - timedelta(NIGHTS - 1)
        self.dates = [f"{self.first_night + timedelta(night - 1):%Y-%m-%d}" for night in range(NIGHTS)]
        self._query = self.book.job().resources["warehouse"].function()
        self.clock = ManualClock(self.first_night)
        self.ledger = Ledger(ledger_url, self.clock)

    def play(self) -> Iterator[Scene]:
        self._fill_warehouse()
        self._spare_the_disk()
        yield Scene("Night 1", f"The destination of account {BROKEN} rejects its credential.", self.run(1))
        yield Scene("Night 2", "It does so again.", self.run(2))
        yield Scene(
            "Night 3",
            f"And again. The write-back of account {LOCKED} fails, and at account {LAST_TRIED} the database goes away.",
            self._lose_database(),
        )
        yield Scene("Night 4", self._kill_a_run(), None)
        yield Scene("Night 5", "The run finds a lapsed lease and no report, so it only reconciles.", self.run(5))
        yield Scene("Night 6", f"It repays all that it may. Account {BROKEN} is still held.", self.run(6))
        self._sql(f"update accounts set key_accepted = 1 where id = {BROKEN}")
        actions.release(self.ledger, self.book.name, BROKEN, who="on-call", why="The credential is renewed.")
        self.clock.advance(timedelta(seconds=1))
        yield Scene("That morning", f"On-call renews the credential, releases {BROKEN} and runs the job.", self.run(6))

    def run(self, night: int, mishap: Mishap = lambda *_: None) -> Report:
        self.clock.advance(max(self.first_night + timedelta(night - 1) - self.clock.now(), timedelta()))

        def warehouse(sql: str, *parameters: str) -> Any:
            verb = sql.partition(" ")[0]
            if parameters:
                mishap(verb, *parameters[:2])
            rows = self._query(sql, *parameters)
            if parameters and verb == "select":
                print(*parameters, file=exports, flush=True)
            return rows

        silent = logging.Logger("demo", logging.CRITICAL)
        with open(self.folder / "exports.log", "a") as exports:
            return self.book.run(ledger=self.ledger, resources={"warehouse": warehouse}, clock=self.clock, log=silent)

    def tally(self) -> Tally:
        found = [sorted(file.stem for file in account.iterdir()) for account in (self.folder / "exports").iterdir()]
        exports = Counter((self.folder / "exports.log").read_text().splitlines())
        return Tally(sum(map(len, found)), found.count(self.dates), sum(count > 1 for count in exports.values()))

    def _fill_warehouse(self) -> None:
        accounts = ", ".join(f"({account}, {str(account) != BROKEN})" for account in ACCOUNTS)
        days = ", ".join(f"('{date}')" for date in self.dates)
        self._sql(f"""
            create table accounts (id integer primary key, key_accepted);
            create table usage (account integer, day, requests, primary key (account, day));
            create table exported (account integer, day, location, primary key (account, day));
            insert into accounts values {accounts};
            insert into usage select id, column1, abs(random() % 10000) from accounts, (values {days});
        """)

    def _spare_the_disk(self) -> None:
        """After a crash each call costs a commit. A scratch ledger needn't survive a power cut, so it needn't wait."""
        if self.ledger.url.database == str(self.folder / "ledger.db"):
            with self.ledger.connect() as for_the_run, self.ledger.connect() as for_its_lease:
                for connection in (for_the_run, for_its_lease):
                    connection.exec_driver_sql("PRAGMA synchronous = OFF")

    def _lose_database(self) -> Report:
        database, away = self.folder / "warehouse.db", self.folder / "warehouse.away"
        self._sql(f"""
            create trigger locked before insert on exported when new.account = {LOCKED}
            begin select raise(abort, 'the row is locked by billing'); end
        """)

        def go_away(verb: str, account: str, date: str) -> None:
            if (account, date) == (LAST_TRIED, self.dates[2]):
                database.rename(away)

        report = self.run(3, go_away)
        away.rename(database)
        self._sql("drop trigger locked")
        return report

    def _kill_a_run(self) -> str:
        export = self.book.job().steps["export"].call.function
        for account in ALREADY_THERE:
            content = export(Item(account, data=True), self.book.schedule.period_for(self.dates[2]), self._query)
            (self.folder / "exports" / account / f"{self.dates[2]}.csv").write_text(content)
        before = self.tally().files
        child = multiprocessing.get_context("spawn").Process(
            target=_run_until_killed, args=(self.folder, self.ledger_url, self.first_night)
        )
        child.start()
        child.join()
        if child.exitcode != -signal.SIGKILL:
            raise RunbookError(f"The demo's fourth night ended with exit code {child.exitcode}, and not by SIGKILL.")
        started = len(list(self.folder.glob(f"exports/*/{self.dates[3]}.csv")))
        with self.ledger.read() as tx:
            corrected = events.count_of_run(tx, jobs.named(tx, self.book.name).state.last_run or "", "repair")
        return (
            f"The database is back, and {len(ALREADY_THERE)} of the owed files turn out to be there already. The run "
            f"corrects {corrected} rows, exports the other {self.tally().files - before - started}, does the owed "
            f"write-backs and starts the new date. After {started} files, its process ({child.pid}) gets SIGKILL. "
            "It leaves no report."
        )

    def _sql(self, script: str) -> None:
        with closing(sqlite3.connect(self.folder / "warehouse.db")) as connection:
            connection.executescript(script)


def _run_until_killed(folder: Path, ledger_url: str, first_night: datetime) -> None:
    stage = Stage(folder, ledger_url, first_night)
    tonight = stage.dates[3]

    def is_saved(account: str) -> bool:
        with stage.ledger.read() as tx:
            row = (items.on_date(tonight), items.among(tx, [account]), items.IS_CLOSED)
            return bool(items.count(tx, jobs.named(tx, stage.book.name).id, *row))

    def die(verb: str, account: str, date: str) -> None:
        # Successes are committed in groups. Waiting for one makes the story the same on a machine of any speed.
        while (account, date) == (str(int(SAVED_BEFORE_KILL) + 1), tonight) and not is_saved(SAVED_BEFORE_KILL):
            time.sleep(0.02)
        if (verb, account, date) == ("insert", KILLED_AT, tonight):
            os.kill(os.getpid(), signal.SIGKILL)

    stage.run(4, die)
