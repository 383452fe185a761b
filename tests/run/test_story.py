"""The reference story, number for number, on both databases."""

from runbook_core.ledger import actions
from tests.support.world import Killed


def test_the_reference_story(any_world):
    world, database = any_world, {"up": True}
    world.count_items(400)
    usage = world.job(follow_up=True)
    usage.dependency(lambda: database["up"], name="warehouse")

    world.break_items(137)
    assert [report.counts.skipped for report in world.nights(usage, 2)] == [1, 1]

    def third_night(step, item, date):
        database["up"] &= item != "288"
        if not database["up"]:
            return ConnectionError("the database went away")
        if item == "137":
            return PermissionError("denied")
        return RuntimeError("row locked") if (step, item) == ("write_back", "210") else None

    world.fault = third_night
    aborted = world.night(usage)
    assert aborted.status == "aborted"
    assert dict(aborted.counts) == {"done": 286, "skipped": 0, "quarantined": 1, "owed": 113, "queued": 0}
    assert {(f.item, f.failure_class) for f in aborted.failures} == {("137", "B"), ("210", "C"), ("288", "A")}
    owed = [debt for debt in aborted.debts if debt.reason == "aborted"]
    assert sorted(int(debt.item) for debt in owed) == list(range(288, 401))
    assert all("the database went away" in debt.evidence and debt.incurred_by == aborted.run_id for debt in owed)
    assert [(d.outputs, d.last_step) for d in aborted.debts if d.item == "210"] == [(["write_back"], "export")]
    assert {held.item for held in aborted.held} == {"137"}

    database["up"] = True
    for item in (300, 301, 302, 303):
        world.store[f"{item}|2026-03-03|export|v1"] = "put there by hand"
    world.fault = lambda step, item, date: Killed() if (item, date) == ("200", "2026-03-04") else None
    assert world.night(usage) is None
    repayment = [call for call in world.calls if call[2] == "2026-03-03"]
    assert world.calls[: len(repayment)] == repayment
    assert [sum(call[0] == step for call in repayment) for step in ("export", "write_back")] == [109, 114]

    world.heal()
    reconciled = world.night(usage)
    assert (reconciled.status, world.calls) == ("reconcile_only", [])
    assert all(repair.before != repair.after for repair in reconciled.repairs)
    assert {debt.reason for debt in reconciled.debts if debt.business_date > "2026-03-03" and not debt.held} == {
        "unresolved prior run"
    }

    repaid = world.night(usage)
    assert (repaid.status, {debt.item for debt in repaid.debts}) == ("partial", {"137"})
    assert sum("|export|" in key for key in world.store) == 399 * 6

    actions.release(world.ledger, "usage", "137", who="on-call", why="new credential")
    assert world.run(usage).status == "success"
    assert sum("|export|" in key for key in world.store) == 400 * 6
    assert not world.doubled()
