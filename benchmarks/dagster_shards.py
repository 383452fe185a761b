"""Work that waits, in one step and in four shards, and how soon an abort in one shard stops the others.

Each is a whole run under the multiprocess executor, with its fork server, on a PostgreSQL ledger. The argument is the
seconds of waiting in all: starting the steps' processes is a fixed cost, so a shorter run gains less.
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import dagster as dg

from benchmarks.common import show, warm_up
from dagster_runbook import RunbookResource, runbook_asset
from runbook_core import AbortRun, Runbook
from tests.support.postgres import Cluster

SHARDS = 4
WAIT_SECONDS = 0.1
PRELOAD = ["benchmarks.dagster_shards", "runbook_core.run.shards", "psycopg"]
CONFIG = {
    "execution": {"config": {"max_concurrent": SHARDS, "start_method": {"forkserver": {"preload_modules": PRELOAD}}}},
    "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
}


def waiting_job(ledger: str, calls: str, shards: int, items: int, abort_at: str | None) -> dg.JobDefinition:
    book = Runbook("benchmark", shards=shards)
    book.items(lambda: range(items))

    @book.output(idempotent=True)
    def export(item: Any) -> None:
        with open(calls, "a") as log:
            print(item, time.time(), file=log)
        if item.id == abort_at:
            raise AbortRun("the benchmark's abort")
        time.sleep(WAIT_SECONDS)

    definitions = dg.Definitions(
        assets=[runbook_asset(book)],
        jobs=[dg.define_asset_job("job", executor_def=dg.multiprocess_executor)],
        resources={"runbook": RunbookResource(ledger=ledger)},
    )
    return definitions.get_repository_def().get_job("job")


def _run(cluster: Cluster, shards: int, items: int, abort_at: str | None = None) -> tuple[float, dict[str, float]]:
    """The whole run's seconds, and when each item's call began."""
    warm_up(ledger := cluster.new_database())
    with (
        tempfile.TemporaryDirectory() as folder,
        dg.DagsterInstance.local_temp(folder, overrides={"telemetry": {"enabled": False}}) as instance,
    ):
        arguments = (ledger, calls := f"{folder}/calls", shards, items, abort_at)
        job = dg.build_reconstructable_job("benchmarks.dagster_shards", "waiting_job", arguments)
        started = time.perf_counter()
        result = dg.execute_job(job, instance, run_config=CONFIG)
        seconds = time.perf_counter() - started
        began = {item: float(at) for item, at in map(str.split, Path(calls).read_text().splitlines())}
    if abort_at is None and not (result.success and len(began) == items):
        raise RuntimeError(f"The run with {shards} shards did not deliver its {items} items.")
    return seconds, began


def measure(waiting_seconds: float = 240) -> dict[str, Any]:
    items = round(waiting_seconds / WAIT_SECONDS)
    with Cluster() as cluster:
        _, stopped = _run(cluster, SHARDS, 2000, abort_at="200")  # Being first, it also starts the fork server.
        (one, alone), (several, shared) = (_run(cluster, shards, items) for shards in (1, SHARDS))
    work = [max(began.values()) - min(began.values()) + WAIT_SECONDS for began in (alone, shared)]
    return {
        "items": items,
        "one step, s": round(one, 1),
        f"{SHARDS} shards, s": round(several, 1),
        "speed-up of the whole run": round(one / several, 2),
        "speed-up from the first call to the last": round(work[0] / work[1], 2),
        "from an abort to any shard's last call, s": round(max(stopped.values()) - stopped["200"], 2),
    }


if __name__ == "__main__":
    show(measure(*map(float, sys.argv[1:])))
