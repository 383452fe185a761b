"""Against one real daemon. The scenarios mostly wait, so they run side by side, and each test collects its own."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import dagster as dg
import pytest

from dagster_runbook import tags
from tests.dagster.daemon import Case, Daemon
from tests.dagster.harness import values

pytestmark = [pytest.mark.daemon, pytest.mark.timeout(1200)]

SIDE_BY_SIDE = 8
IN_PROCESS, MULTIPROCESS = "in_process", "multiprocess"


def scenario(kind, *executors):
    def declare(play):
        @pytest.mark.parametrize("case", [f"{kind}_{each}" for each in executors or (IN_PROCESS, MULTIPROCESS)])
        def test(scenarios, case):
            scenarios[case].result()

        test.play = play
        return test

    return declare


@pytest.fixture(scope="module")
def scenarios(request, postgres, tmp_path_factory):
    chosen = {
        item.callspec.params["case"]: item.function.play
        for item in request.session.items
        if item.module is request.module
    }
    pool = ThreadPoolExecutor(SIDE_BY_SIDE)
    with Daemon(tmp_path_factory.mktemp("dagster"), postgres.new_database()) as daemon:
        yield {name: pool.submit(play, Case(daemon, name)) for name, play in chosen.items()}
        pool.shutdown(wait=False, cancel_futures=True)


@scenario("scheduled", IN_PROCESS)
def test_the_schedule_launches_the_job_with_nobody_turning_it_on(case):
    run, *_ = case.daemon.until(lambda: case.runs("job"), "a scheduled run")
    schedule = case.daemon.instigator(f"{case.name}_schedule")
    case.daemon.instance.stop_schedule(schedule.instigator_origin_id, schedule.selector_id, None)

    assert case.daemon.ended(run.run_id) == "SUCCESS"
    assert tags.AT in run.tags
    assert values(case.daemon.until(case.materializations, "its report")[0])["done"] == 10


@scenario("crash")
def test_the_sensor_reconciles_and_repays_a_killed_run_once(case):
    daemon = case.daemon
    killed = case.launch_and_hold()
    case.kill(parent=case.name.endswith(MULTIPROCESS))
    daemon.until(case.materializations, "the repayment")

    def ticks():
        sensor = daemon.instigator(f"{case.name}_sensor")
        found = daemon.instance.get_ticks(sensor.instigator_origin_id, sensor.selector_id)
        return [tick for tick in found if tick.end_timestamp]

    assert [daemon.ended(run.run_id) for run in case.runs("recovery")] == ["SUCCESS", "SUCCESS"]
    so_far = len(ticks())
    daemon.until(lambda: len(ticks()) >= so_far + 2, "two more ticks")

    assert daemon.ended(killed) == "FAILURE"
    assert len(case.runs("recovery")) == 2
    assert [values(each)["status"] for each in case.observations()] == ["reconcile_only"]
    assert case.writes() == {1: 10}
    assert not [tick.error for tick in ticks() if tick.error]
    assert max(tick.end_timestamp - tick.timestamp for tick in ticks()) < 30, "half of what Dagster allows"


@scenario("shard_kill", MULTIPROCESS)
def test_a_killed_shard_is_resumed_with_nothing_written_twice(case):
    run = case.launch_and_hold()
    case.kill()

    assert case.daemon.ended(run) == "SUCCESS"
    assert case.writes() == {1: 10}
    assert [values(each)["done"] for each in case.materializations()] == [10]


@scenario("shard_loss", MULTIPROCESS)
def test_the_finish_reports_a_shard_that_was_killed_on_its_last_try(case):
    run = case.launch_and_hold()
    case.kill()

    assert case.daemon.ended(run) == "FAILURE"
    (event,) = case.observations()
    assert "died on its last try" in event.description
    assert values(event)["done"] + values(event)["owed"] == 10
    assert "4" in case.report().owed_ids()


@scenario("shard_abort", MULTIPROCESS)
def test_an_abort_in_one_shard_stops_the_other(case):
    run = case.launch()
    case.during(run, lambda: len({process for _, process, _ in case.calls()}) == 2, "both shards")
    aborter = case.calls()[0][1]
    case.set(f"abort-{aborter}")

    assert case.daemon.ended(run) == "FAILURE"
    assert [values(each)["status"] for each in case.observations()] == ["aborted"]
    assert "half a migration" in case.report().cause
    assert [process for _, process, _ in case.calls()][::-1].index(aborter) < 20, "the other had hundreds to go"


@scenario("shard_terminate", MULTIPROCESS)
def test_terminating_a_sharded_run_records_the_debt(case):
    run = case.launch_and_hold()
    case.daemon.terminate(run)

    assert case.daemon.ended(run) == "CANCELED"
    report = case.report()
    assert (report.status, report.counts.done + report.counts.owed) == ("aborted", 10)
    assert "4" in report.owed_ids()


@scenario("broken")
def test_the_retry_redoes_one_broken_account_of_400_and_downstream_gets_the_ids(case):
    case.set("broken-137")
    run = case.launch()

    assert case.daemon.ended(run) == "SUCCESS"
    assert case.daemon.count(run, "STEP_UP_FOR_RETRY") == 2
    assert [item for item, *_ in case.calls()] == [*map(str, range(1, 401)), "137", "137"]
    assert [values(each) for each in case.materializations("_invoices")] == [{"done": 399, "owed": ["137"]}]


@scenario("outage")
def test_a_source_that_returns_during_the_retry_delay_lets_the_same_run_finish(case):
    case.set("outage-at-288")
    run = case.launch()
    case.during(run, lambda: case.daemon.count(run, "STEP_UP_FOR_RETRY"), "the retry")
    assert case.writes() == {1: 287}
    case.clear("down")

    assert case.daemon.ended(run) == "SUCCESS"
    assert case.writes() == {1: 400}
    assert (case.report().status, case.report().passes > 1, len(case.runs("by_hand"))) == ("success", True, 1)


@scenario("step_kill", MULTIPROCESS)
def test_a_killed_step_resumes_its_own_run_and_is_no_overlap(case):
    run = case.launch_and_hold()
    case.kill()

    assert case.daemon.ended(run) == "SUCCESS"
    assert case.writes() == {1: 10}
    assert [values(each)["status"] for each in case.materializations()] == ["success"]


@scenario("overlap")
def test_of_two_launches_at_once_one_works_and_the_other_is_green_and_skipped(case):
    case.set("hold-4")
    runs = [case.launch(), case.launch()]
    (event,) = case.daemon.until(case.observations, "the overlap")
    case.clear("hold-4")

    assert [case.daemon.ended(run) for run in runs] == ["SUCCESS", "SUCCESS"]
    assert event.description.startswith("overlap, skipped")
    assert (case.writes(), len(case.materializations())) == ({1: 10}, 1)


@scenario("terminate")
def test_terminate_records_the_debt_and_ends_as_cancelled(case):
    run = case.launch_and_hold()
    case.daemon.terminate(run)

    assert case.daemon.ended(run) == "CANCELED"
    assert case.daemon.count(run, "STEP_UP_FOR_RETRY") == 0
    assert case.report().owed_ids() == [str(item) for item in range(4, 11)]
    assert [values(each)["owed"] for each in case.observations()] == [7]


@scenario("abort", IN_PROCESS)
def test_a_run_retry_of_a_job_without_our_tag_repeats_the_failure_and_not_the_work(case):
    case.set("abort-at-4")
    case.launch(**{"dagster/max_retries": "1"})
    case.daemon.until(lambda: len(case.runs("by_hand")) == 2, "the run retry")

    assert [case.daemon.ended(run.run_id) for run in case.runs("by_hand")] == ["FAILURE", "FAILURE"]
    assert [item for item, *_ in case.calls()] == ["1", "2", "3", "4"]
    assert len({values(each)["runbook_run"] for each in case.observations()}) == 1


@scenario("tagged", IN_PROCESS)
def test_class_a_in_the_schedules_job_gets_neither_a_step_retry_nor_a_run_retry(case):
    case.set("abort-at-4")
    config = {"execution": {"config": {IN_PROCESS: {}}}}
    run = case.daemon.launch(f"{case.name}_job", tags={"dagster/max_retries": "1"}, run_config=config)
    verdict = case.daemon.until(lambda: case.runs("job")[0].tags.get("dagster/will_retry"), "the verdict")

    assert (case.daemon.ended(run), verdict, case.daemon.count(run, "STEP_UP_FOR_RETRY")) == ("FAILURE", "false", 0)


@scenario("backfill", IN_PROCESS)
def test_a_backfill_of_several_dates_at_once_loses_none_to_an_overlap(case):
    dates = ["2026-02-10", "2026-02-11", "2026-02-12"]
    case.set("hold-4")
    backfill = case.daemon.ask(
        "mutation ($p: LaunchBackfillParams!) { launchPartitionBackfill(backfillParams: $p) "
        "{ ... on LaunchBackfillSuccess { backfillId } } }",
        p={
            "assetSelection": [{"path": [case.name]}],
            "partitionNames": dates,
            "runConfigData": {"execution": {"config": {IN_PROCESS: {}}}},
        },
    )["backfillId"]
    instance = case.daemon.instance

    def waiting():
        runs = instance.get_runs(dg.RunsFilter(tags={tags.BACKFILL: backfill}))
        return sum(any("waiting for run" in each.user_message for each in instance.all_logs(r.run_id)) for r in runs)

    case.daemon.until(lambda: waiting() == 2, "two runs to wait their turn")
    case.clear("hold-4")
    case.daemon.until(lambda: instance.get_backfill(backfill).status.name != "REQUESTED", "the backfill's end")

    assert instance.get_backfill(backfill).status.name == "COMPLETED_SUCCESS"
    assert Counter(each.partition for each in case.materializations()) == Counter(dates)
    assert case.writes() == {1: 30}
