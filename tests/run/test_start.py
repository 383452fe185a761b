"""Did the last run finish? Every kind of start, and their mixes."""

from datetime import timedelta

import pytest
import sqlalchemy as sa

from runbook_core import AbortRun, Item, NeedsHuman, Retry, Runbook, load_report
from runbook_core.ledger import actions
from tests.support.world import Killed


def sql(world, statement):
    with world.ledger.write() as tx:
        tx.execute(sa.text(statement))


def never_started(world, book):
    world.next_night()


def already_there(world, book):
    world.next_night()
    world.store["3|2026-03-02|export|v1"] = "from before"


def complete(world, book):
    world.night(book)


def in_debt(world, book):
    world.break_items(6, error=AbortRun("half a migration"))
    world.night(book)
    world.heal()


def killed(world, book):
    world.break_items(6, error=Killed())
    world.night(book)
    world.heal()


def never_retried(world, book):
    world.next_night()
    world.break_items(6)
    assert isinstance(world.one_pass(book, last=False), Retry)
    world.heal()


def live_lease(world, book):
    sql(world, "update runbook_leases set expires_at = 9e9")


def lapsed_lease(world, book):
    sql(world, f"update runbook_leases set expires_at = {world.clock.now().timestamp() + 60}")


def no_lease(world, book):
    sql(world, "delete from runbook_leases")


def missing_report(world, book):
    sql(world, "delete from runbook_reports")


def damaged_report(world, book):
    sql(world, "update runbook_reports set report = substr(report, 1, 50)")


def report_against_ledger(world, book):
    sql(world, "update runbook_items set state = 3, pending = 1, detail = '' where item = '2'")


def row_deleted(world, book):
    sql(world, "delete from runbook_items where item = '2'")


def ledger_against_target(world, book):
    del world.store["2|2026-03-01|export|v1"], world.writes["2|2026-03-01|export|v1"]


def second_writer(world, book):
    sql(world, "update runbook_items set run_id = 'stranger' where item = '2'")


def then_an_overlap(world, book):
    assert world.run(book).status == "overlap"


def then_a_failed_preflight(world, book):
    world.clock.advance(timedelta(hours=1))
    world.up = False
    assert world.run(book).status == "aborted"
    world.up = True


STARTS = [
    ([never_started], "success", None),
    ([already_there], "success", None),
    ([complete], "success", None),
    ([in_debt], "success", None),
    ([complete, lapsed_lease], "success", None),
    ([in_debt, lapsed_lease], "success", None),
    ([complete, live_lease], "overlap", "overlap, skipped"),
    ([killed, live_lease], "overlap", "overlap, skipped"),
    ([complete, damaged_report, live_lease], "overlap", "overlap, skipped"),
    ([killed], "reconcile_only", "left no report"),
    ([killed, no_lease], "reconcile_only", "left no report"),
    ([never_retried], "reconcile_only", "left no report"),
    ([killed, then_an_overlap], "reconcile_only", "left no report"),
    ([killed, then_a_failed_preflight], "reconcile_only", "left no report"),
    ([killed, ledger_against_target], "reconcile_only", "left no report"),
    ([complete, missing_report], "reconcile_only", "damaged"),
    ([complete, damaged_report], "reconcile_only", "damaged"),
    ([in_debt, damaged_report, lapsed_lease], "reconcile_only", "damaged"),
    ([complete, report_against_ledger], "reconcile_only", "disagrees with the ledger"),
    ([complete, row_deleted], "reconcile_only", "disagrees with the ledger"),
    ([complete, ledger_against_target], "reconcile_only", "the target doesn't"),
    ([in_debt, ledger_against_target], "reconcile_only", "the target doesn't"),
    ([complete, second_writer], "reconcile_only", "two writers"),
]


@pytest.mark.parametrize(
    ("history", "status", "why"), STARTS, ids=["+".join(f.__name__ for f in h) for h, _, _ in STARTS]
)
def test_each_start_is_met_as_it_should_be_and_converges(any_world, history, status, why):
    world, book = any_world, any_world.job()
    world.up = True
    book.dependency(lambda: world.up, name="source")
    for event in history:
        event(world, book)

    report = world.night(book)
    assert report.status == status
    assert (report.cause is None) if why is None else (why in report.cause)
    assert bool(world.calls) == (status == "success")

    sql(world, "update runbook_leases set expires_at = 0")
    world.run(book)
    last = world.night(book)
    dates = 2 if history[0] in (never_started, already_there) else 3
    assert (last.status, last.debts, len(world.store), world.doubled()) == ("success", [], 10 * dates, [])
    assert all(line.counts.done == 10 for line in last.other_dates)


def test_an_overlap_names_the_holder(world):
    book = world.job()
    world.break_items(6)
    waiting = world.one_pass(book, last=False)
    assert waiting.run_id in world.run(book).cause


def test_a_crashed_run_gets_its_report_and_keeps_its_debt(world):
    book = world.job()
    killed(world, book)
    reconciled = world.night(book)
    crashed = load_report(
        "usage", next(d.incurred_by for d in reconciled.debts if d.business_date == "2026-03-01"), world.ledger
    )
    assert (crashed.status, crashed.business_date) == ("aborted", "2026-03-01")
    assert [d.item for d in reconciled.debts if d.business_date == "2026-03-01"] == ["10", "6", "7", "8", "9"]


def test_a_correction_has_its_before_and_after(world):
    book = world.job(follow_up=True)
    in_debt(world, book)
    world.store["7|2026-03-01|export|v1"] = "by hand"
    report = world.night(book)
    assert [(r.item, r.before, r.after) for r in report.repairs] == [("7", "owed", "done, owes write_back")]
    assert [(r.business_date, r.items) for r in report.repaid] == [("2026-03-01", 5)]


def test_two_forced_reconciles_in_a_row_suspend_the_job_until_a_person_resumes_it(world):
    book = world.job()
    complete(world, book)
    for _ in range(2):
        damaged_report(world, book)
        report = world.night(book)
        assert report.status == "reconcile_only"
    assert [blocker.kind for blocker in report.blockers] == ["suspended"]
    assert (world.night(book).status, world.calls) == ("suspended", [])
    actions.resume(world.ledger, "usage", who="on-call", why="mended the disk")
    assert world.night(book).status == "success"
    assert len(world.store) == 50


def test_reconciles_with_a_run_between_or_asked_for_suspend_nothing(world):
    book = world.job()
    for _ in range(3):
        world.fault = lambda *_: Killed()
        assert world.night(book) is None
        assert world.night(book).status == "reconcile_only"
        assert world.run(book, mode="reconcile").status == "reconcile_only"
    world.heal()
    assert world.night(book).ok


def test_a_target_that_cannot_be_asked_is_a_failure_and_the_doubt_remains(world):
    world.count_items(40)
    reachable = {"all": True, "7": True}

    def exists(item, key):
        if not reachable["all"] or not reachable.get(item.id, True):
            raise ConnectionError("no route")
        return key in world.store

    book = world.job(output={"exists": exists})
    killed(world, book)
    reachable["all"] = False
    assert world.night(book).status == "aborted"
    reachable.update({"all": True, "7": False})
    report = world.run(book)
    assert report.status == "reconcile_only"
    assert {(f.item, f.failure_class) for f in report.failures} == {("7", "B")}


def test_an_exists_that_reads_the_items_data_gets_it_when_reconciling(world):
    book = Runbook("usage", schedule="0 2 * * *")
    book.items(lambda: [Item(n, data=f"bucket-{n}") for n in world.ids])
    book.output(world.step("export"), exists=lambda item, key: item.data == f"bucket-{item.id}" and key in world.store)
    killed(world, book)
    assert world.night(book).other_dates[0].counts.done == 5


def test_a_vanished_output_is_delivered_again_once_and_then_a_person_decides(world):
    book = world.job()
    world.night(book)
    ledger_against_target(world, book)
    assert [(r.item, r.before, r.after) for r in world.run(book).repairs] == [("2", "done", "owed")]
    assert (world.run(book).status, world.tried()) == ("success", ["2"])

    ledger_against_target(world, book)
    report = world.night(book)
    assert (report.status, [(b.kind, b.item) for b in report.blockers]) == ("partial", [("vanished", "2")])
    actions.resolve(world.ledger, "usage", "2", delivered=True, who="on-call", why="the customer fetched it")
    assert world.run(book, date="2026-03-01").status == "not_due"
    assert world.night(book).status == "success"


def test_outputs_that_are_being_collected_are_no_doubt_and_are_not_sent_again(world):
    book = world.job()
    for _ in range(3):
        report = world.night(book)
        world.store.clear()
    assert (report.status, report.counts.done, world.doubled()) == ("partial", 10, [])
    assert len([blocker for blocker in report.blockers if blocker.kind == "vanished"]) == 20


def test_an_output_past_the_time_that_the_target_keeps_it_is_not_missed(world):
    book = world.job(output={"exists": lambda key: key in world.store, "keeps": timedelta(hours=12)})
    world.night(book)
    ledger_against_target(world, book)
    assert world.night(book).status == "success"


def test_recovery_reconciles_only_when_needed_and_else_leaves_no_trace(world):
    book = world.job()
    first = world.night(book)
    assert world.run(book, mode="recover").status == "not_due"
    assert load_report("usage", ledger=world.ledger).run_id == first.run_id
    killed(world, book)
    assert world.run(book, mode="recover").status == "overlap"
    world.clock.advance(timedelta(minutes=2))
    assert world.run(book, mode="recover").status == "reconcile_only"


def test_preflight_names_everything_that_is_missing_and_plans_nothing(world):
    book = world.job()
    book.dependency(lambda: False, name="warehouse")
    book.dependency(lambda: 1 / 0, name="crm")
    book.dependency(lambda: False, name="chat", required=False)
    book.dependency(lambda: 0, name="counts_rows")
    report = world.night(book)
    assert [check.name for check in report.checks if check.error] == ["warehouse", "crm", "chat"]
    assert (report.status, report.counts.listed, report.failures[0].failure_class) == ("aborted", 0, "A")
    assert "warehouse" in report.cause
    assert "crm" in report.cause
    assert "chat" not in report.cause


def test_every_fourteenth_run_is_maintenance_and_repairs_old_drift(world):
    book = world.job()
    world.nights(book, 12)
    ledger_against_target(world, book)
    assert world.night(book).status == "success"
    maintenance = load_report("usage", ledger=world.ledger)
    assert (maintenance.status, [repair.item for repair in maintenance.repairs]) == ("maintenance", ["2"])
    assert world.night(book).status == "success"
    assert len(world.store) == 140


def test_maintenance_comes_at_most_once_a_week(world):
    book = world.job(maintenance_every=2)
    latest = [(world.night(book), load_report("usage", ledger=world.ledger).status)[1] for _ in range(9)]
    assert [night for night, status in enumerate(latest) if status == "maintenance"] == [0, 7]


def test_a_change_is_a_violation_until_the_changelog_has_it(world):
    world.night(world.job())
    for report in world.nights(world.job(budget=50), 2):
        assert report.status == "success"
        assert "constant budget: unset -> 50" in report.violations[0].what
    assert not world.night(world.job(budget=50, version=2, changelog={2: "2026-03-04 Added a budget."})).violations
    assert not world.doubled()


def test_keeps_also_counts_while_the_item_waits_for_a_required_output(world):
    book = world.job(output={"exists": lambda key: key in world.store, "keeps": "2d"})
    book.output(world.step("pdf"), exists=lambda key: key in world.store, required=True)
    world.fault = lambda *call: (
        NeedsHuman("a logo", owner="support", where="the CRM") if call == ("pdf", "3", "2026-03-01") else None
    )
    world.nights(book, 4)
    del world.store["3|2026-03-01|export|v1"]
    assert world.run(book, mode="reconcile").repairs == []
    world.heal()
    assert [report.status for report in world.nights(book, 2)] == ["success"] * 2
    assert world.doubled() == []


def test_keeps_counts_from_the_write_and_not_from_the_debt(world):
    book = world.job(output={"exists": lambda key: key in world.store, "keeps": "3d"})
    book.output(world.step("pdf"), exists=lambda key: key in world.store, required=True)
    world.fault = lambda *_: AbortRun("the source is wrong")
    world.nights(book, 4)
    world.heal()
    world.night(book)
    del world.store["3|2026-03-01|export|v1"]
    assert [report.status for report in world.nights(book, 2)] == ["reconcile_only", "success"]
    assert "3|2026-03-01|export|v1" in world.store
