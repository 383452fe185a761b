"""A run's cost follows its plan, not history. SQLite's count of its own steps shows that without timing anything."""

import sqlalchemy as sa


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
