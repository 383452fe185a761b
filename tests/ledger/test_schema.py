"""The migrations make exactly the tables that the code uses."""

import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from runbook_core import Ledger
from runbook_core.ledger.tables import FORMAT, VERSION_TABLE, metadata


def test_replaying_the_migrations_gives_the_declared_tables(ledger_url):
    with Ledger(ledger_url).open(create=True) as ledger, ledger.read() as tx:
        context = MigrationContext.configure(tx.connection, opts={"version_table": VERSION_TABLE})
        assert context.get_current_revision() == str(FORMAT)
        assert compare_metadata(context, metadata) == []


def test_a_ledger_shares_a_database_with_the_users_own_tables(any_world):
    with any_world.ledger.write() as tx:
        tx.execute(sa.text("create table alembic_version (version_num text)"))
        tx.execute(sa.text("create table items (name text)"))
    assert any_world.night(any_world.job()).status == "success"
    with any_world.ledger.read() as tx:
        theirs = [name for name in sa.inspect(tx.connection).get_table_names() if not name.startswith("runbook_")]
        assert (sorted(theirs), tx.execute(sa.text("select * from alembic_version")).all()) == (
            ["alembic_version", "items"],
            [],
        )
