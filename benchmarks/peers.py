"""Durable items a second, beside DBOS at its best: steps in one workflow, and SQLite in WAL mode."""

import sqlite3
import time
from contextlib import closing
from statistics import median
from typing import Any

import psutil
import psycopg

from benchmarks.common import account, databases, in_new_process, no_op_job, show, warm_up

ROUNDS = 3
CHECKED_ITEMS = 100_000
COMMITTED_ITEMS = 5_000


def dbos_rate(url: str, count: int) -> float:
    from dbos import DBOS

    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection:
            connection.execute("PRAGMA journal_mode = WAL")
    DBOS(config={"name": "benchmark", "system_database_url": url, "log_level": "ERROR", "enable_otlp": False})
    written = set()

    @DBOS.step()
    def export(item: str) -> None:
        written.add(item)

    @DBOS.workflow()
    def job(count: int) -> None:
        for number in range(count):
            export(account(number))

    DBOS.launch()
    job(1)
    started = time.perf_counter()
    job(count)
    seconds = time.perf_counter() - started
    DBOS.destroy()
    return len(written) / seconds


def our_rate(url: str, count: int, checked: bool) -> float:
    warm_up(url)
    book = no_op_job(count, checked=checked)
    started = time.perf_counter()
    report = book.run(ledger=url)
    return report.counts.done / (time.perf_counter() - started)


def server_microseconds(url: str, count: int, checked: bool) -> float:
    """The processor time that PostgreSQL spends on an item, which bounds what one ledger can serve."""
    with psycopg.connect(url, autocommit=True) as connection:
        [(pid_file,)] = connection.execute("SELECT pg_read_file('postmaster.pid')")
    server = psutil.Process(int(pid_file.split()[0]))

    def spent() -> float:
        time.sleep(1)  # The time of a connection's process is counted once it has ended.
        return sum(server.cpu_times()[:4]) + sum(sum(child.cpu_times()[:2]) for child in server.children())

    warm_up(url)
    before = spent()
    no_op_job(count, checked=checked).run(ledger=url)
    return (spent() - before) / count * 1e6


def measure() -> dict[str, Any]:
    """Medians of rounds in which the three take turns, each in a new process and a new database."""
    results = {}
    with databases() as kinds:
        for kind, new_url in kinds.items():
            rounds = [
                (
                    in_new_process(dbos_rate, new_url(), COMMITTED_ITEMS),
                    in_new_process(our_rate, new_url(), CHECKED_ITEMS, True),
                    in_new_process(our_rate, new_url(), COMMITTED_ITEMS, False),
                )
                for _ in range(ROUNDS)
            ]
            dbos, checked, committed = map(median, zip(*rounds, strict=True))
            results[kind] = {
                "DBOS": f"{dbos:,.0f}/s",
                "checked": f"{checked:,.0f}/s, {checked / dbos:.1f}x",
                "a commit each": f"{committed:,.0f}/s, {committed / dbos:.1f}x",
            }
        results["PostgreSQL's processor time for an item"] = {
            "checked": f"{server_microseconds(kinds['PostgreSQL'](), CHECKED_ITEMS, True):.0f} µs",
            "a commit each": f"{server_microseconds(kinds['PostgreSQL'](), COMMITTED_ITEMS, False):.0f} µs",
        }
    return results


if __name__ == "__main__":
    show(measure())
