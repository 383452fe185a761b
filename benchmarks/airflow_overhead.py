"""No-op checked items on the LocalExecutor: a runbook task, a bare loop in one task, and Airflow's mapped tasks.

Run as `python -m benchmarks.airflow_overhead [ITEMS]`. The mapped tasks take minutes.
"""

import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.airflow_runs import finished, real_airflow, seconds
from benchmarks.common import show
from runbook_core import load_report
from tests.airflow.settings import environment

ROUNDS = 5
FIRST_USE = """
import time
from airflow.sdk import DAG, task

with DAG("example", schedule="0 2 * * *"):
    task(lambda: None, task_id="plain")()
    started = time.perf_counter()
    from airflow_runbook import ReconcileSensor, RunbookNotifier

    @task.runbook(items=[1])
    def export(item):
        pass

    ReconcileSensor(task_id="reconcile", runbook=export.runbook) >> export()
print(time.perf_counter() - started)
"""


def added_to_parsing() -> float:
    """Our imports and two tasks, in a new process that has already made a plain task."""
    with tempfile.TemporaryDirectory() as home:
        output = subprocess.check_output([sys.executable, "-c", FIRST_USE], env=environment(Path(home)), text=True)
    return float(output.split()[-1])


def measure(items: int = 400) -> dict[str, Any]:
    """Dag runs are compared with the fan-out. Tasks are compared with each other, free of the scheduler's polling."""
    tasks: dict[str, list[float]] = {"bare_loop": [], "runbook": []}
    dag_runs = []
    with real_airflow() as airflow:
        # The first round makes the ledger and warms the caches. Each is a new night, so that all items are due.
        for night in range(ROUNDS + 1):
            at = (datetime(2026, 1, 2, 2, tzinfo=UTC) + timedelta(days=night)).isoformat()
            runs = {dag_id: finished(airflow, dag_id, items, run_after=at) for dag_id in tasks}
            if (report := load_report("runbook.export", ledger=airflow.ledger)).delivered != items:
                raise RuntimeError(f"The run was to deliver {items} items:\n{report}")
            if night:
                dag_runs.append(seconds(runs["runbook"].details()))
                for dag_id, run in runs.items():
                    tasks[dag_id].append(seconds(run.task()))
        fan_out = seconds(finished(airflow, "fan_out", items).details())
    bare, ours = median(tasks["bare_loop"]), median(tasks["runbook"])
    return {
        "added to parsing a Dag (s)": round(median(added_to_parsing() for _ in range(ROUNDS)), 2),
        "items": items,
        "bare loop, task (s)": round(bare, 2),
        "runbook, task (s)": round(ours, 2),
        "over the bare loop (s)": round(ours - bare, 2),
        "runbook, Dag run (s)": round(median(dag_runs), 2),
        "mapped tasks, Dag run (s)": round(fan_out, 1),
        "times as fast as mapped tasks": round(fan_out / median(dag_runs), 1),
    }


if __name__ == "__main__":
    show(measure(*map(int, sys.argv[1:])))
