"""The ledger refuses the rows of a holder that was replaced, or whose time ran out."""

import itertools
import threading

import pytest

from runbook_core.contract.errors import LedgerUnavailable
from runbook_core.decide.progress import COMPLETE, PLANNED
from runbook_core.ledger import items, leases
from runbook_core.run.holder import Holder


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


@pytest.mark.parametrize("lost", range(4))
def test_a_commit_whose_answer_is_lost_may_be_made_again(any_world, monkeypatch, lost):
    world, commits, commit_once = any_world, itertools.count(), Holder._commit_once

    def unanswered(holder, write, leaving=False):
        result = commit_once(holder, write, leaving)
        if not leaving and threading.current_thread() is threading.main_thread() and next(commits) == lost:
            raise LedgerUnavailable("the connection broke")
        return result

    monkeypatch.setattr(Holder, "_commit_once", unanswered)
    world.break_items(3, 7)
    report = world.night(world.job(attempts=1))
    assert next(commits) > lost
    assert (report.status, report.counts.done, report.owed_ids(), world.doubled()) == ("partial", 8, ["3", "7"], [])
