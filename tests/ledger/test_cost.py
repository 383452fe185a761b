"""A run's cost follows its plan, not history. The databases count their own work, so nothing is timed."""

import sqlalchemy as sa

from runbook_core.ledger import items
from runbook_core.ledger.tables import IS_OPEN
from tests.support.world import World


def test_a_run_reads_no_more_after_many_nights(world):
    world.count_items(300)
    world.break_items(7)
    book, steps = world.job(attempts=1, maintenance_every=None), []

    @sa.event.listens_for(world.ledger._engine, "connect")
    def count_steps(connection, _):
        connection.set_progress_handler(lambda: steps.append(1), 100)

    def cost_of_a_night():
        steps.clear()
        world.night(book)
        return len(steps)

    costs = [cost_of_a_night() for _ in range(30)]
    assert 0 < costs[-1] < 1.3 * costs[5]


def test_postgresql_does_not_revisit_the_rows_that_earlier_nights_closed(postgres_url):
    def pages_read(tx):
        return tx.execute(sa.text("SELECT pg_stat_get_xact_blocks_fetched('runbook_items'::regclass)")).scalar_one()

    with World(postgres_url) as world:
        world.count_items(2000)
        book = world.job()
        world.night(book)
        with world.ledger.write() as tx:
            tx.execute(sa.text("ALTER TABLE runbook_items SET (autovacuum_enabled = off)"))
            # Statistics that were taken in the middle of a run.
            tx.execute(sa.text("UPDATE runbook_items SET pending = 1"))
            tx.execute(sa.text("ANALYZE runbook_items"))
            tx.execute(sa.text("UPDATE runbook_items SET pending = 0"))
        world.nights(book, 4)
        assert world.night(book).counts.done == 2000
        for _ in range(2):
            with world.ledger.read() as tx:
                before = pages_read(tx)
                assert items.count(tx, 1, IS_OPEN, items.IS_UNACCOUNTED) == 0
                pages = pages_read(tx) - before
        assert pages < 10
