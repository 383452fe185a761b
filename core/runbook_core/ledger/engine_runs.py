"""Finding runs by the names that an engine gave them."""

import sqlalchemy as sa

from runbook_core.ledger import jobs, runs, tables
from runbook_core.ledger.database import LedgerLocation, Transaction, ledger_at
from runbook_core.ledger.runs import RunRecord
from runbook_core.report.build import find_report
from runbook_core.report.model import Report


def reports_of_engine_run(job: str, key: str, ledger: LedgerLocation = None) -> list[Report]:
    """Newest first. There are several if the engine ran it again after a report."""
    with ledger_at(ledger) as found, found.open().read() as tx:
        return [find_report(tx, jobs.named(tx, job), run.run_id) for run in _with_key(tx, job, key) if run.status]


def report_of_key(job: str, key: str, ledger: LedgerLocation = None) -> Report | None:
    """The report of the latest run with this key, unless that run is unfinished."""
    with ledger_at(ledger) as found, found.open(create=True).read() as tx:
        earlier = _with_key(tx, job, key)
        return find_report(tx, jobs.named(tx, job), earlier[0].run_id) if earlier and earlier[0].status else None


def unfinished_run(job: str, key: str, ledger: LedgerLocation = None) -> str | None:
    """The id of the run that the next try with this key would resume."""
    with ledger_at(ledger) as found, found.open().read() as tx:
        return next((run.run_id for run in _with_key(tx, job, key) if run.status is None), None)


def latest_engine_keys(prefix: str, ledger: LedgerLocation = None) -> dict[str, str]:
    """For each job that has had a run whose key begins with `prefix`, the newest such key."""
    key = tables.runs.c.engine_key
    # SQLite's LIKE ignores letter case.
    matches = (tables.runs.c.job_id == tables.jobs.c.id, sa.func.substr(key, 1, len(prefix)) == prefix)
    newest = sa.select(key).where(*matches).order_by(tables.runs.c.id.desc()).limit(1).scalar_subquery()
    with ledger_at(ledger) as found, found.open().read() as tx:
        return {row.name: row.key for row in tx.execute(sa.select(tables.jobs.c.name, newest.label("key"))) if row.key}


def _with_key(tx: Transaction, job: str, key: str) -> list[RunRecord]:
    record = jobs.find(tx, job)
    return runs.of_engine_run(tx, record.id, key) if record else []
