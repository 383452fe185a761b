"""How a page's time grows from 400 items to 100,000. Run as `python -m benchmarks.page`.

Each large ledger is timed in turns with a small one of the same kind, through the whole app but with no socket.
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from itertools import count
from typing import Any

from starlette.testclient import TestClient

from runbook_core.web import create_app
from tests.support.history import History, write_history
from tests.support.postgres import Cluster

ROUNDS = 21

# The nights and the items on each, for the large ledger and the small; and whether the job is a queue.
SIZES = {
    "100,000 over a year / 400 over 16 nights": ((365, 274), (16, 25), False),
    "a queue of 100,000 over a year / of 400 over 16 nights": ((365, 274), (16, 25), True),
    "7 nights of 100,000 / 7 nights of 400": ((7, 100_000), (7, 400), False),
}


def addresses(history: History) -> dict[str, str]:
    return {
        "overview": "/",
        "job": "/job?job=usage",
        "later items": f"/job?job=usage&after=3{history.first_item}",
        "search": f"/job?job=usage&q={history.last_item}",
        "run": f"/run?job=usage&run={history.last_run}",
        "item": f"/item?job=usage&item={history.last_item}",
        "metrics": "/metrics",
    }


def compare(large: History, small: History) -> dict[str, dict[str, float]]:
    sides = [
        (TestClient(create_app(side.ledger), base_url="http://localhost"), addresses(side)) for side in (large, small)
    ]
    results = {}
    for page in addresses(large):
        rounds = [[_seconds(client, paths[page]) for client, paths in sides] for _ in range(ROUNDS)]
        large_ms, small_ms = (statistics.median(side) * 1000 for side in zip(*rounds, strict=True))
        results[page] = {"large_ms": large_ms, "small_ms": small_ms, "ratio": large_ms / small_ms}
    return results


def _seconds(client: TestClient, path: str) -> float:
    start = time.perf_counter()
    client.get(path).raise_for_status()
    return time.perf_counter() - start


def measure_on(new_url: Callable[[], str]) -> dict[str, Any]:
    return {
        f"{name}, {'half owed' if owed else 'all delivered'}": compare(
            *(write_history(new_url(), nights, size, half_owed=owed, queue=queue) for nights, size in sizes)
        )
        for name, (*sizes, queue) in SIZES.items()
        for owed in (False, True)
    }


def measure() -> dict[str, Any]:
    """For each database, pair of ledgers and page: the median milliseconds of each ledger, and their ratio."""
    numbers = count()
    with tempfile.TemporaryDirectory() as folder, Cluster() as cluster:
        return {
            "SQLite": measure_on(lambda: f"sqlite:///{folder}/{next(numbers)}.db"),
            "PostgreSQL": measure_on(cluster.new_database),
        }


def show(results: dict[str, Any]) -> None:
    for database, cases in results.items():
        for case, pages in cases.items():
            print(f"{database}: {case}")
            for page, times in pages.items():
                print(f"  {page:12} {times['large_ms']:7.1f} ms / {times['small_ms']:5.1f} ms = {times['ratio']:.2f}")


if __name__ == "__main__":
    show(measure())
