"""What the benchmarks share: fresh databases, fresh processes, and a job whose items cost nothing."""

import itertools
import json
import logging
import multiprocessing
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

from runbook_core import Ledger, Report, Runbook
from runbook_core.contract.clock import ManualClock
from tests.support.postgres import Cluster

FIRST_NIGHT = datetime(2026, 1, 2, 2, tzinfo=UTC)


@contextmanager
def databases() -> Iterator[dict[str, Callable[[], str]]]:
    """For each kind of database, a function that gives the URL of a new one. Both sync each commit to disk."""
    numbers = itertools.count()
    with tempfile.TemporaryDirectory() as folder, Cluster() as cluster:
        yield {"SQLite": lambda: f"sqlite:///{folder}/{next(numbers)}.db", "PostgreSQL": cluster.new_database}


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), logging.disable) as pool:
        return pool.submit(function, *arguments).result()


def account(number: int) -> str:
    return f"acct-{number}"


def no_op_job(count: int, *, checked: bool = True, **constants: Any) -> Runbook:
    """Its target is a set in memory, and its ids are text, listed out of order."""
    book, written = Runbook("benchmark", schedule="0 2 * * *", **constants), set[str]()
    book.items(lambda: (account(number * 7919 % count) for number in range(count)))

    def export(key: str) -> None:
        written.add(key)

    book.output(export, exists=(lambda key: key in written) if checked else None)
    return book


def timed_run(book: Runbook, url: str, night: int = 0, expected: str = "success", **more: Any) -> tuple[float, Report]:
    """The whole of `run()`, from opening the ledger to the report, on a clock that is set to that night."""
    clock = ManualClock(FIRST_NIGHT + timedelta(days=night))
    started = time.perf_counter()
    with Ledger(url, clock) as ledger:
        report = book.run(ledger=ledger, clock=clock, **more)
    seconds = time.perf_counter() - started
    if report.status != expected:
        raise RuntimeError(f"The run was to end as {expected}:\n{report}")
    return seconds, report


def warm_up(url: str) -> None:
    """Imports and migrations happen once in a ledger's life, and the peer's aren't timed either."""
    book = Runbook("warm-up")
    book.items(lambda: [1])
    book.output(lambda: None, name="export")
    book.run(ledger=url)


def show(results: dict[str, Any]) -> None:
    print(json.dumps(results, indent=2, ensure_ascii=False), flush=True)
