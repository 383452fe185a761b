"""Partitions as business dates, backfills, and repaid partitions."""

from datetime import UTC, datetime

import dagster as dg
import pytest

from dagster_runbook import runbook_asset, tags
from dagster_runbook.partitions import Partitions
from runbook_core import AbortRun, DefinitionError, load_report
from tests.dagster.harness import DAILY, between, failure, night, values
from tests.support.world import Killed

BACKFILL = {tags.BACKFILL: "abcdefgh"}


def states(engine):
    return [(each.partition, values(each)["status"]) for each in engine.materializations()]


def ranged(book):
    return runbook_asset(book, partitions_def=DAILY, backfill_policy=dg.BackfillPolicy.single_run())


def test_a_repaid_partition_turns_materialized_and_downstream_reads_its_own_ids(engine):
    asset = runbook_asset(engine.job(), partitions_def=DAILY)
    engine.world.break_items(3, error=AbortRun("the source is gone"))
    assert not engine.materialize(asset, partition_key="2026-03-01", tags=night(1)).success
    engine.world.heal()
    engine.materialize(asset, partition_key="2026-03-03", tags=night(3))
    assert states(engine) == [("2026-03-01", "success"), ("2026-03-02", "success"), ("2026-03-03", "success")]

    engine.world.count_items(4)
    engine.materialize(asset, partition_key="2026-03-05", tags=night(5))
    engine.world.count_items(2)
    engine.materialize(asset, partition_key="2026-03-06", tags=night(6))

    @dg.asset(partitions_def=DAILY)
    def invoices(usage):
        return usage.business_date, len(usage.done_ids())

    for date, done in [("2026-03-01", 10), ("2026-03-04", 4), ("2026-03-06", 2)]:
        result = engine.materialize(asset, invoices, selection=[invoices], partition_key=date)
        assert result.output_for_node("invoices") == (date, done)


def test_a_partition_that_owed_only_a_follow_up_turns_materialized(engine):
    asset = runbook_asset(engine.job(follow_up=True), partitions_def=DAILY)
    engine.world.break_items(10, step="write_back", error=AbortRun("the source is gone"))
    engine.materialize(asset, partition_key="2026-03-01", tags=night(1))
    engine.world.heal()
    engine.materialize(asset, partition_key="2026-03-02", tags=night(2))

    assert states(engine) == [("2026-03-01", "success"), ("2026-03-02", "success")]


def test_an_earlier_partition_that_is_still_mostly_missing_is_not_materialized(engine):
    asset = runbook_asset(engine.job(attempts=1, trial_after=100), partitions_def=DAILY)
    engine.world.break_items(*range(1, 11))
    engine.materialize(asset, partition_key="2026-03-01", tags=night(1))
    engine.world.fault = lambda step, item, date: date == "2026-03-01" and item != "1" and ValueError("bad row")
    engine.materialize(asset, partition_key="2026-03-02", tags=night(2))

    assert states(engine) == [("2026-03-02", "partial")]


@pytest.mark.parametrize(
    ("partition", "more", "backfill"),
    [("2026-03-02", {}, False), ("2026-02-20", {}, True), ("2026-03-02", BACKFILL, True)],
)
def test_only_the_current_partition_outside_a_backfill_repays_other_dates(engine, partition, more, backfill):
    asset = runbook_asset(engine.job(attempts=1), partitions_def=DAILY)
    engine.world.break_items(7)
    engine.materialize(asset, partition_key="2026-03-01", tags=night(1))
    engine.world.heal()
    engine.materialize(asset, partition_key=partition, tags=night(2) | more)

    report = load_report("usage", ledger=engine.world.url)
    assert (report.business_date, report.backfill) == (partition, backfill)
    assert (("export", "7", "2026-03-01") in engine.world.calls) is not backfill


def test_a_range_delivers_each_date_with_its_own_report_and_summary(engine):
    @dg.asset(partitions_def=DAILY, backfill_policy=dg.BackfillPolicy.single_run())
    def invoices(usage):
        seen.update({key: summary.owed_ids() for key, summary in usage.items()})
        return dg.MaterializeResult()

    seen = {}
    engine.world.fault = lambda step, item, date: (item, date) == ("7", "2026-02-11") and ValueError("bad row")
    result = engine.materialize(ranged(engine.job()), invoices, tags=between("2026-02-10", "2026-02-12"))

    assert result.success
    assert sorted(states(engine)) == [("2026-02-10", "success"), ("2026-02-11", "partial"), ("2026-02-12", "success")]
    assert all(values(each)["business_date"] == each.partition for each in engine.materializations())
    assert seen == {"2026-02-10": [], "2026-02-11": ["7"], "2026-02-12": []}
    assert len(engine.world.calls) == 32


def test_an_abort_in_a_range_is_not_tried_again_and_costs_no_other_date(engine):
    faults = {("2", "2026-02-10"): AbortRun("half a migration"), ("7", "2026-02-11"): ValueError("bad row")}
    engine.world.fault = lambda step, item, date: faults.get((item, date))
    result = engine.materialize(ranged(engine.job()), tags=between("2026-02-10", "2026-02-12"))

    assert states(engine) == [("2026-02-11", "partial"), ("2026-02-12", "success")]
    assert "usage, 2026-02-10: aborted." in failure(result).description
    assert engine.world.calls.count(("export", "2", "2026-02-10")) == 1


def test_a_backfill_that_meets_a_crash_reconciles_it_and_still_delivers_its_date(engine):
    book = engine.job()
    engine.world.break_items(4, error=Killed())
    engine.world.night(book)
    engine.world.heal()
    engine.materialize(runbook_asset(book, partitions_def=DAILY), partition_key="2026-02-10", tags=BACKFILL)

    assert [values(each)["status"] for each in engine.observations()] == ["reconcile_only"]
    assert states(engine) == [("2026-02-10", "success")]


def test_an_asset_without_partitions_is_backfilled_through_a_tag(engine):
    engine.materialize(runbook_asset(engine.job()), tags={tags.DATE: " 10 Feb 2026"})

    assert {date for _, _, date in engine.world.calls} == {"2026-02-10"}


def test_hourly_partitions_are_repaid_across_the_repeated_hour(engine):
    hours = dg.HourlyPartitionsDefinition("2025-11-01-00:00", timezone="America/New_York")
    asset = runbook_asset(engine.job(schedule="15 * * * *", timezone="America/New_York"), partitions_def=hours)
    engine.materialize(asset, partition_key="2025-11-02-00:00", tags={tags.AT: "2025-11-02T05:15Z"})
    engine.materialize(asset, partition_key="2025-11-02-02:00", tags={tags.AT: "2025-11-02T08:15Z"})

    done = engine.materializations()
    assert [each.partition for each in done] == hours.get_partition_keys(datetime(2025, 11, 2, 8, tzinfo=UTC))[-4:]
    assert [values(each)["business_date"] for each in done] == [f"2025-11-02T0{hour}:15Z" for hour in "4567"]


def test_a_partition_whose_period_has_not_ended_is_refused(engine):
    asset = runbook_asset(engine.job(), partitions_def=dg.DailyPartitionsDefinition("2026-02-01", end_offset=2))
    result = engine.materialize(asset, partition_key=datetime.now(UTC).date().isoformat())

    assert "doesn't end until" in failure(result).description


@pytest.mark.parametrize(
    ("job", "partitions"),
    [
        ({"schedule": "0 2 * * 1-5", "period": "day"}, DAILY),
        ({"schedule": None}, DAILY),
        ({"timezone": "Etc/UTC"}, dg.DailyPartitionsDefinition("01.02.2026", fmt="%d.%m.%Y", hour_offset=2)),
        ({"timezone": "America/New_York"}, dg.DailyPartitionsDefinition("2026-02-01", timezone="America/New_York")),
        ({"timezone": "Asia/Kolkata", "schedule": "@hourly"}, dg.HourlyPartitionsDefinition("2026-02-01-00:00")),
        ({"schedule": "0 6 * * MON"}, dg.WeeklyPartitionsDefinition("2020-02-01", day_offset=1)),
        ({"schedule": "0 6 3 * *", "period": "month"}, dg.MonthlyPartitionsDefinition("2020-02-01")),
    ],
)
def test_partitions_that_fit_map_to_periods_and_back(world, job, partitions):
    fitted = Partitions(world.job(**job), partitions)
    fitted.check()

    keys = partitions.get_partition_keys(datetime(2026, 3, 20, tzinfo=UTC))[-40:]
    assert [fitted.key_of(fitted.period_of(key).label) for key in keys] == keys
    assert fitted.key_of("2026-03-03T04:05Z") is None
    assert fitted.key_of(world.job(**job).schedule.period_at(datetime(2019, 1, 1, tzinfo=UTC)).label) is None


@pytest.mark.parametrize(
    ("job", "partitions", "cause"),
    [
        ({}, dg.HourlyPartitionsDefinition("2026-02-01-00:00"), "only one of them is finer than a day"),
        ({"schedule": "@hourly"}, DAILY, "only one of them is finer than a day"),
        ({"schedule": "*/30 * * * *"}, dg.HourlyPartitionsDefinition("2026-02-01-00:00"), "would have no partition"),
        ({"schedule": "0 */2 * * *"}, dg.HourlyPartitionsDefinition("2026-02-01-00:00"), "no period begins in"),
        ({"schedule": "0 2 * * 1-5"}, DAILY, "no period begins on 2026-02-01"),
        ({}, dg.WeeklyPartitionsDefinition("2026-02-01"), "would have no partition"),
        ({}, dg.DailyPartitionsDefinition("2026-02-01", hour_offset=6), "before that partition exists"),
        ({"timezone": "Europe/London"}, DAILY, "different time zones"),
        ({}, dg.StaticPartitionsDefinition(["eu", "us"]), "must be time windows"),
        ({"queue": True}, DAILY, "is a queue"),
    ],
)
def test_partitions_that_do_not_fit_are_refused_when_the_asset_is_defined(world, job, partitions, cause):
    with pytest.raises(DefinitionError, match=cause):
        runbook_asset(world.job(**job), partitions_def=partitions)
