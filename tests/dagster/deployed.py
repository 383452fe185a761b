"""The definitions that the daemon's tests run. Files in each case's folder say how its outside world behaves."""

import os
import time
from pathlib import Path

import dagster as dg

from dagster_runbook import RunbookResource, RunSummary, reconcile_sensor, runbook_asset, runbook_schedule
from runbook_core import AbortRun, Runbook

ROOT = Path(os.environ["CASES"])
# Long enough to outlast a busy machine's pauses, and short enough to wait for.
LEASE = {"lease_ttl": 15}
BOTH = {
    "broken": {"items": 400},
    "outage": {"items": 400, "attempts": 6, "retry_delay": 4},
    "crash": LEASE,
    "overlap": {},
    "terminate": {},
}
CASES = {
    **{f"{name}_{executor}": case for name, case in BOTH.items() for executor in ("in_process", "multiprocess")},
    "abort_in_process": {},
    "tagged_in_process": {"schedule": "0 0 1 1 *"},
    "step_kill_multiprocess": LEASE,
    "backfill_in_process": {"pause": 0.2},
    "scheduled_in_process": {"schedule": "* * * * *"},
    "shard_kill_multiprocess": {"shards": 2, **LEASE},
    "shard_loss_multiprocess": {"shards": 2, "attempts": 1, **LEASE},
    "shard_abort_multiprocess": {"shards": 2, "items": 2000, "pause": 0.5},
    "shard_terminate_multiprocess": {"shards": 2},
}


def append(file, line):
    with file.open("a") as lines:
        lines.write(f"{line}\n")


def job(name, items=10, pause=0, **constants):
    folder = ROOT / name
    book = Runbook(name, **{"retry_delay": 0.1, **constants})
    book.items(lambda: range(1, items + 1))
    book.dependency(lambda: not (folder / "down").exists(), name="source_is_up")

    @book.output(exists=lambda key: (folder / key).exists())
    def export(item, key):
        append(folder / "calls", f"{item} {os.getpid()} {os.getppid()}")
        time.sleep(pause)
        if (folder / f"outage-at-{item}").exists():
            (folder / f"outage-at-{item}").rename(folder / "down")
        if (folder / "down").exists():
            raise ConnectionResetError("the source went away")
        if (folder / f"broken-{item}").exists():
            raise PermissionError("403 Forbidden")
        if (folder / f"abort-{os.getpid()}").exists() or (folder / f"abort-at-{item}").exists():
            raise AbortRun("half a migration")
        (folder / key).touch()
        append(folder / "writes", key)
        # After the write, which the ledger doesn't know of yet: a crash here is the one that tempts a second write.
        while (folder / f"hold-{item}").exists():
            (folder / "holding").touch()
            time.sleep(0.05)

    return book


def downstream(name):
    @dg.asset(name=f"{name}_invoices", ins={"summary": dg.AssetIn(name)})
    def invoices(summary: RunSummary):
        return dg.MaterializeResult(metadata={"done": len(summary.done_ids()), "owed": summary.owed_ids()})

    return invoices


def definitions(name, case):
    kind, in_process = name.removesuffix("_in_process").removesuffix("_multiprocess"), name.endswith("in_process")
    run_config = {
        "execution": {"config": {"in_process": {}} if in_process else {"multiprocess": {"max_concurrent": 2}}}
    }
    partitions = dg.DailyPartitionsDefinition("2026-02-01") if kind == "backfill" else None
    asset = runbook_asset(job(name, **case), resource_key=name, partitions_def=partitions)
    assets = [asset, downstream(name)] if kind == "broken" else [asset]
    ledger = os.environ["SHARED_LEDGER"] if "shards" in case else str(ROOT / name / "ledger.db")
    return dg.Definitions(
        assets=assets,
        resources={name: RunbookResource(ledger=ledger)},
        jobs=[dg.define_asset_job(f"{name}_by_hand", assets, config=run_config)],
        schedules=[runbook_schedule(asset, run_config=run_config)] if "schedule" in case else [],
        sensors=[reconcile_sensor(asset, run_config=run_config, minimum_interval_seconds=5)] * (kind == "crash"),
    )


for name in CASES:
    (ROOT / name).mkdir(exist_ok=True)
defs = dg.Definitions.merge(*(definitions(name, case) for name, case in CASES.items()))
