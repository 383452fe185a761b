"""Creating and migrating a ledger, safely under races."""

import logging
from pathlib import Path

import sqlalchemy as sa

from runbook_core.contract.errors import LedgerError, NoLedger
from runbook_core.ledger.database import LOCK_WAIT_SECONDS, Ledger, Transaction
from runbook_core.ledger.tables import FORMAT, VERSION_TABLE, metadata

_MIGRATION_LOCK = 0x72756E626F6F6B


def bring_up_to_date(ledger: Ledger, create: bool) -> None:
    with ledger.read() as tx:
        found = _format_of(tx)
    if found == FORMAT:
        return
    if found is None and not create:
        raise NoLedger(f"There is no ledger in {ledger}. A run creates it; name another with --ledger.")
    if ledger.is_sqlite:
        _use_write_ahead_log(ledger)
    with ledger.write() as tx:
        if not ledger.is_sqlite:
            tx.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        if _format_of(tx) != FORMAT:
            _migrate(tx.connection)


def _format_of(tx: Transaction) -> int | None:
    """None for a database that has no ledger yet. It may hold other tables: users can share one."""
    present = set(sa.inspect(tx.connection).get_table_names())
    if not present & {VERSION_TABLE, *metadata.tables}:
        return None
    stored = tx.execute(sa.text(f"SELECT * FROM {VERSION_TABLE}")).mappings().all() if VERSION_TABLE in present else []
    revision = str(stored[0].get("version_num")) if len(stored) == 1 else ""
    if not revision.isdecimal():
        raise LedgerError(
            f"{tx.ledger} isn't our ledger: it has tables named runbook_*, but no format version of ours."
        )
    if int(revision) > FORMAT:
        raise LedgerError(
            f"The ledger at {tx.ledger} has format {revision}, which is newer than this release (format {FORMAT}). "
            "Upgrade runbook-pack."
        )
    if int(revision) == FORMAT and (missing := sorted(metadata.tables.keys() - present)):
        raise LedgerError(f"The ledger at {tx.ledger} is damaged: it lacks the table {missing[0]}.")
    return int(revision)


def _use_write_ahead_log(ledger: Ledger) -> None:
    """So that readers never block a run. SQLite doesn't wait for the lock that this switch needs."""
    from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_random

    for attempt in Retrying(
        retry=retry_if_exception(lambda error: "locked" in str(error)),
        stop=stop_after_delay(LOCK_WAIT_SECONDS),
        wait=wait_random(0.01, 0.1),
        reraise=True,
    ):
        with attempt, ledger.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")


def _migrate(connection: sa.Connection) -> None:
    # Alembic is slow to import, and seldom needed.
    from alembic.operations import Operations
    from alembic.runtime.migration import MigrationContext
    from alembic.script import ScriptDirectory

    scripts = ScriptDirectory(str(Path(__file__).with_name("migrations")))
    # Its chatter would lead the run's log, where the run's id belongs.
    log = logging.getLogger("alembic.runtime.migration")
    log.addFilter(hushed := lambda record: record.levelno > logging.INFO)
    try:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        # Each script is handed its operations: Alembic's global `op` would mix up ledgers that migrate at once.
        for script in reversed(list(scripts.iterate_revisions("head", context.get_current_revision()))):
            script.module.upgrade(Operations(context))
        context.stamp(scripts, "head")
    finally:
        log.removeFilter(hushed)
