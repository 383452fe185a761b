"""Items that wait 20 ms each, on 64 workers, as a share of the ideal rate."""

import asyncio
import time
from statistics import median
from typing import Any

from benchmarks.common import account, databases, in_new_process, show, warm_up
from runbook_core import Runbook

ITEMS = 32_000
WORKERS = 64
WAIT = 0.02


def share_of_ideal(url: str, kind: str) -> float:
    book, written = Runbook("benchmark", workers=WORKERS), set[str]()
    book.items(lambda: map(account, range(ITEMS)))

    def sleeps(key: str) -> None:
        time.sleep(WAIT)
        written.add(key)

    async def awaits(key: str) -> None:
        await asyncio.sleep(WAIT)
        written.add(key)

    book.output(sleeps if kind == "threads" else awaits, exists=lambda key: key in written)
    warm_up(url)
    started = time.perf_counter()
    done = book.run(ledger=url).counts.done
    return done * WAIT / WORKERS / (time.perf_counter() - started)


def measure() -> dict[str, Any]:
    with databases() as kinds:
        return {
            f"{database}, {kind}": f"{median(in_new_process(share_of_ideal, new_url(), kind) for _ in range(3)):.0%}"
            for database, new_url in kinds.items()
            for kind in ("threads", "async")
        }


if __name__ == "__main__":
    show(measure())
