"""The ledger refuses the rows of a holder that was replaced, or whose time ran out."""

import pytest

from runbook_core.decide.progress import COMPLETE, PLANNED
from runbook_core.ledger import items, leases


@pytest.mark.parametrize("event", ["nothing", "replaced", "lapsed", "left waiting"])
def test_rows_go_in_only_while_the_lease_is_held(any_world, event):
    ledger = any_world.ledger.open(create=True)
    with ledger.write() as tx:
        lease = leases.take(tx, leases.lock(tx, "job", 60), 1, "first", 60)
    with ledger.write() as tx:
        if event == "replaced":
            leases.take(tx, leases.lock(tx, "job", 60), 1, "first", 60)
        elif event == "left waiting":
            leases.leave(tx, lease, waiting_for=600)
    any_world.clock.sleep(61 if event == "lapsed" else 59)

    changes = [items.Change(f"2026-03-0{n}", "a", COMPLETE if n % 2 else PLANNED, "") for n in range(1, 7)]
    with ledger.write_each() as tx:
        saved = items.save(tx, items.Stamp(1, "first", 0, 0), changes, leases.fence_of(tx, lease))
    with ledger.write() as tx:
        assert (saved, items.count(tx, 1), leases.renew(tx, lease, 60)) == (
            (True, 6, True) if event == "nothing" else (False, 0, False)
        )
