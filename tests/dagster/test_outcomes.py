"""Each outcome of a run, in Dagster's terms."""

import os
import signal

import dagster as dg
import pytest

from dagster_runbook import RunSummary, runbook_asset
from runbook_core import AbortRun, Attempt, Retry, load_report
from tests.dagster.harness import checks, failure, night, retries, values


def downstream(seen):
    @dg.asset
    def invoices(usage: RunSummary):
        seen.append((usage.done_ids(), usage.owed_ids()))

    return invoices


def test_a_success_is_materialized_with_the_report_and_numbers_to_plot(engine):
    result = engine.materialize(runbook_asset(engine.job(expect=10)), tags=night(1))

    (event,) = engine.materializations()
    assert values(event)["report"] == load_report("usage", ledger=engine.world.url).to_markdown()
    assert (values(event)["status"], values(event)["business_date"]) == ("success", "2026-03-01")
    assert event.metadata["done"] == dg.MetadataValue.int(10)
    assert {name: each.passed for name, each in checks(result).items() if name != "no_silence"} == {
        "no_debt": True,
        "no_quarantine": True,
        "expected_count": True,
    }


def test_a_run_with_nothing_due_is_materialized_and_writes_nothing(engine):
    asset = runbook_asset(engine.job())
    engine.materialize(asset, tags=night(1))
    engine.materialize(asset, tags=night(1))

    assert [values(each)["status"] for each in engine.materializations()] == ["success", "not_due"]
    assert engine.world.tried() == []


def test_the_step_retry_redoes_the_broken_item_alone_and_downstream_gets_the_ids(engine):
    engine.world.break_items(7)
    seen = []
    result = engine.materialize(runbook_asset(engine.job()), downstream(seen), tags=night(1))

    assert result.success
    assert len(retries(result)) == 2
    assert engine.world.tried() == [*engine.world.ids, "7", "7"]
    assert seen == [(["1", "2", "3", "4", "5", "6", "8", "9", "10"], ["7"])]
    debt = checks(result)["no_debt"]
    assert (debt.passed, debt.severity, values(debt)) == (False, dg.AssetCheckSeverity.WARN, {"debt": 1})
    (row,) = engine.materializations()[0].metadata["debts"].records
    assert (row.data["item"], row.data["evidence"]) == ("7", "PermissionError: denied")


def test_quarantine_warns_and_names_the_job_that_releases_it(engine):
    engine.world.break_items(7)
    asset = runbook_asset(engine.job(attempts=1))
    *_, result = [engine.materialize(asset, tags=night(number)) for number in (1, 2, 3)]

    held = checks(result)["no_quarantine"]
    assert result.success
    assert (held.passed, held.severity) == (False, dg.AssetCheckSeverity.WARN)
    assert "usage_release" in held.description
    assert engine.materializations()[-1].metadata["held"].records[0].data["item"] == "7"


def test_too_few_items_fail_the_count_check(engine):
    check = checks(engine.materialize(runbook_asset(engine.job(expect=380)), tags=night(1)))["expected_count"]

    assert (check.passed, values(check)) == (False, {"done": 10, "expected": 380})


@pytest.mark.parametrize(
    ("broken", "error", "status"),
    [([3], AbortRun("half a migration"), "aborted"), ([1, 2, 4, 5, 7, 8], None, "failed")],
)
def test_a_red_run_fails_unretried_with_its_report_as_an_observation(engine, broken, error, status):
    engine.world.break_items(*broken, error=error)
    seen = []
    asset = runbook_asset(engine.job(attempts=1), retry_policy=dg.RetryPolicy(3 if error else 0))
    result = engine.materialize(asset, downstream(seen), tags=night(1))

    assert not result.success
    assert (retries(result), engine.materializations(), seen) == ([], [], [])
    assert [values(each)["status"] for each in engine.observations()] == [status]
    assert f"usage, 2026-03-01: {status}." in failure(result).description
    assert "report" in failure(result).metadata


def test_an_overlap_is_green_and_observed_and_skips_downstream(engine):
    book = engine.job()
    engine.world.break_items(7)
    assert isinstance(book.run_pass(Attempt(key="another", last=False), engine.world.url), Retry)
    seen = []
    result = engine.materialize(runbook_asset(book), downstream(seen))

    (event,) = engine.observations()
    assert result.success
    assert event.description.startswith("overlap, skipped")
    assert "done" not in event.metadata
    assert (engine.materializations(), seen) == ([], [])


def test_a_reconcile_only_run_is_green_and_observed_and_the_third_in_a_row_is_suspended(engine):
    asset = runbook_asset(engine.job())
    results = engine.suspend(asset)

    assert [result.success for result in results] == [True, True]
    assert not engine.materialize(asset, tags=night(2)).success
    assert [values(each)["status"] for each in engine.observations()] == [*["reconcile_only"] * 2, "suspended"]
    assert len(engine.materializations()) == 1


@pytest.mark.parametrize(("own", "tries"), [(0, 1), (4, 5)])
@pytest.mark.parametrize("where", ["asset", "job"])
def test_a_retry_policy_of_the_users_wins_over_the_constants(engine, own, tries, where):
    engine.world.break_items(7)
    policy = dg.RetryPolicy(own)
    asset = runbook_asset(engine.job(retry_delay=3000), retry_policy=policy if where == "asset" else None)
    job = dg.define_asset_job("nightly", op_retry_policy=policy if where == "job" else None)
    result = engine.execute(engine.definitions(asset, jobs=[job]), "nightly")

    assert result.success
    assert engine.world.tried().count("7") == tries


def test_the_wait_before_a_retry_is_the_one_that_the_pass_asked_for(engine):
    engine.world.break_items(7)
    first, second = retries(engine.materialize(runbook_asset(engine.job(retry_delay=0.02))))

    assert 0 < first.step_retry_data.seconds_to_wait < 0.04
    assert second.step_retry_data.seconds_to_wait != first.step_retry_data.seconds_to_wait
    assert "denied" in str(first.step_retry_data.error)


def test_with_the_executors_retries_disabled_the_first_try_ends_in_a_report(engine):
    engine.world.break_items(7)
    config = {"execution": {"config": {"retries": {"disabled": {}}}}}
    result = engine.materialize(runbook_asset(engine.job()), run_config=config)

    assert result.success
    assert values(engine.materializations()[0])["status"] == "partial"


def test_an_interrupt_records_the_debt_and_stops_the_run_in_spite_of_a_retry_policy(engine):
    engine.world.fault = lambda step, item, date: item == "4" and os.kill(os.getpid(), signal.SIGINT)
    started = []

    @dg.asset(op_tags={"dagster/priority": "-1"})
    def sibling():
        started.append(True)

    result = engine.materialize(runbook_asset(engine.job(), retry_policy=dg.RetryPolicy(3)), sibling)

    report = load_report("usage", ledger=engine.world.url)
    assert not result.success
    assert (retries(result), started) == ([], [])
    assert (report.counts.done, report.counts.owed) == (3, 7)
    assert {debt.reason for debt in report.debts} == {"connection lost"}
    assert values(engine.observations()[0])["owed"] == 7
