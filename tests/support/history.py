"""A long or large history of the job `usage`, written straight into a ledger, since running it would take long."""

from dataclasses import dataclass
from datetime import timedelta

from runbook_core import Ledger
from runbook_core.contract.keys import UNDATED
from runbook_core.decide.progress import Pending, Standing, State, Trouble, encode
from runbook_core.ledger import items, jobs, periods, runs, tallies
from runbook_core.report.build import own_rows
from runbook_core.run.finish import file_report
from tests.support.world import World

OWED = Standing(State.OWED, Pending.DUE, "aborted")
QUARANTINED = {"export": Trouble(reason="repeated failure", hold="quarantined", errors=["PermissionError: denied"])}


@dataclass(frozen=True)
class History:
    ledger: Ledger
    first_item: str
    last_item: str
    last_run: str


def write_history(url, nights, size, *, half_owed=False, queue=False):
    """With `half_owed`, each night lacks its later half, and its last id is in quarantine."""
    world = World(url)
    world.job(follow_up=True, queue=queue).register(world.ledger)
    with world.ledger.write() as tx:
        job = jobs.named(tx, "usage")
        for night in range(1, nights + 1):
            world.next_night()
            ids = [f"account-{number + queue * night * size:06}" for number in range(size)]
            done, owed = (ids[: size // 2], ids[size // 2 :]) if half_owed else (ids, [])
            now, period = tx.now(), job.schedule.period_at(world.clock.now())
            label = UNDATED if queue else period.label
            times = (period.start.timestamp(), period.end.timestamp(), now, now)
            run = runs.RunRecord(f"run{night:05}", job.id, f"night {night}", "work", False, period.label, *times, True)
            run.memory.labels, run.evidence = [label], "ConnectionError: the warehouse is down"
            stamp = items.Stamp(job.id, run.run_id, now, night)
            periods.add(tx, job.id, run.run_id, [period])
            detail = encode({"export": None, "write_back": None}, None)
            items.save(tx, stamp, [(label, token, detail) for token in done])
            if owed:
                items.save_blank(tx, stamp, label, OWED, owed, new=True)
                items.save(tx, stamp, [items.Change.of(job.shape, label, owed[-1], {}, QUARANTINED)])
            run.counts = tallies.five_counts(items.count_states(tx, job.id, *own_rows(job, run)))
            run.status, run.finished_at, run.debt = "partial" if owed else "success", now, night * len(owed)
            periods.update(tx, job.id, [period.label], state="listed", counts=run.counts)
            runs.save(tx, run)
        job.state.last_run, job.state.tick, job.state.planned_through = run.run_id, nights, run.period_end
        jobs.save(tx, job)
        file_report(tx, job, run, run.status, now)
    if not world.ledger.is_sqlite:
        # As autovacuum would have by now.
        with world.ledger.connect() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql("VACUUM ANALYZE")
    world.clock.advance(timedelta(minutes=5))
    return History(world.ledger, ids[0], ids[-1], run.run_id)
