"""Time per item and peak memory at 1,000,000 items, against 100,000."""

import resource
from statistics import median
from typing import Any

from benchmarks.common import account, databases, in_new_process, show, timed_run, warm_up
from runbook_core import AbortRun, Runbook

SIZES = (100_000, 1_000_000)
ROUNDS = 3
# What each run finds in the target, what it is asked to do, and how it should end. The last two follow an abort.
CASES = {
    "delivery": (0, {}, "success"),
    "abort that owes them all": (0, {}, "aborted"),
    "reconcile-only, half found": (2, {"mode": "reconcile"}, "reconcile_only"),
    "repayment": (0, {}, "success"),
}


def one_run(url: str, count: int, case: str) -> tuple[float, float]:
    """The target is a byte for each item, so that the memory measured is ours."""
    every, arguments, expected = CASES[case]
    written = bytearray(bytes([1] + [0] * (every - 1)) * (count // every) if every else count)
    book = Runbook("benchmark", schedule="0 2 * * *")
    book.items(lambda: (account(number * 7919 % count) for number in range(count)))

    @book.output(exists=lambda item: written[int(item.id[5:])])
    def export(item: Any) -> None:
        if expected == "aborted":
            raise AbortRun("the source is wrong")
        written[int(item.id[5:])] = 1

    warm_up(url)
    seconds, _ = timed_run(book, url, 0, expected, **arguments)
    return seconds / count * 1e6, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def all_cases(new_url: Any, count: int) -> dict[str, tuple[float, float]]:
    figures = {"delivery": in_new_process(one_run, new_url(), count, "delivery")}
    for case in ("reconcile-only, half found", "repayment"):
        url = new_url()
        figures["abort that owes them all"] = in_new_process(one_run, url, count, "abort that owes them all")
        figures[case] = in_new_process(one_run, url, count, case)
    return figures


def summary(case: str, rounds: list[list[dict[str, tuple[float, float]]]]) -> str:
    small, large = (median(figures[case][0] for figures in size) for size in zip(*rounds, strict=True))
    peak = max(figures[case][1] for _, figures in rounds)
    return f"{small:.1f}, then {large:.1f} µs an item ({large / small:.2f}x); {peak:.0f} MB"


def measure() -> dict[str, Any]:
    results = {}
    for kind in ("SQLite", "PostgreSQL"):
        rounds = []
        for _ in range(ROUNDS):
            with databases() as kinds:  # A new server, which has no vacuuming left from the round before.
                rounds.append([all_cases(kinds[kind], count) for count in SIZES])
        results[kind] = {case: summary(case, rounds) for case in CASES}
    return results


if __name__ == "__main__":
    show(measure())
