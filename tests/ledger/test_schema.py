"""The migrations make exactly the tables that the code uses."""

import psycopg
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from runbook_core import Ledger
from runbook_core.ledger.tables import FORMAT, VERSION_TABLE, metadata
from tests.support.world import World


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


def test_a_database_without_an_encoding_keeps_any_id(postgres_url):
    name = f"ascii_{postgres_url.rpartition('/')[2]}"
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} ENCODING 'SQL_ASCII' TEMPLATE template0")
    with World(f"{postgres_url.rpartition('/')[0]}/{name}") as world:
        world.ids = ["é", "東京"]
        assert world.night(world.job()).done_ids() == world.ids
