"""400 checked items that cost nothing, in Dagster: through us, as a bare loop in one step, and as a step for each.

Each is a whole run under the in-process executor, which is the fan-out's best case, on a SQLite instance.
"""

import statistics
import tempfile
import time
from typing import Any

import dagster as dg

from benchmarks.common import account, no_op_job, show
from dagster_runbook import RunbookResource, runbook_asset

ITEMS = 400
ROUNDS = 5
QUIET = {"loggers": {"console": {"config": {"log_level": "ERROR"}}}}


def through_us(ledger: str) -> dg.JobDefinition:
    return _job_of(runbook_asset(no_op_job(ITEMS)), runbook=RunbookResource(ledger=ledger))


def bare_loop() -> dg.JobDefinition:
    @dg.asset
    def export() -> dg.MaterializeResult:
        return dg.MaterializeResult(metadata={"done": len({account(number) for number in range(ITEMS)})})

    return _job_of(export)


def fan_out() -> dg.JobDefinition:
    @dg.op(out=dg.DynamicOut())
    def accounts() -> Any:
        for number in range(ITEMS):
            yield dg.DynamicOutput(account(number), str(number))

    @dg.op
    def export(item: str) -> None:
        pass

    @dg.job(resource_defs={"io_manager": dg.mem_io_manager})
    def job() -> None:
        accounts().map(export)

    return job


def _job_of(asset: dg.AssetsDefinition, **resources: Any) -> dg.JobDefinition:
    definitions = dg.Definitions(assets=[asset], jobs=[dg.define_asset_job("job")], resources=resources)
    return definitions.get_repository_def().get_job("job")


def measure() -> dict[str, Any]:
    with (
        tempfile.TemporaryDirectory() as folder,
        dg.DagsterInstance.local_temp(folder, overrides={"telemetry": {"enabled": False}}) as instance,
    ):

        def seconds(job: dg.JobDefinition) -> float:
            started = time.perf_counter()
            job.execute_in_process(QUIET, instance)
            return time.perf_counter() - started

        # A new ledger each time, so that every round creates it and has all its items to do. The first also imports.
        jobs = ((through_us(f"{folder}/{number}.db"), bare_loop()) for number in range(ROUNDS + 1))
        (first, _), *later = ([seconds(job) for job in pair] for pair in jobs)
        ours, bare = map(statistics.median, zip(*later, strict=True))
        theirs = seconds(fan_out())
    return {
        "items": ITEMS,
        "runbook, s": round(ours, 3),
        "runbook, first run of the process, s": round(first, 3),
        "bare loop, s": round(bare, 3),
        "dynamic fan-out, s": round(theirs, 2),
        "times the fan-out's speed": round(theirs / ours, 1),
        "over the bare loop, s": round(ours - bare, 3),
    }


if __name__ == "__main__":
    show(measure())
