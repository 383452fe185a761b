"""Four shards against one on work that waits, on two Celery workers with PostgreSQL as the broker.

Run as `python -m benchmarks.airflow_shards [ITEMS]`. Each item waits a quarter of a second.
"""

import sys
from typing import Any

from benchmarks.airflow_runs import finished, real_airflow, seconds
from benchmarks.common import show
from runbook_core import load_report


def measure(items: int = 1600) -> dict[str, Any]:
    """Whole Dag runs are timed, so the plan, the last task and Airflow's waits between tasks count against shards."""
    taken = {}
    with real_airflow() as airflow:
        airflow.start_worker("worker-1")
        airflow.start_worker("worker-2")
        finished(airflow, "shards_4", 8, run_after="2026-01-02T02:00:00Z")
        for shards in (4, 1):
            taken[shards] = seconds(
                finished(airflow, f"shards_{shards}", items, run_after="2026-01-03T02:00:00Z").details()
            )
            if (report := load_report(f"shards_{shards}.export", ledger=airflow.ledger)).delivered != items:
                raise RuntimeError(f"The run was to deliver {items} items:\n{report}")
    return {
        "items": items,
        "1 shard (s)": round(taken[1], 1),
        "4 shards (s)": round(taken[4], 1),
        "speed-up": round(taken[1] / taken[4], 2),
    }


if __name__ == "__main__":
    show(measure(*map(int, sys.argv[1:])))
