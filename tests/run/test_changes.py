"""A job whose steps, kind or schedule change between runs."""

import pytest

from runbook_core import DefinitionError
from tests.support.world import Killed


def test_old_debt_is_repaid_without_redoing_an_output_whose_version_was_raised(world):
    world.fault = lambda step, item, _: {("write_back", "2"): OSError(), ("export", "3"): TimeoutError()}.get(
        (step, item)
    )
    world.night(world.job(follow_up=True, output={}))
    world.heal()
    report = world.night(world.job(follow_up=True, output={"version": 2}))
    assert [call for call in world.calls if call[2] == "2026-03-01"] == [("write_back", "2", "2026-03-01")]
    assert [(blocker.kind, blocker.item) for blocker in report.blockers] == [("outcome unknown", "3")]


def test_a_reconcile_only_run_does_not_swallow_a_new_output(world):
    world.break_items(6, error=Killed())
    world.night(world.job())
    world.heal()
    world.clock.sleep(120)
    book = world.job()
    book.output(world.step("summary"), idempotent=True)
    assert [world.run(book).status for _ in range(2)] == ["reconcile_only", "success"]
    assert len(world.tried("summary")) == 10


def test_a_quarantine_ends_with_the_gate_that_caused_it(world):
    gated = world.job()
    gated.gate(lambda item: item.id != "2", name="has_bucket")
    assert world.nights(gated, 3)[-1].counts.quarantined == 1
    assert (world.night(world.job()).status, len(world.store)) == ("success", 40)


def test_a_job_with_debt_cannot_become_a_queue(world):
    world.break_items(2)
    world.night(world.job())
    with pytest.raises(DefinitionError, match="while 1 of its items are open"):
        world.night(world.job(queue=True))
    world.heal()
    assert world.run(world.job()).status == "success"


def test_days_that_a_longer_period_would_hide_are_named(world):
    world.nights(world.job(), 4)
    for _ in range(3):
        world.next_night()
    report = world.night(world.job(schedule="0 2 * * 1"))
    assert (report.status, [(b.kind, b.business_date) for b in report.blockers]) == (
        "partial",
        [("missed dates", "2026-03-05")],
    )
