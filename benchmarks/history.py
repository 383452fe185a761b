"""A year of nights of 10,000 items, one of them in quarantine: the last nights' runs, and the commands that look."""

import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.common import account, databases, in_new_process, show, timed_run, warm_up
from runbook_core import Runbook

NIGHTS = 365
ITEMS = 10_000
ROUNDS = 9
COMMANDS = (["status"], ["report", "benchmark"], ["debt", "benchmark"], ["item", "benchmark", account(5)], ["watch"])


def nightly_job() -> Runbook:
    """Maintenance is a run of its own, so it is left out of the night's time."""
    book, latest = Runbook("benchmark", schedule="0 2 * * *", maintenance_every=None), {}
    book.items(lambda: map(account, range(ITEMS)))

    @book.output(exists=lambda item, period: latest.get(item.id, "") >= period.label)
    def export(item: Any, period: Any) -> None:
        if item.id == account(137):
            raise PermissionError("denied")
        latest[item.id] = period.label

    return book


def nights(url: str, count: int, attempts: int = 1) -> list[float]:
    warm_up(url)
    book = nightly_job()
    return [timed_run(book, url, night, "partial", attempts=attempts)[0] for night in range(count)]


def command_seconds(command: list[Any]) -> float:
    started = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode > 1 or not done.stdout:
        raise RuntimeError(f"{command} failed: {done.stderr}")
    return time.perf_counter() - started


def measure() -> dict[str, Any]:
    baseline = [sys.executable, "-c", "import sqlalchemy; from pydantic import BaseModel; print()"]
    runbook = Path(sys.executable).with_name("runbook")
    results = {}
    with databases() as kinds:
        for kind, new_url in kinds.items():
            first = median(in_new_process(nights, new_url(), 1)[0] for _ in range(5))
            last = median(in_new_process(nights, url := new_url(), NIGHTS)[-ROUNDS:])
            results[kind] = {"run": f"{first * 1000:.0f} ms, then {last * 1000:.0f} ms ({last / first:.2f}x)"}
            for words in COMMANDS:
                pairs = [
                    (command_seconds([runbook, *words, "--ledger", url]), command_seconds(baseline))
                    for _ in range(ROUNDS)
                ]
                ours, bare = map(median, zip(*pairs, strict=True))
                results[kind][words[0]] = f"{ours * 1000:.0f} ms against {bare * 1000:.0f} ms ({ours / bare:.2f}x)"
    return results


if __name__ == "__main__":
    show(measure())
